package system

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"consolas/deploy/host"
)

const meshFile = "mesh-"

// Mesh ties a machine to its peers. A machine may have several, which add up.
type Mesh struct {
	Inner   netip.Addr // the machine's own address among its peers; it is added if the machine lacks it
	Guarded []Port     // admit only peers, and lead to them
	Bridge  string     // a device with containers behind it, which nothing outside may route to
	Peers   []Peer

	Admitted []Admission
}

// Admission opens a guarded port to others than peers.
type Admission struct {
	Port
	From string // a prefix, or a device
}

// Peer is another machine. It has either a Device or a Key.
type Peer struct {
	Name     string // the caller's word for it, or empty
	Inner    netip.Addr
	Device   string     // on which it is reached directly
	Key      string     // of its tunnel
	Endpoint netip.Addr // of its tunnel, or zero if only it can begin
}

// Equal reports whether two meshes do the same.
func (m Mesh) Equal(o Mesh) bool { return m.lines() == o.lines() }

// lines writes the mesh as network.sh reads it.
func (m Mesh) lines() string {
	if !m.Inner.IsValid() {
		return ""
	}
	lines := []string{fmt.Sprintf("inner %s\n", m.Inner), portLines("guard", m.Guarded)}
	for _, a := range m.Admitted {
		lines = append(lines, fmt.Sprintf("admit %s %d %s\n", a.Protocol, a.Number, a.From))
	}
	if m.Bridge != "" {
		lines = append(lines, fmt.Sprintf("bridge %s\n", m.Bridge))
	}
	for _, p := range m.Peers {
		name, endpoint := "="+url.QueryEscape(p.Name), "-"
		if p.Key == "" {
			lines = append(lines, fmt.Sprintf("near %s %s %s\n", p.Inner, p.Device, name))
			continue
		}
		if p.Endpoint.IsValid() {
			endpoint = netip.AddrPortFrom(p.Endpoint, TunnelPort).String()
		}
		lines = append(lines, fmt.Sprintf("far %s %s %s %s\n", p.Inner, p.Key, endpoint, name), fmt.Sprintf("tunnel %d %d\n", TunnelPort, TunnelMTU))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

// read takes in one line that lines wrote.
func (m *Mesh) read(line string) {
	var f [5]string
	copy(f[:], strings.Fields(line))
	address, _ := netip.ParseAddr(f[1])
	name := func(field string) string {
		text, _ := url.QueryUnescape(strings.TrimPrefix(field, "="))
		return text
	}
	switch f[0] {
	case "inner":
		m.Inner = address
	case "guard":
		number, _ := strconv.Atoi(f[2])
		m.Guarded = append(m.Guarded, Port{f[1], number})
	case "admit":
		number, _ := strconv.Atoi(f[2])
		m.Admitted = append(m.Admitted, Admission{Port{f[1], number}, f[3]})
	case "bridge":
		m.Bridge = f[1]
	case "near":
		m.Peers = append(m.Peers, Peer{Name: name(f[3]), Inner: address, Device: f[2]})
	case "far":
		endpoint, _ := netip.ParseAddrPort(f[3])
		m.Peers = append(m.Peers, Peer{Name: name(f[4]), Inner: address, Key: f[2], Endpoint: endpoint.Addr()})
	}
}

// Tie replaces a key's mesh, now and after a reboot, and disturbs no peer that stays. The zero mesh
// removes it. Peers behind a tunnel need TunnelKey to have been called.
func Tie(ctx context.Context, h host.Host, key string, m Mesh) error {
	return change(ctx, h, "setting the firewall and tunnels", meshFile+key, m.lines())
}

// Release undoes Shut and Claim for all keys that start with a prefix.
func Release(ctx context.Context, h host.Host, prefix string) error {
	files, err := run(ctx, h, changeTime, "listing ports and addresses",
		`for file in $etc/network.d/shut-"$1"* $etc/network.d/claim-"$1"*; do [ ! -e "$file" ] || echo "${file##*/}"; done`, "", prefix)
	for file := range strings.Lines(files) {
		err = cmp.Or(err, change(ctx, h, "releasing ports and addresses", strings.TrimSuffix(file, "\n"), ""))
	}
	return err
}

// TunnelKey installs WireGuard and returns the machine's public key. The private one is made on the
// machine, and stays there.
func TunnelKey(ctx context.Context, h host.Host) (string, error) {
	const script = `
ensure wg wireguard-tools
if unshare -n ip link add probe type wireguard 2>/dev/null; then :; elif ! has wireguard; then ensure wireguard-go; fi
lock
[ -s $etc/tunnel.key ] || (mkdir -p $etc; umask 077; rm -f $etc/.draft; wg genkey | put $etc/tunnel.key)
wg pubkey <$etc/tunnel.key`
	out, err := run(ctx, h, installTime, "setting up WireGuard", installScript+script, "")
	return strings.TrimSpace(out), err
}

// Blocked returns those of some guarded ports at which one machine does not reach another, whose inner
// address is given. Nothing need listen there. A UDP port passes once the other's firewall has counted a
// packet for it, which may be a third machine's.
func Blocked(ctx context.Context, from, to host.Host, inner netip.Addr, ports []Port) ([]Port, error) {
	const knock = `
address=$1
shift
for port; do
	{ answer=$(timeout 2 bash -c 'echo >"/dev/$2/$1/$3"' - "$address" "${port#*/}" "${port%/*}" 2>&1) ||
		case $answer in *refused*) ;; *) echo "$port" ;; esac; } &
done
wait`
	const count = `iptables -w -vS CONSOLAS-IN | sed -n 's,.*-p udp .*--dport \([0-9]*\) .*-c 0 0.*,\1/udp,p'`
	args := []string{inner.String()}
	for _, p := range ports {
		args = append(args, p.String())
	}
	failed, err := run(ctx, from, changeTime, "trying the ports of "+args[0], knock, "", args...)
	unheard, err2 := run(ctx, to, changeTime, "reading the firewall's counters", count, "")
	silent := strings.Fields(failed + unheard)
	return slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return !slices.Contains(silent, p.String()) }), cmp.Or(err, err2)
}
