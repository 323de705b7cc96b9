package mesh

import (
	"net/netip"
	"strings"
	"testing"

	"consolas/deploy/platform"
	"consolas/deploy/system"
	"consolas/model"
)

// machine has one address. With a network it is rented, and otherwise an own server that says nothing.
func machine(id, network, address string) *Machine {
	p := netip.MustParsePrefix(address)
	v := &Machine{
		Member: platform.Member{ID: id, Public: p.Addr()},
		Facts:  system.Facts{Addresses: []system.Address{{Prefix: p, Device: "eth0"}}, TunnelKey: "key"},
	}
	if network != "" {
		v.Network, v.Private, v.Public = network, p.Addr(), netip.MustParseAddr("203.0.113.1")
	}
	return v
}

func TestSecondMachine(t *testing.T) {
	for name, c := range map[string]struct {
		a, b *Machine
		want string // the start of b's inner address, and how a reaches it
	}{
		"one network":      {machine("a", "x", "10.1.0.4/24"), machine("b", "x", "10.1.1.5/24"), "10.1. directly"},
		"two networks":     {machine("a", "x", "10.1.0.4/24"), machine("b", "y", "10.2.0.5/24"), "10.2. at 203.0.113.1"},
		"the same range":   {machine("a", "x", "10.1.0.4/24"), machine("b", "y", "10.1.0.5/24"), "10.239. at 203.0.113.1"},
		"the same address": {machine("a", "x", "10.1.0.4/24"), machine("b", "y", "10.1.0.4/24"), "refused"},
		"on one link":      {machine("a", "", "192.168.1.4/24"), machine("b", "", "192.168.1.5/24"), "192.168. directly"},
		"routed":           {machine("a", "", "192.168.1.4/24"), machine("b", "", "192.168.2.5/24"), "192.168. at 192.168.2.5"},
		"on a public link": {machine("a", "", "203.0.113.4/24"), machine("b", "", "203.0.113.5/24"), "10.239. at 203.0.113.5"},
	} {
		inner := map[string]netip.Addr{}
		inner["a"], _ = ChooseInner(c.a, []*Machine{c.a}, inner)
		got := "refused"
		if address, err := ChooseInner(c.b, []*Machine{c.a, c.b}, inner); err == nil {
			inner["b"] = address
			got = strings.Join(strings.SplitAfter(address.String(), ".")[:2], "") + " directly"
			if p := Peer(c.a, c.b, inner); p.Device == "" {
				got = strings.Replace(got, "directly", "at "+p.Endpoint.String(), 1)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPoolAvoidsNetworks(t *testing.T) {
	v, district := machine("a", "", "10.233.0.4/24"), model.District{Range: "10.216.0.0/16"}
	pool := ChoosePool([]*Machine{v}, []model.District{district})
	if v.Overlaps(pool) || pool.Overlaps(netip.MustParsePrefix(district.Range)) {
		t.Errorf("got %s", pool)
	}
}
