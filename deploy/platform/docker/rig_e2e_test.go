//go:build e2e

package docker

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/client"

	"consolas/deploy/host"
	"consolas/deploy/lab"
	"consolas/deploy/platform"
	"consolas/deploy/work"
	"consolas/model"
)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	awkward  = `a 'b' "c" $(touch x) ; & | * \ %s é`
	password = `pa$$ 'word" $(id)`
	// idle ends well, and at once, when it is told to.
	idle  = `trap 'exit 0' TERM; sleep 9999 & wait`
	serve = `httpd -p 8080 -h /etc; ` + idle
)

// site is a lab's hosts, in one swarm.
type site struct {
	lab            *lab.Lab
	hosts          []*lab.Host
	members        []platform.Member
	busybox, proxy string
}

func newSite(t testing.TB, hosts int) *site {
	l := lab.New(t)
	s := &site{lab: l, hosts: l.Hosts(make([]lab.HostOptions, hosts)...), busybox: l.Busybox(), proxy: l.HAProxy()}
	first := s.hosts[0]
	token := first.Run(`docker swarm init --advertise-addr "$1" --default-addr-pool 10.0.0.0/16 >/dev/null; docker swarm join-token -q worker`, first.Private.String())
	for _, h := range s.hosts {
		if s.members = append(s.members, h.Member()); h != first {
			h.Run(`docker swarm join --token "$1" "$2"`, token, first.Private.String())
		}
	}
	return s
}

// rig is one deployment on a site.
type rig struct {
	*Engines
	*site
	t testing.TB
}

func (s *site) deploy(t testing.TB, name, id string, members ...platform.Member) *rig {
	if members == nil {
		members = s.members
	}
	r := &rig{site: s, t: t, Engines: New(platform.Setup{
		Deployment: work.Deployment{App: awkward, Name: name, ID: id},
		Deploy:     model.Deploy{ProxyImage: s.proxy, Patience: 2 * time.Minute},
		Members:    func() []platform.Member { return members },
		Secret:     func(s model.Secret, _ bool) (string, error) { return s.Env + password, nil },
		Path:       func(source string) string { return source },
	})}
	t.Cleanup(func() { r.Close() })
	options := client.NetworkCreateOptions{Driver: "overlay", Attachable: true, Labels: r.Labels("network")}
	if members[0].ID == work.Local {
		options.Driver = "bridge"
	}
	c, err := r.Client(t.Context(), members[0].ID)
	r.must(err)
	_, err = c.NetworkCreate(t.Context(), r.Network(), options)
	r.must(err)
	for _, m := range members {
		_, err := host.Output(t.Context(), m.Host, `mkdir -p "$1"; chmod 700 "$1"; echo 127.0.0.1 localhost >"$2"; chmod 644 "$2"`, r.Folder(m.ID), r.HostsFile(m.ID))
		r.must(err)
	}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) refuses(err error, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.t.Fatalf("got the error %v; want one with %q", err, part)
		}
	}
}

