//go:build e2e

package clouds

import (
	"testing"

	"consolas/deploy/cloud/gce/gcetest"
)

func TestE2ECloudsGCEDeploys(t *testing.T) {
	s := newSite(t)
	gce := gcetest.Start(t, s.backing)
	s.UseClouds("", gce)
	s.writeShop(1, 1, `component store { image = "`+s.Lab.Redis()+`"  volume data = "/data" { size = 1GiB } }`)
	s.Run("doctor", "shop.consolas")
	s.Run("apply", "shop.consolas", "--yes")
	s.Holds(gce, 2, 1)
	s.Answers(s.url("/call"))
	s.Settled()
	s.Expect(0, []string{"Nothing is left that costs money"}, "destroy", "--yes", "--delete-data", "store-1")
	s.Holds(gce, 0, 0)
}
