//go:build e2e

package lab

import (
	"cmp"
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"consolas/deploy/host"
	"consolas/deploy/platform"
)

// Host is a Debian 12 machine with its own root. It has no systemd: `service` starts things, and a boot runs
// /etc/rc2.d and /etc/rc.local.
type Host struct {
	Name    string
	User    string     // that the operator logs in as
	Public  netip.Addr // zero for a cloud's machine, whose addresses come and go
	Private netip.Addr
	Network string // the same text for hosts that share a private network

	lab       *Lab
	id        int32
	folder    string
	network   *network
	prefix    netip.Prefix // Private, with the length of its subnet
	layers    string       // of its root, with what is installed from the start
	authorize string       // the key that may log in from the start

	mu     sync.Mutex
	init   *exec.Cmd     // process 1 of the latest boot
	ended  chan struct{} // closed when that has ended
	groups []string
}

// server makes a host that the operator owns, and does not boot it.
func (l *Lab) server(o HostOptions) (*Host, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := l.network(o.Network)
	if err != nil {
		return nil, err
	}
	address := n.subnet.Addr().As4()
	address[3] = byte(11 + len(l.hosts))
	o.Name = cmp.Or(o.Name, fmt.Sprint("h", len(l.hosts)+1))
	h, err := l.add(o, n, netip.PrefixFrom(netip.AddrFrom4(address), n.subnet.Bits()))
	if err != nil {
		return nil, err
	}
	h.authorize, h.Public = l.PublicKey, h.Private
	if n.flat {
		return h, nil
	}
	h.Public = newPublic()
	return h, n.lead(h.Public, lead{h, h.Private})
}

// add makes a host's folder. The caller holds the lock.
func (l *Lab) add(o HostOptions, n *network, prefix netip.Prefix) (*Host, error) {
	h := &Host{
		Name: o.Name, User: cmp.Or(o.User, "root"), Private: prefix.Addr(), Network: cmp.Or(o.Network, "flat"),
		lab: l, id: serial.Add(1), network: n, prefix: prefix, layers: l.parts.base + "/root",
	}
	if o.Kubernetes {
		parts, err := cachedKubernetes()
		if err != nil {
			return nil, err
		}
		h.layers = parts + "/root:" + h.layers
	} else if !o.NoDocker {
		h.layers = l.parts.docker + "/root:" + h.layers
	}
	h.folder = fmt.Sprint(l.folder, "/host", h.id)
	l.hosts = append(l.hosts, h)
	return h, shell(`mkdir -p "$1/dev"`, h.folder)
}

// Address is user@address, as a spec's ssh label has it.
func (h *Host) Address() string { return h.User + "@" + h.Public.String() }

// Endpoint reaches the host with the lab's key and known_hosts.
func (h *Host) Endpoint() host.Endpoint {
	return host.Endpoint{Address: h.Address(), ConfigFile: h.lab.ConfigFile}
}

// Member is the host as a platform takes it, with a connection of its own that ends with the test.
func (h *Host) Member() platform.Member {
	h.lab.t.Helper()
	remote, err := host.SSH(h.Endpoint())
	h.lab.must(err)
	h.lab.t.Cleanup(func() { remote.Close() })
	return platform.Member{ID: h.Name, Host: remote, Public: h.Public, Private: h.Private, Network: h.Network}
}

// HostKey is the host's present Ed25519 key, as a line of authorized_keys. It has an ECDSA key too.
func (h *Host) HostKey() string {
	h.lab.t.Helper()
	return h.Run(`cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub`)
}

// ChangeHostKey gives the host new keys, of which known_hosts is not told. Open connections stay.
func (h *Host) ChangeHostKey() {
	h.lab.t.Helper()
	h.Run(`rm /etc/ssh/ssh_host_*
		for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f /etc/ssh/ssh_host_${type}_key; done
		service ssh restart`)
}

// Run runs a script as root, not through SSH, and gives its output, trimmed. The script stops at an error.
func (h *Host) Run(script string, args ...string) string {
	h.lab.t.Helper()
	out, err := h.Try(script, args...)
	h.lab.must(err)
	return out
}

// Try is Run for a script that may fail.
func (h *Host) Try(script string, args ...string) (string, error) {
	out, err := output(h.Command(append([]string{"sh", "-ec", script, "sh"}, args...)...))
	if err != nil {
		err = fmt.Errorf("on %s: %s: %w", h.Name, script, err)
	}
	return out, err
}

// Command prepares a program to run inside the host, as root and in the lab's Shared folder. That is where
// to put a program, such as consolas, that is to take the host for its own machine. Append to Env as needed.
func (h *Host) Command(argv ...string) *exec.Cmd {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.inGroups(append([]string{"nsenter", "--target", strconv.Itoa(h.init.Process.Pid),
		"--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--wdns=" + h.lab.Shared}, argv...)...)
}

func (h *Host) inGroups(argv ...string) *exec.Cmd {
	const script = `for group in $1; do echo 0 >"$group/cgroup.procs"; done; shift; exec "$@"`
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh", strings.Join(h.groups, " ")}, argv...)...)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	return cmd
}

// DockerHost is a DOCKER_HOST by which the test reaches the host's engine without SSH, until the next boot.
// Of the test's files, that engine can mount only those in Shared.
func (h *Host) DockerHost() string { return "unix://" + h.path("/run/docker.sock") }

// path is where the test sees a file of the running host.
func (h *Host) path(inside string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprintf("/proc/%d/root%s", h.init.Process.Pid, inside)
}

// Kill cuts the host's power: its peers are told nothing. Its disk stays, and Reboot starts it again.
func (h *Host) Kill() {
	h.unlink()
	h.stop()
}

// Reboot ends all of the host's processes at once, boots it, and returns as Lab.Host does.
func (h *Host) Reboot() {
	h.lab.t.Helper()
	h.stop()
	h.unlink()
	h.lab.must(h.boot())
}

// Cut drops all of the host's traffic while it goes on running. Run still works.
func (h *Host) Cut() {
	h.lab.t.Helper()
	h.lab.must(shell(`ip -netns "$1" link set "$2" nomaster`, h.network.namespace, h.card()))
}

// Mend undoes Cut.
func (h *Host) Mend() {
	h.lab.t.Helper()
	h.lab.must(shell(`ip -netns "$1" link set "$2" master lan`, h.network.namespace, h.card()))
}
