//go:build e2e

package lab

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// The addresses from which hosts see connections come.
var (
	Operator = netip.AddrFrom4([4]byte{198, 18, 0, 1})  // the test's own
	Outside  = netip.AddrFrom4([4]byte{203, 0, 113, 9}) // those of DialOutside and of a Caller
)

// patience bounds each wait. It is long because a busy machine must not fail a test.
const patience = 2 * time.Minute

// serial numbers whatever needs a name or an address that the run has not used.
var serial atomic.Int32

// Lab is one test's hosts, which end with the test. Labs may run in parallel. Methods that return no error
// fail the test, so they belong on its goroutine.
type Lab struct {
	Home       string // the operator's HOME; its .ssh has a key, a config and known_hosts. New does not set the variable
	ConfigFile string // the SSH config, in which each host's name is an alias
	KeyFile    string // the operator's private key
	PublicKey  string // as a line of authorized_keys
	Shared     string // a folder that the operator and every host see at this same path

	t      testing.TB
	folder string
	parts  parts

	mu       sync.Mutex
	hosts    []*Host
	networks map[string]*network
}

// New makes a lab with no hosts. The package's TestMain must call Main or Enter.
func New(t testing.TB) *Lab {
	t.Helper()
	run := os.Getenv(runVariable)
	if !filepath.IsAbs(run) {
		t.Fatal("lab: TestMain must call lab.Main")
	}
	folder := filepath.Join(run, fmt.Sprint("lab", serial.Add(1)))
	l := &Lab{t: t, folder: folder, Home: folder + "/home", Shared: folder + "/shared", networks: map[string]*network{}}
	l.ConfigFile, l.KeyFile = l.Home+"/.ssh/config", l.Home+"/.ssh/id_ed25519"
	var err error
	l.parts, err = cachedParts()
	l.must(err)
	l.must(startServices())
	l.must(shell(`mkdir -p "$1/.ssh" "$2"; cd "$1/.ssh"; ssh-keygen -q -t ed25519 -N '' -C operator -f id_ed25519; : >known_hosts
		printf 'IdentityFile %s/id_ed25519\nUserKnownHostsFile %s/known_hosts\n' "$PWD" "$PWD" >config`, l.Home, l.Shared))
	key, err := os.ReadFile(l.KeyFile + ".pub")
	l.must(err)
	l.PublicKey = strings.TrimSpace(string(key))
	t.Cleanup(l.close)
	return l
}

// HostOptions describes a host. The zero value is a server with Docker on the flat network, entered as root.
type HostOptions struct {
	Name     string // its hostname, SSH alias and Member ID; by default h1, h2, …
	NoDocker bool   // `apt-get update; apt-get install docker.io; service docker start` adds it
	// Kubernetes has containerd, kubeadm and kubelet installed in place of Docker. See PrepareKubernetes.
	Kubernetes bool
	// Network is empty for the flat network, where the public address is the private one. Hosts with another
	// text share a network of their own, and everyone else reaches them only by public addresses, through NAT.
	Network string
	User    string // to log in as, with sudo, in place of root
}

// Host boots a host, and returns when its sshd and its engine answer.
func (l *Lab) Host(o HostOptions) *Host {
	l.t.Helper()
	return l.Hosts(o)[0]
}

// Hosts boots several hosts at once.
func (l *Lab) Hosts(options ...HostOptions) []*Host {
	l.t.Helper()
	hosts := make([]*Host, len(options))
	var g errgroup.Group
	for i, o := range options {
		h, err := l.server(o)
		l.must(err)
		hosts[i] = h
		g.Go(h.boot)
	}
	l.must(g.Wait())
	for _, h := range hosts {
		l.must(shell(`printf '%s %s\n' "$3" "$5" >>"$1/known_hosts"; printf 'Host %s\n  HostName %s\n  User %s\n' "$2" "$3" "$4" >>"$1/config"`,
			l.Home+"/.ssh", h.Name, h.Public.String(), h.User, h.HostKey()))
	}
	return hosts
}

// Eventually waits until a check passes, and fails the test with the check's last error after two minutes.
func (l *Lab) Eventually(what string, check func() error) {
	l.t.Helper()
	if err := await(check); err != nil {
		l.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func await(check func() error) error {
	start := time.Now()
	for {
		err := check()
		waited := time.Since(start)
		if err == nil || waited > patience {
			return err
		}
		time.Sleep(min(20*time.Millisecond+waited/20, time.Second))
	}
}

func (l *Lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal("lab: ", err)
	}
}

func (l *Lab) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.hosts {
		h.stop()
		if l.t.Failed() {
			l.t.Logf("lab: the last words of %s:\n%s", h.Name, h.lastWords())
		}
	}
	for _, n := range l.networks {
		if err := n.close(); err != nil {
			l.t.Error("lab: ", err)
		}
	}
	if err := os.RemoveAll(l.folder); err != nil {
		l.t.Error("lab: ", err)
	}
}
