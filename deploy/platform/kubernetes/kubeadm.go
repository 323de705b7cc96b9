package kubernetes

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"consolas/deploy/host"
	"consolas/deploy/system"
)

//go:embed scripts
var scripts embed.FS

func source(name string) string {
	text, _ := scripts.ReadFile("scripts/" + name) // it is embedded
	return string(text)
}

// kubeadm runs a script that may use the functions of kubeadm.sh.
func kubeadm(ctx context.Context, h host.Host, doing, script, stdin string, args ...string) (string, error) {
	return system.Run(ctx, h, doing, source("kubeadm.sh")+script, stdin, args...)
}

// fill puts a cluster's settings in one of our texts. None of them can hold a quote or a space.
func (l place) fill(name, coreDNS string) string {
	values := map[string]string{
		"VERSION": l.Version, "IMAGES": l.Images, "API": fmt.Sprint(apiName, ":", APIPort), "COREDNS": coreDNS,
		"RANGE": l.Range.String(), "SERVICES": l.services().String(), "DNS": l.nameserver().String(),
	}
	return os.Expand(source(name), func(key string) string { return values[key] })
}

// nodeConfig starts the configuration with which a machine founds or joins. Managers run units too, so none is tainted.
func nodeConfig(kind string, s *sight) string {
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: %s
nodeRegistration:
  name: %q
  criSocket: unix:///run/containerd/containerd.sock
  taints: []
  imagePullSerial: false
  ignorePreflightErrors: [NumCPU, Swap]
  kubeletExtraArgs:
    - {name: hostname-override, value: %[2]q}
    - {name: node-ip, value: %v}
    - {name: cgroup-driver, value: CGROUP_DRIVER}
`, kind, nodeName(s.ID), s.Inner)
}

// foundScript makes the key that encrypts Secrets in etcd on the machine itself.
const foundScript = `
reset
(umask 077; put /etc/kubernetes/pki/secrets.yaml) <<END
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{secretbox: {keys: [{name: first, secret: "$(head -c 32 /dev/urandom | base64)"}]}}]}]
END
setsid -w service kubelet restart >&2 </dev/null
kubeadm_with init --skip-token-print`

// found makes a tied machine the first manager of a new cluster.
func (p *Platform) found(ctx context.Context, s *sight) error {
	if _, err := p.note(ctx, s.Member, func(l *place) { l.Role, l.Joined, l.Cluster = founder, false, "" }); err != nil {
		return err
	}
	if err := p.tie(ctx, s.ID); err != nil {
		return err
	}
	config := nodeConfig("InitConfiguration", s) + fmt.Sprintf("localAPIEndpoint: {advertiseAddress: %v}\nbootstrapTokens: [{ttl: 1s}]\n---\n", s.Inner)
	if _, err := kubeadm(ctx, s.Host, "founding the cluster", foundScript, config+s.fill("cluster.yaml", "")); err != nil {
		return err
	}
	p.forgetAPI(s)
	if err := p.addOn(ctx, s); err != nil {
		return fmt.Errorf("adding the cluster's DNS: %w", err)
	}
	_, err := p.note(ctx, s.Member, func(l *place) { l.Role, l.Cluster = manager, rand.Text()[:8] })
	return err
}

func (p *Platform) forgetAPI(s *sight) {
	m := p.entry(s.Member)
	p.mu.Lock()
	defer p.mu.Unlock()
	m.api = nil
}

// addOn applies addons.yaml, in which each object's first line has its path.
func (p *Platform) addOn(ctx context.Context, s *sight) error {
	image, err := host.Output(ctx, s.Host, `kubeadm config images list --kubernetes-version "$1" --image-repository "$2" | grep /coredns:`, s.Version, s.Images)
	if err != nil {
		return err
	}
	for object := range strings.SplitSeq(s.fill("addons.yaml", image), "---\n") {
		path, _, _ := strings.Cut(strings.TrimPrefix(object, "# "), "\n")
		r := request{http.MethodPatch, path + "?fieldManager=consolas&force=true", "apply-patch+yaml", []byte(object)}
		if err := p.insist(ctx, s, r); err != nil {
			return err
		}
	}
	return nil
}

// joinConfig lets a machine find the cluster and prove itself, with a token that revoke ends.
func (p *Platform) joinConfig(ctx context.Context, s *sight, more string) (config string, revoke func(), err error) {
	const tokens, life = "/api/v1/namespaces/kube-system/secrets", 20 * time.Minute
	managers, err := p.managers(ctx)
	if err != nil {
		return "", nil, err
	}
	authority, err := host.Output(ctx, managers[0].Host, `base64 -w 0 /etc/kubernetes/pki/ca.crt`)
	if err != nil {
		return "", nil, err
	}
	random := strings.ToLower(rand.Text())
	id, secret := random[:6], random[6:22]
	token := &core.Secret{
		ObjectMeta: meta.ObjectMeta{Name: "bootstrap-token-" + id, Labels: map[string]string{idLabel: p.id}}, Type: core.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": id, "token-secret": secret, "expiration": time.Now().Add(life).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true", "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
		},
	}
	config = nodeConfig("JoinConfiguration", s) + more + fmt.Sprintf(`discovery: {file: {kubeConfigPath: /run/consolas-kubeadm/discovery}}
+++
apiVersion: v1
kind: Config
clusters: [{name: cluster, cluster: {server: "https://%s:%d", certificate-authority-data: %s}}]
users: [{name: joiner, user: {token: %s.%s}}]
contexts: [{name: join, context: {cluster: cluster, user: joiner}}]
current-context: join
`, apiName, APIPort, authority, id, secret)
	revoke = func() { _ = p.delete(ctx, tokens+"/"+token.Name) } // or else it expires
	return config, revoke, p.create(ctx, tokens, token)
}

// joinWith runs a script that calls kubeadm join.
func (p *Platform) joinWith(ctx context.Context, s *sight, doing, script, more string) error {
	config, revoke, err := p.joinConfig(ctx, s, more)
	if err != nil {
		return err
	}
	defer revoke()
	_, err = kubeadm(ctx, s.Host, doing, script, config)
	return err
}
