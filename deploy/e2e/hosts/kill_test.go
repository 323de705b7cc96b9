//go:build e2e

package hosts

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"consolas/deploy/lab"
)

const relay = `app relay
import "servers.consolas"
component front {
  image = %[1]q  memory = 1GiB
  endpoint http = 8080  expose http = 80  health http = "/health"
  link back: back
  after setup = "done"
}
component back { image = %[1]q  memory = 1GiB  port http = %[2]d  health http = "/health" }
component setup { image = %[3]q  memory = 1GiB  job = true  command = ["sh", "-c", "echo ran >>/out/runs"]  mount "/out" = host(%[4]q) { writable = true  keep = false } }
rule: apart(front, back) and apart(front, setup) and apart(back, setup)
`

// killEach kills an apply as each of its steps begins, one run after another, until one has none that is new.
func (s *site) killEach(args ...string) {
	s.t.Helper()
	begun, killed := regexp.MustCompile(`^begun +\S+ (.*)`), map[string]bool{}
	for s.KillAt(func(line string) bool {
		step := begun.FindStringSubmatch(line)
		if step == nil || killed[step[1]] {
			return false
		}
		killed[step[1]] = true
		// The step gets a moment, of varying length, to be half done.
		linger(len(killed))
		return true
	}, args...) {
	}
	if len(killed) < 3 {
		s.t.Fatalf("only %v were killed", killed)
	}
}

func linger(n int) { time.Sleep(time.Duration(n%4) * 150 * time.Millisecond) }

func TestE2EHostsKilled(t *testing.T) {
	s := newSite(t, "2GiB", lab.HostOptions{}, lab.HostOptions{}, lab.HostOptions{})
	write := func(version string, port int) {
		s.Write("relay.consolas", relay, s.Lab.Standin(lab.StandinOptions{Version: version}), port, s.Lab.Busybox(), s.Folder)
	}
	write("1", 9001)
	s.killEach("apply", "relay.consolas", "--yes")
	s.Settled()
	s.obeys(s.Plan())

	t.Log("An update, in which the link's port changes too, is killed at each step while a client calls.")
	caller := s.Lab.Call(lab.CallOptions{URL: s.url("/call")})
	write("2", 9002)
	s.killEach("apply", "--yes")
	s.Settled()
	s.obeys(s.Plan())
	s.Flawless(caller)
	if body := s.Answers(s.url("/call")); strings.Count(body, `"version":"2"`) != 2 || s.Read("runs") != "ran\n" {
		t.Errorf("the answer is %s, and the job's record %q", body, s.Read("runs"))
	}

	t.Log("Of two applies at once, one is refused.")
	write("3", 9002)
	first := s.Command("apply")
	_, err := first.StdinPipe()
	s.Must(err)
	shown, err := first.StdoutPipe()
	s.Must(err)
	s.Must(first.Start())
	bufio.NewScanner(shown).Scan()
	s.Fails(fmt.Sprint(first.Process.Pid), "apply", "--yes")
	s.Must(first.Process.Kill())
	_ = first.Wait() // it was killed

	t.Log("A changed host key stops the run before anything changes.")
	before := len(s.containers())

	s.hosts[1].ChangeHostKey()
	if s.Fails("host key", "apply", "--yes"); len(s.containers()) != before {
		t.Error("containers have changed")
	}
	s.Write("servers.consolas", "%s", strings.Replace(s.Read("servers.consolas"), "machine h2 {", fmt.Sprintf("machine h2 { host_key = %q", s.hosts[1].HostKey()), 1))
	write("2", 9002)
	s.Run("apply", "--yes")

	s.killEach("destroy", "--yes")
	s.bare(0)
}
