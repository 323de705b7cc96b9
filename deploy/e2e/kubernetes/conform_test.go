//go:build e2e

package kubernetes

import (
	"testing"

	"consolas/deploy/lab"
	"consolas/deploy/platform/kubernetes"
	"consolas/deploy/platform/platformtest"
	"consolas/deploy/platform/swarm"
	"consolas/model"
)

// These run in turn, beside the long test of moves.
func TestE2EKubernetesAndSwarm(t *testing.T) {
	t.Parallel()
	t.Run("kubernetes conforms", kubernetesConforms)
	t.Run("swarm conforms", swarmConforms)
	t.Run("guestbook", guestbook)
}

// The hosts share no network, so all between them goes through the tunnel.
func kubernetesConforms(t *testing.T) {
	l := lab.New(t)
	// The second has only Debian, and installs the rest from the signed repository.
	hosts := l.Hosts(lab.HostOptions{Kubernetes: true, Network: "here"}, lab.HostOptions{NoDocker: true, Network: "there", User: "admin"})
	platformtest.Conform(t, platformtest.Subject{
		Open: kubernetes.Open, Lab: l, Hosts: [2]*lab.Host(hosts), Deploy: model.Deploy{Kubernetes: l.Kubernetes()},
		Private: []int{kubernetes.APIPort, 2379, 2380, 2381, 10249, 10250, 10256, 10257, 10259},
	})
}

func swarmConforms(t *testing.T) {
	l := lab.New(t)
	hosts := l.Hosts(lab.HostOptions{Network: "here"}, lab.HostOptions{Network: "there", User: "admin"})
	platformtest.Conform(t, platformtest.Subject{Open: swarm.Open, Lab: l, Hosts: [2]*lab.Host(hosts), Private: []int{2377, 7946}})
}