func (r *rig) same(got, want string) {
	r.t.Helper()
	if strings.TrimSpace(got) != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func (r *rig) shell(name, script string) work.Container {
	return work.Container{Name: name, Image: r.busybox, Command: []string{"sh", "-c", script}}
}

// unit returns a unit that runs a script, and its main container.
func (r *rig) unit(name, script string, others ...work.Container) (*work.Unit, *work.Container) {
	u := &work.Unit{
		Instance: name + " " + awkward, Label: name, Names: []string{name}, Machine: r.setup.Members()[0].ID, Restart: model.Always,
		Containers: append(others, r.shell("main", script)), Prints: work.Prints{"image": "1"},
	}
	return u, &u.Containers[len(others)]
}

func copyOf(u *work.Unit) work.Copy { return work.CopyOf(u, u.Label+"-1", u.Machine) }

func (r *rig) try(u *work.Unit) (work.Copy, error) {
	if err := r.Fetch(r.t.Context(), u.Machine, u); err != nil {
		return work.Copy{}, err
	}
	return r.Start(r.t.Context(), copyOf(u), u)
}

func (r *rig) start(u *work.Unit, want work.Phase) work.Copy {
	r.t.Helper()
	c, err := r.try(u)
	r.must(err)
	r.same(string(c.Phase), string(want))
	return c
}

func (r *rig) observe(machine string) (node work.Node) {
	r.t.Helper()
	r.must(r.Observe(r.t.Context(), machine, &node))
	return node
}

// sees observes a copy in a phase, which is empty if the copy is gone.
func (r *rig) sees(c work.Copy, want work.Phase) (seen work.Copy) {
	r.t.Helper()
	copies := r.observe(c.Machine).Copies
	if i := slices.IndexFunc(copies, func(o work.Copy) bool { return o.ID == c.ID }); i >= 0 {
		seen = copies[i]
	}
	if seen.Phase != want {
		r.t.Fatalf("%s is %q (%s), want %q", c.ID, seen.Phase, seen.Detail, want)
	}
	return seen
}

// awaits waits until a copy is healthy, with no help.
func (r *rig) awaits(c work.Copy) {
	r.t.Helper()
	r.lab.Eventually(c.ID+" to come back", func() error {
		var node work.Node
		err := r.Observe(r.t.Context(), c.Machine, &node)
		if i := slices.IndexFunc(node.Copies, func(o work.Copy) bool { return o.ID == c.ID }); i < 0 || node.Copies[i].Phase != work.Healthy {
			return cmp.Or(err, fmt.Errorf("the machine has %+v", node.Copies))
		}
		return nil
	})
}

func (r *rig) in(c work.Copy, script string, args ...string) string {
	r.t.Helper()
	out, err := r.Exec(r.t.Context(), c.Machine, r.ContainerName(c.ID), nil, append([]string{"sh", "-ec", script, "sh"}, args...)...)
	r.must(err)
	return out
}

// on runs a script on a machine, as the deployment does.
func (r *rig) on(machine, script string, args ...string) string {
	r.t.Helper()
	m, err := r.Member(machine)
	r.must(err)
	out, err := host.Output(r.t.Context(), m.Host, "set -e; "+script, args...)
	r.must(err)
	return out
}

func (r *rig) logs(c work.Copy) string {
	r.t.Helper()
	var out strings.Builder
	r.must(r.Logs(r.t.Context(), c, -1, false, &out))
	return out.String()
}

// operator is a host as a user sees it who is not root, and may use Docker.
type operator struct{ host.Host }

func (operator) Folder() string { return "/home/op/it's $state" }

func (o operator) Run(ctx context.Context, c host.Command) error {
	c.Script, c.Args = `cd /; exec setpriv --reuid op --regid op --init-groups env HOME=/home/op sh -c "$@"`, append([]string{c.Script, "sh"}, c.Args...)
	return o.Host.Run(ctx, c)
}

// BenchmarkE2EHostsStart starts 30 containers on three hosts, and then the same with `docker run` over SSH.
func BenchmarkE2EHostsStart(b *testing.B) {
	const count = 30
	s := newSite(b, 3)
	for _, h := range s.hosts {
		h.Run(`docker pull -q "$1"`, s.busybox)
	}
	var ours, theirs time.Duration
	for round := range b.N {
		r := s.deploy(b, "bench", fmt.Sprintf("%08x", round))
		began, errs := time.Now(), make([]error, count)
		var all sync.WaitGroup
		for i := range count {
			u, _ := r.unit(fmt.Sprint("u", i), serve)
			u.Machine, u.Ports = s.members[i%3].ID, []work.Port{{Protocol: "tcp", Target: 8080}}
			all.Go(func() { _, errs[i] = r.try(u) })
		}
		all.Wait()
		ours += time.Since(began)
		r.must(cmp.Or(errs...))
		for _, m := range s.members {
			r.must(r.Clear(b.Context(), m.ID))
		}
		began = time.Now()
		for i := range count {
			run := fmt.Sprintf("docker run -d --restart unless-stopped --network %s --network-alias u%d %s sh -c %s", r.Network(), i, s.busybox, host.Quote(serve))
			if out, err := exec.Command("ssh", "-F", s.lab.ConfigFile, s.hosts[i%3].Name, run).CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, out)
			}
		}
		theirs += time.Since(began)
		for _, h := range s.hosts {
			h.Run(`docker rm -f $(docker ps -aq)`)
		}
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/start")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "s/docker-run")
}
