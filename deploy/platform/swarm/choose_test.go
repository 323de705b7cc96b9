package swarm

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	swarmapi "github.com/moby/moby/api/types/swarm"
	"pgregory.net/rapid"

	"consolas/deploy/platform"
	"consolas/deploy/system"
	"consolas/model"
)

// machine has one address. With a network it is rented, and otherwise an own server that says nothing.
func machine(id, network, address string) *view {
	p := netip.MustParsePrefix(address)
	v := &view{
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
		a, b *view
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
		inner["a"], _ = chooseInner(c.a, []*view{c.a}, inner)
		got := "refused"
		if address, err := chooseInner(c.b, []*view{c.a, c.b}, inner); err == nil {
			inner["b"] = address
			got = strings.Join(strings.SplitAfter(address.String(), ".")[:2], "") + " directly"
			if p := peer(c.a, c.b, inner); p.Device == "" {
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
	pool := choosePool([]*view{v}, []model.District{district})
	if v.overlaps(pool) || pool.Overlaps(netip.MustParsePrefix(district.Range)) {
		t.Errorf("got %s", pool)
	}
}

// From any swarm that has quorum, the changes of role keep it, and end with the right managers.
func TestRolesKeepQuorum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var seats []*seat
		set := func(n *seat, manager bool) {
			n.manager, n.Spec.Role, n.ManagerStatus = manager, swarmapi.NodeRoleWorker, nil
			if manager {
				n.Spec.Role, n.ManagerStatus = swarmapi.NodeRoleManager, &swarmapi.ManagerStatus{Reachability: swarmapi.ReachabilityReachable}
			}
		}
		count := func(is func(*seat) bool) int {
			return len(slices.DeleteFunc(slices.Clone(seats), func(n *seat) bool { return !is(n) }))
		}
		quorum := func() bool {
			return 2*count(func(n *seat) bool { return n.manager && !n.lost }) > count(func(n *seat) bool { return n.manager })
		}
		sites := map[string]bool{}
		for i := range rapid.IntRange(1, 8).Draw(t, "nodes") {
			n := &seat{site: fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "site")), able: true}
			if i > 0 && rapid.IntRange(0, 3).Draw(t, "goes") == 0 {
				n.able, n.lost = false, rapid.Bool().Draw(t, "lost")
			} else {
				sites[n.site] = true
			}
			set(n, rapid.Bool().Draw(t, "manager"))
			seats = append(seats, n)
		}
		if !quorum() {
			set(seats[0], true)
			for _, n := range seats {
				set(n, n.manager && !n.lost)
			}
		}
		for step := 0; ; step++ {
			n, promote := nextRole(seats)
			if n == nil {
				break
			}
			if set(n, promote); !quorum() || step > 12 {
				t.Fatalf("step %d loses the quorum, or is one too many", step)
			}
		}
		want, managed := 1, map[string]bool{}
		if count(func(n *seat) bool { return n.able }) >= 3 {
			want = 3
		}
		for _, n := range seats {
			if n.manager {
				managed[n.site] = true
			}
		}
		if count(func(n *seat) bool { return n.manager }) != want || count(func(n *seat) bool { return n.manager && n.able }) != want || len(managed) != min(want, len(sites)) {
			t.Fatalf("the managers are on %v; want %d, spread over %v", managed, want, sites)
		}
	})
}
