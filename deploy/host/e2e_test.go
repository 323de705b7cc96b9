//go:build e2e

package host

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

func TestE2EHostsSSHCommands(t *testing.T) {
	_, key := newOperator(t)
	s := newSSHD(t, key, "")
	for _, user := range []string{"root", "admin"} { // admin has tcsh and sudo
		t.Run(user, func(t *testing.T) {
			r := reach(t, s.address(user), s.key.line())
			if got := must(Output(t.Context(), r, echoArgs+"; id -u; command -v sshd", awkward...)); got != joined(awkward)+"0\n/usr/sbin/sshd" {
				t.Errorf("got %q", got)
			}
			data := make([]byte, 5<<20)
			must(rand.Read(data))
			var back bytes.Buffer
			check(t, r.Run(t.Context(), Command{Script: "cat", Stdin: bytes.NewReader(data), Stdout: &back}))
			if !bytes.Equal(back.Bytes(), data) {
				t.Error("the data changed on the way")
			}
			err := r.Run(t.Context(), Command{Script: "echo why >&2; exit 7", Stdin: bytes.NewReader(data)})
			if exit, ok := errors.AsType[*ExitError](err); !ok || *exit != (ExitError{7, "why"}) {
				t.Errorf("got %v", err)
			}
			testCancel(t, r)
			testBrokenInput(t, r)
		})
	}
	err := try(t, s.address("plain"), s.key.line())
	if wantError(t, err, "plain needs sudo without a password"); !errors.Is(err, ErrDenied) {
		t.Errorf("got %v", err)
	}
}

func TestE2EHostsSSHHostKeys(t *testing.T) {
	dir, key := newOperator(t)
	write(t, dir+"config", "StrictHostKeyChecking no\nHost aliased\nHostName 127.0.0.1\nHostKeyAlias box\nUserKnownHostsFile ~/none ~/.ssh/other\n")
	s := newSSHD(t, key, "")
	address, second, stranger := s.address("root"), readPublicKey(s.dir+"/ecdsa.pub"), newKey()
	refused := func(err error, changed bool, parts ...string) {
		t.Helper()
		if e, ok := errors.AsType[*KeyError](err); !ok || e.Changed != changed || errors.Is(err, ErrUnreachable) {
			t.Fatalf("got %v", err)
		}
		wantError(t, err, append(parts, ssh.FingerprintSHA256(s.key.PublicKey()))...)
	}
	refused(try(t, address, ""), false, "ssh -p "+s.port+" -l root 127.0.0.1")
	for _, shown := range []ssh.PublicKey{s.key.PublicKey(), second} {
		write(t, dir+"known_hosts", s.known(line(shown)))
		for _, pin := range []string{"", line(shown), ssh.FingerprintSHA256(shown)} {
			check(t, try(t, address, pin))
		}
	}
	refused(try(t, address, stranger.line()), true)
	refused(try(t, address, ssh.FingerprintSHA256(stranger.PublicKey())), true)
	write(t, dir+"other", "box "+s.key.line())
	check(t, try(t, "root@aliased:"+s.port, ""))

	write(t, dir+"known_hosts", "\n"+s.known(stranger.line()))
	r, before := reach(t, address, ""), s.logins.Load()
	for range 3 {
		refused(r.Run(t.Context(), Command{}), true, "known_hosts:2", "ssh-keygen")
	}
	if n := s.logins.Load() - before; n != 1 {
		t.Errorf("a changed key was tried %d times", n)
	}
}

