//go:build e2e

package image

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"
)

func TestE2EHostsPrivateRegistry(t *testing.T) {
	dir := t.TempDir()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := listener.Addr().String()
	listener.Close()
	check(t, os.WriteFile(dir+"/users", fmt.Appendf(nil, "me:%s\n", must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))), 0o600))
	check(t, os.WriteFile(dir+"/config.yml", fmt.Appendf(nil,
		"version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: %q}\nauth: {htpasswd: {realm: test, path: %q}}\n", server, dir+"/users"), 0o600))
	cmd := exec.CommandContext(t.Context(), "docker-registry", "serve", dir+"/config.yml")
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	ref, image := server+"/team/app:1", build("linux", "amd64", "/data")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		err := remote.Write(must(name.ParseReference(ref)), image, remote.WithAuth(&authn.Basic{Username: "me", Password: password}))
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}

	configure(t, "{}")
	_, err := Pin(t.Context(), []string{ref})
	wantError(t, err, ref, "docker login "+server)
	logIn(t, server, "shut sesame")
	_, err = Pin(t.Context(), []string{ref})
	wantError(t, err, ref, "docker login "+server)
	logIn(t, server, password)
	pins, err := Pin(t.Context(), []string{ref, ref + "0"})
	wantError(t, err, ref+"0 was not found")
	if got := pins[ref].Ref; got != server+"/team/app@"+must(image.Digest()).String() {
		t.Errorf("got %s", got)
	}
}
