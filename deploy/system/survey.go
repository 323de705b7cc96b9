package system

import (
	"context"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"consolas/deploy/host"
)

// Facts are what one look at a machine tells.
type Facts struct {
	Addresses []Address      // of IPv4
	Routes    []netip.Prefix // the networks that it has routes of their own for
	MTU       int            // of the default route's device, or 0
	Programs  []string       // those that were asked for and exist
	TunnelKey string         // public; empty until TunnelKey is called

	Meshes  map[string]Mesh   // by key
	InForce bool              // firewall, addresses and tunnels are as they were last set, and would be after a reboot
	Notes   map[string]string // by name
}

// Address is an address of a device, with the length of its network.
type Address struct {
	netip.Prefix
	Device string
}

// Survey looks at a machine in one call, and changes nothing.
func Survey(ctx context.Context, h host.Host, programs ...string) (Facts, error) {
	const script = `
for program; do ! has "$program" || echo "program $program"; done
if has ip; then
	ip -o -4 address show | awk '{ print "address", $2, $4 }'
	ip -4 route show | awk '{ print "route", $1 }'
	device=$(ip -4 route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
	[ -z "$device" ] || ip -o link show dev "$device" | sed 's/.* mtu \([0-9]*\).*/mtu \1/'
fi
[ -d $etc ] || exit 0
lock
if [ -s $etc/tunnel.key ] && has wg; then echo "key $(wg pubkey <$etc/tunnel.key)"; fi
if [ -e $etc/boot ] && [ "$(digest)" = "$(cat $etc/applied 2>/dev/null)" ]; then echo force; fi
cd $etc 2>/dev/null || exit 0
grep -H '' network.d/* notes/* 2>/dev/null | sed 's,/, ,; s,:, ,'`
	out, err := run(ctx, h, time.Minute, "looking at the system", networkScript+script, "", programs...)
	f := Facts{Meshes: map[string]Mesh{}, Notes: map[string]string{}}
	for line := range strings.Lines(out) {
		f.read(strings.TrimSuffix(line, "\n"))
	}
	return f, err
}

func (f *Facts) read(line string) {
	kind, rest, _ := strings.Cut(line, " ")
	name, text, _ := strings.Cut(rest, " ")
	switch kind {
	case "program":
		f.Programs = append(f.Programs, name)
	case "address":
		if p, ok := prefix(text); ok {
			f.Addresses = append(f.Addresses, Address{p, name})
		}
	case "route":
		if p, ok := prefix(name); ok {
			f.Routes = append(f.Routes, p)
		}
	case "mtu":
		f.MTU, _ = strconv.Atoi(name)
	case "key":
		f.TunnelKey = name
	case "force":
		f.InForce = true
	case "notes":
		f.Notes[name] = text
	case "network.d":
		if key, ok := strings.CutPrefix(name, meshFile); ok {
			m := f.Meshes[key]
			m.read(text)
			f.Meshes[key] = m
		}
	}
}

// prefix reads a network as ip writes it, which is without a length if it has one address.
func prefix(text string) (netip.Prefix, bool) {
	if !strings.Contains(text, "/") {
		text += "/32"
	}
	p, err := netip.ParsePrefix(text)
	return p, err == nil
}

// Note keeps a line of text on the machine, for Survey to find. The empty text removes it.
func Note(ctx context.Context, h host.Host, name, text string) error {
	const script = `
text=$(cat)
[ ${#text} -eq "$2" ] || fail 'the input was cut short'
lock
if [ -n "$text" ]; then
	printf '%s\n' "$text" | put "$etc/notes/$1"
else
	rm -f "$etc/notes/$1"
	rmdir $etc/notes $etc 2>/dev/null || true
fi`
	_, err := run(ctx, h, changeTime, "keeping a note", script, text, name, strconv.Itoa(len(text)))
	return err
}
