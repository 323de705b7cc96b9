//go:build e2e

package openstack_test

import (
	"testing"

	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/cloud/openstack/openstacktest"
	"consolas/deploy/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

func TestE2ECloudsOpenStackConforms(t *testing.T) {
	cloudtest.Conform(t, openstacktest.Start(t, &cloudtest.Pretend{}),
		cloudtest.OwnFault{Fault: openstacktest.RuleExists}, cloudtest.OwnFault{Fault: openstacktest.OverQuota, Fails: true})
}
