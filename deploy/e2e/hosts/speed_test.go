//go:build e2e

package hosts

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"consolas/deploy/lab"
	"consolas/deploy/platform/docker"
)

// BenchmarkThirtyContainers times a whole apply that adds 30 containers to three joined hosts, and then
// the same containers started by `docker run`, one by one over SSH. Both find the image on the hosts.
func BenchmarkThirtyContainers(b *testing.B) {
	s := newSite(b, "11GiB", lab.HostOptions{}, lab.HostOptions{}, lab.HostOptions{})
	image := s.Lab.Standin(lab.StandinOptions{})
	write := func(replicas int) {
		s.Write("thirty.consolas", `import "servers.consolas"
component base { replicas = 3  image = %[1]q  memory = 1GiB }
component web { replicas = %[2]d  image = %[1]q  memory = 1GiB  endpoint http = 8080  health http = "/health" }
rule: spread(base)`, image, replicas)
	}
	write(0)
	s.Run("apply", "thirty.consolas", "--yes")
	network := s.hosts[0].Run(`docker network ls --format '{{.Name}}' --filter "label=$1"`, docker.IDLabel)
	for _, h := range s.hosts {
		h.Run(`docker pull -q "$1"`, image)
	}
	var applying, running time.Duration
	for b.Loop() {
		write(30)
		began := time.Now()
		s.Run("apply", "--yes")
		applying += time.Since(began)
		write(0)
		s.Run("apply", "--yes")

		began = time.Now()
		for i := range 30 {
			run := fmt.Sprintf("docker run -d --name web-%d --restart unless-stopped --network %s --network-alias web -e CONSOLAS_INSTANCE=web-%[1]d %[3]s", i, network, image)
			ssh := exec.Command("ssh", "-F", s.Lab.ConfigFile, s.hosts[i%3].Name, run)
			if out, err := ssh.CombinedOutput(); err != nil {
				b.Fatal(strings.TrimSpace(string(out)), err)
			}
		}
		running += time.Since(began)
		for _, h := range s.hosts {
			h.Run("docker rm -f $(docker ps -q --filter name=^web-)")
		}
	}
	b.ReportMetric(applying.Seconds()/float64(b.N), "s/apply")
	b.ReportMetric(running.Seconds()/float64(b.N), "s/one-by-one")
	b.ReportMetric(float64(running)/float64(applying), "times-as-fast")
}
