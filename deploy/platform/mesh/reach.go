package mesh

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"consolas/deploy/platform/wait"
	"consolas/deploy/system"
)

// ReachTime allows for several of WireGuard's handshakes, which are five seconds apart.
const ReachTime = 30 * time.Second

// CheckReach makes sure that two members reach each other's ports, since a node can join while no data flows.
func CheckReach(ctx context.Context, a, b *Machine, inner map[string]netip.Addr, ports []system.Port, limit time.Duration) error {
	return wait.Each([][2]*Machine{{a, b}, {b, a}}, func(pair [2]*Machine) error {
		from, to := pair[0], pair[1]
		p := Peer(from, to, inner)
		if p.Device == "" && from == b {
			return nil // a tunnel that answers works both ways
		}
		return wait.For(ctx, limit, from.ID+" to reach "+to.ID, func(ctx context.Context) error {
			blocked, err := system.Blocked(ctx, from.Host, to.Host, p.Inner, ports)
			switch {
			case err != nil || len(blocked) == 0:
				return err
			case p.Device == "":
				return fmt.Errorf("their tunnel carries nothing: open the port %d/udp between %s and %s", system.TunnelPort, Peer(to, from, inner).Endpoint, p.Endpoint)
			}
			return fmt.Errorf("open the ports %s of %s to %s", strings.Trim(fmt.Sprint(blocked), "[]"), p.Inner, inner[from.ID])
		})
	})
}
