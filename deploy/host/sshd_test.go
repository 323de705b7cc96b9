//go:build e2e

package host

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// enclose gives the tests their own network, processes, /run and users. Nothing outlives them.
const enclose = `set -e
ip link set lo up
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd /run/etc
cd /run/etc
printf '%s\n' root:x:0:0::/run:/bin/sh sshd:x:100:100::/run:/bin/false "admin:x:1001:1001::/run:$(command -v tcsh)" plain:x:1002:1002::/run:/bin/sh >passwd
printf '%s:*:1::::::\n' root admin plain >shadow
echo '127.0.0.1 localhost' "$(hostname)" >hosts
echo 'admin ALL=(ALL) NOPASSWD: ALL' >sudoers
chmod 440 sudoers
for file in *; do mount --bind "$file" "/etc/$file"; done
command -v tcsh docker >/dev/null
cd "$OLDPWD"
CONSOLAS_ENCLOSED=1 "$@"
exit`

func TestMain(m *testing.M) {
	if os.Getenv("CONSOLAS_ENCLOSED") != "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("unshare", append([]string{"--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", enclose, "sh"}, os.Args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "in namespaces, which need root, sshd, sudo, tcsh and docker:", err)
		os.Exit(1)
	}
}

// sshd is OpenSSH's server behind a relay, which can break its connections or swallow their bytes.
type sshd struct {
	port    string
	dir     string
	key     testKey // the host's; it also has one of another kind, in dir/ecdsa
	logins  atomic.Int32
	swallow atomic.Bool
	open    sync.Map
}

var ports atomic.Int32

func newSSHD(t testing.TB, user testKey, settings string) *sshd {
	s := &sshd{dir: t.TempDir(), key: newKey()}
	check(t, exec.Command("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", s.dir+"/ecdsa").Run())
	inner := fmt.Sprint("127.0.0.1:", 2200+ports.Add(1))
	authorized := write(t, "/run/keys/"+inner, user.line())
	check(t, os.Chmod(authorized, 0o644))
	if strings.Contains(settings, "HostCertificate") {
		s.key = user
	}
	config := write(t, s.dir+"/config", fmt.Sprintf("ListenAddress %s\nHostKey %s\nHostKey %s/ecdsa\nAuthorizedKeysFile %s\nStrictModes no\nPidFile none\n%s\n",
		inner, write(t, s.dir+"/key", s.key.text()), s.dir, authorized, settings))
	cmd := exec.Command("/usr/sbin/sshd", "-D", "-f", config)
	cmd.Stderr = os.Stderr
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", inner)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	_, s.port, _ = net.SplitHostPort(serve(t, "tcp", "127.0.0.1:0", func(client net.Conn) {
		s.logins.Add(1)
		server, err := net.Dial("tcp", inner)
		if err != nil {
			return
		}
		s.open.Store(client, nil)
		go s.relay(server, client)
		s.relay(client, server)
	}))
	return s
}

func (s *sshd) relay(to net.Conn, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if !s.swallow.Load() {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (s *sshd) hangUp() {
	for conn := range s.open.Range {
		conn.(net.Conn).Close()
	}
}

func (s *sshd) address(user string) string { return user + "@127.0.0.1:" + s.port }

func (s *sshd) known(key string) string { return "[127.0.0.1]:" + s.port + " " + key + "\n" }

// newOperator gives a home with a key in the usual place.
func newOperator(t testing.TB) (sshDir string, key testKey) {
	sshDir, key = newHome(t)+"/.ssh/", newKey()
	write(t, sshDir+"id_ed25519", key.text())
	return sshDir, key
}

func reach(t testing.TB, address, pin string) *Remote {
	r := must(SSH(Endpoint{Address: address, HostKey: pin}))
	t.Cleanup(func() { r.Close() })
	return r
}

func try(t testing.TB, address, pin string) error {
	r := reach(t, address, pin)
	defer r.Close()
	return r.Run(t.Context(), Command{Script: "true"})
}
