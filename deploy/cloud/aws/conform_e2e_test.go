//go:build e2e

package aws_test

import (
	"testing"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

func TestE2ECloudsAWSConforms(t *testing.T) {
	s := awstest.Start(t, &cloudtest.Pretend{})
	cloudtest.Conform(t, s)
}
