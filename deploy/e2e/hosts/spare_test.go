//go:build e2e

package hosts

import (
	"crypto/tls"
	"fmt"
	"testing"

	"consolas/deploy/lab"
)

// One instance fills its server, so only a spare lets it be replaced without a gap. It is served under a domain.
func TestE2EHostsSpare(t *testing.T) {
	s := newSite(t, "1GiB", lab.HostOptions{}, lab.HostOptions{})
	write := func(version string) {
		s.Write("solo.consolas", `import "servers.consolas"
component web { image = %q  memory = 1GiB  endpoint http = 8080  expose http = "shop.localhost"  health http = "/health" }
rule: forall w in web: w.host.offer == "h1"`, s.Lab.Standin(lab.StandinOptions{Version: version}))
	}
	write("1")
	s.Expect(0, []string{"443/tcp", "as shop.localhost"}, "apply", "solo.consolas", "--yes")
	// Caddy's own authority signs for .localhost, and the proxy's tests check that chain.
	call := lab.CallOptions{
		URL: "https://shop.localhost/", TLS: &tls.Config{InsecureSkipVerify: true},
		Address: func() string { return fmt.Sprintf("%v:443", s.hosts[0].Public) },
	}
	s.Lab.Eventually("a certificate", func() error {
		if report := s.Lab.Call(call).Stop(); report.Failed > 0 {
			return fmt.Errorf("%v", report)
		}
		return nil
	})
	caller := s.Lab.Call(call)
	write("2")
	s.Expect(0, []string{"Spare", "at 10 a month", "it only stood in"}, "apply", "--yes")
	s.Flawless(caller)
	s.Settled()
	if left := s.hosts[1].Run("docker ps -aq; docker info -f '{{.Swarm.NodeID}}'"); left != "" {
		t.Errorf("the spare still has %q", left)
	}
}
