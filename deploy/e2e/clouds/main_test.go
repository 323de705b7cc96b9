//go:build e2e

package clouds

import (
	"fmt"
	"testing"

	"consolas/deploy/e2e"
	"consolas/deploy/lab"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// shop has as many machines as webs and backs. A request passes one of each.
const shop = `app shop
import "clouds.consolas"
component web {
  replicas = %[2]d  image = %[1]q  memory = 1500MiB
  endpoint http = 8080  expose http = 80  health http = "/health"
  link back: back
}
component back { replicas = %[3]d  image = %[1]q  memory = 1500MiB  endpoint http = 8080  health http = "/health" }
`

type site struct {
	*e2e.Operator
	t       *testing.T
	backing *lab.Backing
}

func newSite(t *testing.T) *site {
	o := e2e.NewOperator(t)
	return &site{o, t, o.Lab.Backing(lab.BackingOptions{})}
}

func (s *site) writeShop(webs, backs int, more string) {
	s.Write("shop.consolas", "%s%s", fmt.Sprintf(shop, s.Lab.Standin(lab.StandinOptions{}), webs, backs), more)
}

func (s *site) url(path string) string { return "http://" + s.Status().Address + path }

// within checks that there have never been more machines than the limit, since the last check.
func (s *site) within(limit int) {
	s.t.Helper()
	if peak := s.backing.Peak(); peak > limit {
		s.t.Fatalf("there were %d machines at once, and the limit is %d", peak, limit)
	}
	s.backing.ResetPeak()
}