func TestE2EHostsSSHLogins(t *testing.T) {
	dir, key := newHome(t)+"/.ssh/", newKey()
	authority, certified := newKey(), newKey()
	certify := func(k testKey, kind uint32, name string) string {
		cert := &ssh.Certificate{Key: k.PublicKey(), CertType: kind, ValidPrincipals: []string{name}, ValidBefore: ssh.CertTimeInfinity}
		check(t, cert.SignCert(rand.Reader, authority))
		return line(cert)
	}
	s := newSSHD(t, key, "TrustedUserCAKeys "+write(t, dir+"ca", authority.line())+"\nHostCertificate "+write(t, dir+"host", certify(key, ssh.HostCert, "127.0.0.1")))
	write(t, dir+"known_hosts", "@cert-authority "+s.known(authority.line()))
	address := s.address("root")

	write(t, dir+"id_ed25519", key.lockedText())
	err := try(t, address, "")
	if wantError(t, err, "passphrase", "ssh-add"); !errors.Is(err, ErrDenied) {
		t.Errorf("got %v", err)
	}
	// The agent holds more keys than sshd lets a client try.
	crowded := newAgent(t, newKey(), newKey(), newKey(), newKey(), newKey(), newKey(), newKey(), key)
	write(t, dir+"config", "IdentityAgent "+crowded)
	check(t, try(t, address, ""))

	t.Setenv("SSH_AUTH_SOCK", newAgent(t, key))
	only := "IdentityFile " + write(t, dir+"certified", certified.text()) + "\nIdentitiesOnly yes\n"
	write(t, dir+"config", only)
	wantError(t, try(t, address, ""), "accepts none of your SSH keys (1 found)")
	write(t, dir+"config", only+"CertificateFile "+write(t, dir+"cert", certify(certified, ssh.UserCert, "root")))
	check(t, try(t, address, ""))
}

func TestE2EHostsSSHProxies(t *testing.T) {
	dir, key := newOperator(t)
	outer, inner, target := newSSHD(t, key, ""), newSSHD(t, key, ""), newSSHD(t, key, "")
	write(t, dir+"config", fmt.Sprintf("Host far\nProxyJump %s,%s\nHost piped\nProxyCommand ssh -F none -i %sid_ed25519 -o UserKnownHostsFile=%[3]sknown_hosts -W %%h:%%p ssh://%[1]s\nHost far piped\nHostName localhost\nUser admin\nPort %[4]s\n",
		outer.address("plain"), inner.address("plain"), dir, target.port))
	write(t, dir+"known_hosts", outer.known(outer.key.line())+inner.known(inner.key.line()))
	var group errgroup.Group
	var remotes []*Remote
	for range 4 {
		r := reach(t, "far", target.key.line())
		remotes = append(remotes, r)
		group.Go(func() error { return r.Run(t.Context(), Command{Script: "true"}) })
	}
	check(t, group.Wait())
	if a, b := outer.logins.Load(), inner.logins.Load(); a != 1 || b != 1 {
		t.Errorf("the jump hosts had %d and %d logins", a, b)
	}
	for _, r := range append(remotes, reach(t, "piped", target.key.line())) {
		if got := must(r.Address(t.Context())); got.String() != "127.0.0.1" {
			t.Errorf("%s is at %s", r, got)
		}
		r.Close()
	}
	write(t, dir+"known_hosts", outer.known(outer.key.line())+inner.known(newKey().line()))
	err := try(t, "far", target.key.line())
	if e, ok := errors.AsType[*KeyError](err); !ok || e.Fingerprint != ssh.FingerprintSHA256(inner.key.PublicKey()) {
		t.Errorf("got %v", err)
	}
}

