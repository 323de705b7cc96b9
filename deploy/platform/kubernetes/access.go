package kubernetes

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"sigs.k8s.io/yaml"

	"consolas/deploy/platform"
)

var _ platform.Accessible = (*Platform)(nil)

// AccessPort implements platform.Accessible.
func (*Platform) AccessPort() int { return APIPort }

// Access implements platform.Accessible with a kubeconfig. Nothing keeps its key, and nothing can take it back before its time.
func (p *Platform) Access(ctx context.Context, server, user string, life time.Duration) ([]byte, error) {
	managers, err := p.managers(ctx)
	if err != nil {
		return nil, err
	}
	const script = `kubeadm kubeconfig user --org kubeadm:cluster-admins --client-name="$1" --validity-period "$2" --config /dev/stdin`
	s := managers[0]
	text, err := kubeadm(ctx, s.Host, "signing a certificate on "+s.ID, script, s.fill("cluster.yaml", ""), user, life.String())
	if err != nil {
		return nil, err
	}
	a, err := readAccess(text)
	if err != nil {
		return nil, err
	}
	// The names tell it from other clusters in a merged file.
	d := p.setup.Deployment
	name := fmt.Sprint("consolas-", d.Name, "-", d.ID)
	a.Clusters[0].Name, a.Users[0].Name, a.Contexts[0].Name, a.Current = name, name, name, name
	a.Clusters[0].Cluster.Server, a.Clusters[0].Cluster.ServerName = "https://"+net.JoinHostPort(server, strconv.Itoa(APIPort)), apiName
	a.Contexts[0].Context = map[string]string{"cluster": name, "user": name}
	return yaml.Marshal(a)
}
