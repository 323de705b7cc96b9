//go:build e2e

package hosts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/e2e"
	"consolas/deploy/lab"
	"consolas/deploy/plan"
	"consolas/deploy/platform/docker"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// site is an operator with own servers, which servers.consolas offers.
type site struct {
	*e2e.Operator
	t     testing.TB
	hosts []*lab.Host
}

func newSite(t testing.TB, memory string, options ...lab.HostOptions) *site {
	s := &site{Operator: e2e.NewOperator(t), t: t}
	s.hosts = s.Lab.Hosts(options...)
	spec := fmt.Sprintf("deploy { proxy_image = %q  tls_image = %q  entry = %q  drain = 10s  patience = 90s }\n", s.Lab.HAProxy(), s.Lab.Caddy(), s.hosts[0].Name)
	for _, h := range s.hosts {
		spec += fmt.Sprintf("machine %s { ssh = %q  cpu = 8  memory = %s  price = 10 }\n", h.Name, h.Address(), memory)
	}
	s.Write("servers.consolas", "%s", spec)
	return s
}

func (s *site) url(path string) string { return fmt.Sprintf("http://%v%s", s.hosts[0].Public, path) }

type container struct {
	host     *lab.Host
	instance string // as its variable says; empty for a proxy
	running  bool
}

// containers asks the engines themselves for all containers, by id.
func (s *site) containers() map[string]container {
	const list = `command -v docker >/dev/null || exit 0
		docker ps -aq | xargs -r docker inspect -f '{{.Id}} {{.State.Running}} {{range .Config.Env}}{{if eq (index (split . "=") 0) "CONSOLAS_INSTANCE"}}{{index (split . "=") 1}}{{end}}{{end}}'`
	all := map[string]container{}
	for _, h := range s.hosts {
		for line := range strings.Lines(h.Run(list)) {
			fields := append(strings.Fields(line), "")
			all[fields[0]] = container{h, fields[2], fields[1] == "true"}
		}
	}
	return all
}

func (s *site) where(instance string) (id string, h *lab.Host) {
	s.t.Helper()
	for id, c := range s.containers() {
		if c.instance == instance && c.running {
			return id, c.host
		}
	}
	s.t.Fatalf("no container of %s exists", instance)
	return "", nil
}

// obeys checks that each instance of the plan has one container, on its machine, and that there is no other.
func (s *site) obeys(p *plan.Plan) {
	s.t.Helper()
	var want, have []string
	for _, u := range p.Target.Units {
		want = append(want, u.Instance+" on "+u.Machine)
	}
	proxies := 0
	for _, c := range s.containers() {
		if c.instance == "" {
			proxies++
		} else {
			have = append(have, c.instance+" on "+c.host.Address())
		}
	}
	if slices.Sort(want); !slices.Equal(want, slices.Sorted(slices.Values(have))) || proxies != len(p.Target.Gates) {
		s.t.Fatalf("%q and %d proxies exist, not %q and %d", have, proxies, want, len(p.Target.Gates))
	}
}

// change applies the plan for some arguments, and checks that just the containers which it names are others.
func (s *site) change(args ...string) *plan.Plan {
	s.t.Helper()
	p := s.Plan(append([]string{"-o", "next.plan"}, args...)...)
	before := s.containers()
	s.Run("apply", "--plan", "next.plan", "--yes")
	after, planned, changed := s.containers(), map[string]bool{}, map[string]bool{}
	for _, step := range p.Steps {
		if step.Do == plan.Start || step.Do == plan.Remove {
			planned[step.Instance] = true
		}
	}
	for _, both := range [][2]map[string]container{{before, after}, {after, before}} {
		for id, c := range both[0] {
			if _, stays := both[1][id]; !stays && c.instance != "" {
				changed[c.instance] = true
			}
		}
	}
	if !maps.Equal(planned, changed) {
		s.t.Fatalf("the plan names %v, and %v changed", planned, changed)
	}
	s.obeys(p)
	return p
}

// bare checks that the servers have nothing of any deployment but so many volumes.
func (s *site) bare(volumes int) {
	s.t.Helper()
	for _, h := range s.hosts {
		const left = `docker ps -aq --filter "label=$1"; docker network ls -q --filter "label=$1"; docker info -f '{{.Swarm.NodeID}}'`
		if things := h.Run(left, docker.IDLabel); things != "" {
			s.t.Errorf("%s still has %q", h.Name, things)
		}
		volumes -= len(strings.Fields(h.Run(`docker volume ls -q --filter "label=$1"`, docker.IDLabel)))
	}
	if volumes != 0 {
		s.t.Errorf("%d volumes are missing", volumes)
	}
}

func count(p *plan.Plan, do plan.Action) (n int) {
	for _, step := range p.Steps {
		if step.Do == do {
			n++
		}
	}
	return n
}