func TestE2EHostsSSHDocker(t *testing.T) {
	_, key := newOperator(t)
	open, shut := newSSHD(t, key, ""), newSSHD(t, key, "DisableForwarding yes")
	remotes := []*Remote{
		reach(t, open.address("root"), open.key.line()), reach(t, open.address("admin"), open.key.line()), reach(t, shut.address("root"), shut.key.line()),
	}
	for _, r := range remotes {
		if _, err := r.Docker(t.Context()); !errors.Is(err, ErrNoDocker) {
			t.Fatalf("got %v", err)
		}
	}
	// The socket is in the tests' own /run. It answers the docker command's ping, and echoes all else.
	serve(t, "unix", dockerSocket, func(c net.Conn) {
		start := make([]byte, 4)
		if _, _ = io.ReadFull(c, start); string(start) == "HEAD" {
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
		}
		rest, _ := io.ReadAll(c)
		fmt.Fprintf(c, "%s%s", start, rest)
	})
	check(t, os.Chmod(dockerSocket, 0o600))
	for _, r := range remotes {
		conn := must(r.Docker(t.Context()))
		check(t, conn.SetReadDeadline(time.Now()))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		check(t, conn.SetDeadline(time.Time{}))
		fmt.Fprint(conn, "to the engine")
		check(t, conn.(interface{ CloseWrite() error }).CloseWrite())
		if got, err := io.ReadAll(conn); string(got) != "to the engine" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		conn.Close()
	}
	_, err := reach(t, open.address("plain"), open.key.line()).Docker(t.Context())
	wantError(t, err, "sudo without a password")
}

func TestE2EHostsSSHCrowd(t *testing.T) {
	_, key := newOperator(t)
	echo := serve(t, "tcp", "127.0.0.1:0", func(c net.Conn) { _, _ = io.CopyN(c, c, 1) })
	for settings, lasting := range map[string]int{"": 100, "MaxSessions 2": 7} {
		s := newSSHD(t, key, settings)
		r := reach(t, s.address("root"), s.key.line())
		// None of these ends before all have begun, and as many short calls have passed.
		input, release := io.Pipe()
		begun, tell := io.Pipe()
		var long, short errgroup.Group
		for range lasting {
			long.Go(func() error {
				return r.Run(t.Context(), Command{Script: "echo; read x; true", Stdin: input, Stdout: tell})
			})
		}
		must(io.ReadFull(begun, make([]byte, lasting)))
		for range lasting {
			short.Go(func() error { return r.Run(t.Context(), Command{Script: "true"}) })
			short.Go(func() error {
				conn, err := r.Dial(t.Context(), "tcp", echo)
				if err != nil {
					return err
				}
				defer conn.Close()
				fmt.Fprint(conn, "x")
				_, err = conn.Read(make([]byte, 1))
				return err
			})
		}
		check(t, short.Wait())
		release.Close()
		check(t, long.Wait())
	}
}

func TestE2EHostsSSHLoss(t *testing.T) {
	_, key := newOperator(t)
	s := newSSHD(t, key, "")
	r := reach(t, s.address("root"), s.key.line())
	mute := serve(t, "tcp", "127.0.0.1:0", func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })
	for _, fault := range []func(){s.hangUp, func() { s.swallow.Store(true) }} {
		conn := must(r.Dial(t.Context(), "tcp", mute))
		begun, tell := io.Pipe()
		go func() {
			_, _ = begun.Read(make([]byte, 1))
			fault()
		}()
		if err := r.Run(t.Context(), Command{Script: "echo; sleep 3600", Stdout: tell}); !errors.Is(err, ErrUnreachable) {
			t.Errorf("a command got %v", err)
		}
		if _, err := io.ReadAll(conn); !errors.Is(err, ErrUnreachable) {
			t.Errorf("a connection got %v", err)
		}
		conn.Close()
		s.swallow.Store(false)
		check(t, r.Run(t.Context(), Command{Script: "true"}))
		s.hangUp()
		check(t, r.Run(t.Context(), Command{Script: "true"}))
	}
}

func BenchmarkRun(b *testing.B) {
	_, key := newOperator(b)
	s := newSSHD(b, key, "")
	r := reach(b, s.address("root"), s.key.line())
	for _, size := range []int{0, 32 << 20} {
		data := strings.Repeat("x", size)
		b.Run(fmt.Sprint(size, "-bytes"), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				check(b, r.Run(b.Context(), Command{Script: "cat >/dev/null", Stdin: strings.NewReader(data)}))
			}
		})
	}
}
