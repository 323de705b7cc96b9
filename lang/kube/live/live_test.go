package live_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"consolas/lang/kube/live"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: stranger
clusters: [{name: c, cluster: {server: "%s/behind/a/proxy", certificate-authority-data: %s}}]
contexts: [{name: prod, context: {cluster: c, user: plugin}}, {name: stranger, context: {cluster: c, user: stranger}}]
users:
- {name: stranger, user: {token: wrong}}
- name: plugin
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      interactiveMode: Never
      command: echo
      args: ['{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "right"}}']
`

func TestRead(t *testing.T) {
	kinds := map[string]string{"nodes": "Node", "pods": "Pod", "namespaces": "Namespace", "persistentvolumes": "PersistentVolume", "persistentvolumeclaims": "PersistentVolumeClaim"}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, resource := path.Split(r.URL.Path)
		if r.Method != http.MethodGet || folder != "/behind/a/proxy/api/v1/" || kinds[resource] == "" || r.FormValue("limit") == "" {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		if r.Header.Get("Authorization") != "Bearer right" {
			http.Error(w, `{"message": "a stranger cannot list"}`, http.StatusForbidden)
			return
		}
		page := r.FormValue("continue")
		fmt.Fprintf(w, `{"kind": "%sList", "metadata": {"continue": %q}, "items": [{"metadata": {"name": "%s-%s", "annotations": {"a": "hunter2"}},
			"spec": {"containers": [{"command": ["hunter2"], "env": [{"value": "hunter2"}]}]}}]}`, kinds[resource], map[string]string{"": "a&b"}[page], resource, page[:min(1, len(page))])
	}))
	defer server.Close()
	file, authority := filepath.Join(t.TempDir(), "config"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(file, fmt.Appendf(nil, kubeconfig, server.URL, base64.StdEncoding.EncodeToString(authority)), 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := live.Read(t.Context(), file, "prod")
	if err != nil || strings.Count(text, "\n") != 2*len(kinds) || !strings.Contains(text, `"pods-a"`) || strings.Contains(text, "hunter2") {
		t.Errorf("%v\n%s", err, text)
	}
	for context, want := range map[string]string{"": "a stranger cannot list", "absent": "absent"} {
		if _, err := live.Read(t.Context(), file, context); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the context %q gave %v", context, err)
		}
	}
}
