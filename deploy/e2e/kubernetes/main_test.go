//go:build e2e

package kubernetes

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"consolas/deploy/e2e"
	"consolas/deploy/lab"
)

func TestMain(m *testing.M) {
	lab.PrepareKubernetes()
	e2e.Main(m)
}

// labSettings leads either platform to the lab's images and packages.
func labSettings(l *lab.Lab) string {
	k := l.Kubernetes()
	return fmt.Sprintf("deploy {\n  proxy_image = %q  tls_image = %q  operators = [%q]  drain = 10s\n"+
		"  kubernetes_version = %q  kubernetes_packages = %q  kubernetes_images = %q\n}\n",
		l.HAProxy(), l.Caddy(), lab.Operator, k.Version, k.Packages, k.Images)
}

// kubectl runs kubectl with the file kubeconfig of the operator's folder, and gives its output, trimmed.
func kubectl(o *e2e.Operator, stdin string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", "kubeconfig", "--request-timeout", "30s"}, args...)...)
	var failure strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = o.Folder, o.Env, strings.NewReader(stdin), &failure
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %q: %w: %s", args, err, &failure)
	}
	return strings.TrimSpace(string(out)), err
}
