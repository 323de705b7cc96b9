//go:build e2e

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"consolas/deploy/cloud"
)

// network is a bridge behind a gateway. The gateway has a namespace of its own, so that networks may have
// the same range, and it holds the translations and the firewall.
type network struct {
	namespace string
	uplink    netip.Addr   // the gateway, as the operator sees it
	subnet    netip.Prefix // for servers; a cloud chooses its own
	flat      bool

	mu     sync.Mutex
	leads  map[netip.Addr]lead    // by public address
	admits map[*Host][]cloud.Rule // a host that is not here admits everything
}

var subnets atomic.Int32

// lead is where a public address leads.
type lead struct {
	host    *Host
	private netip.Addr
}

// network finds or makes a network. The caller holds the lock.
func (l *Lab) network(name string) (*network, error) {
	if n := l.networks[name]; n != nil {
		return n, nil
	}
	id := serial.Add(1)
	n := &network{
		namespace: fmt.Sprint("net", id), uplink: netip.AddrFrom4([4]byte{198, 18, byte(1 + id>>8), byte(id)}), flat: name == "",
		leads: map[netip.Addr]lead{}, admits: map[*Host][]cloud.Rule{},
	}
	n.subnet = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 78, byte(subnets.Add(1)), 0}), 24)
	if err := shell(source("scripts/gateway.sh"), n.namespace, n.uplink.String()); err != nil {
		return nil, err
	}
	l.networks[name] = n
	if n.flat {
		n.subnet = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 77, n.subnet.Addr().As4()[2], 0}), 24)
		return n, n.attract(n.subnet.String())
	}
	return n, n.change(func() {})
}

func newPublic() netip.Addr {
	id := serial.Add(1)
	return netip.AddrFrom4([4]byte{198, 19, byte(id / 250), byte(1 + id%250)})
}

// attract routes an address or a prefix to the network.
func (n *network) attract(destination string) error {
	return shell(`ip route replace "$1" via "$2"`, destination, n.uplink.String())
}

func (n *network) lead(public netip.Addr, to lead) error {
	if to.private == public { // a cloud that forwards without translating
		if err := shell(`ip -n "$1" route replace "$2" via "$3"`, n.namespace, public.String(), to.host.Private.String()); err != nil {
			return err
		}
	}
	return errors.Join(n.change(func() { n.leads[public] = to }), n.attract(public.String()))
}

// change edits the leads or the admits, and loads the gateway's rules anew. Connections that exist keep their
// translation, since the kernel applies the rules only to a connection's first packet.
func (n *network) change(edit func()) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	var nat, filter strings.Builder
	for public, to := range n.leads {
		fmt.Fprintf(&nat, "-A PREROUTING -d %s -j DNAT --to-destination %s\n", public, to.private)
		fmt.Fprintf(&nat, "-A POSTROUTING -s %s -o wan -j SNAT --to-source %s\n", to.private, public)
		fmt.Fprintf(&nat, "-A POSTROUTING -s %s -m conntrack --ctstate DNAT -j SNAT --to-source %s\n", to.private, public)
		accept := fmt.Sprintf("-A FORWARD -m conntrack --ctorigdst %s -j ACCEPT", public)
		rules, closed := n.admits[to.host]
		if !closed {
			fmt.Fprintln(&filter, accept)
		}
		for _, r := range rules {
			fmt.Fprintf(&filter, "%s -s %s -p %s --dport %d\n", accept, r.From, r.Protocol, r.Port)
		}
	}
	// A machine without a public address may still fetch packages, as behind a cloud's NAT gateway.
	return shell(`printf %s "$2" | ip netns exec "$1" iptables-restore`, n.namespace, `*nat
`+nat.String()+`-A POSTROUTING -o wan -d `+servicesAddress+` -j MASQUERADE
COMMIT
*filter
:FORWARD DROP
-A FORWARD -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
-A FORWARD -i lan -m conntrack ! --ctstate DNAT,INVALID -j ACCEPT
`+filter.String()+"COMMIT\n")
}

func (n *network) close() error {
	return shell(`ip link delete "$1"; ip netns delete "$1"`, n.namespace)
}

// DialOutside connects from Outside to an IP address and port.
func DialOutside(ctx context.Context, network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	defer home.Close()
	outside, err := os.Open("/run/netns/outside")
	if err != nil {
		return nil, err
	}
	defer outside.Close()
	if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(err) // any goroutine could find itself outside
	}
	return conn, err
}
