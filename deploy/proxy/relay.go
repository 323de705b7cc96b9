package proxy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"consolas/deploy/work"
)

// Relays maps a unit's TCP ports that are dialled to those that are listened on, where they differ.
func Relays(u *work.Unit) map[int]int {
	isTCP := func(p work.Port) bool { return p.Protocol == "tcp" || p.Protocol == "" }
	to := map[int]int{}
	for _, p := range u.Ports {
		if isTCP(p) && p.Dialled != 0 && !u.HostNetwork {
			to[p.Dialled] = p.Target
		}
	}
	for _, p := range u.Ports {
		if isTCP(p) {
			delete(to, p.Target)
		}
	}
	return to
}

// relayHead has one listener that nothing dials, since HAProxy ends if it has none.
const relayHead = `global
	maxconn 16384
	nbthread 1
	no strict-limits
defaults
	mode tcp
	option tcpka
	timeout connect 10s
	timeout client 24d
	timeout server 24d
frontend hold
	bind abns@consolas
`

// RelayConfig is the configuration of an HAProxy that carries out Relays in the unit's own network namespace.
func RelayConfig(u *work.Unit) string {
	var text strings.Builder
	text.WriteString(relayHead)
	to := Relays(u)
	for _, dialled := range slices.Sorted(maps.Keys(to)) {
		// To HAProxy, the server 0.0.0.0 is at the address that the client dialled.
		fmt.Fprintf(&text, "listen port%d\n\tbind :%[1]d\n\tserver target 0.0.0.0:%d\n", dialled, to[dialled])
	}
	return text.String()
}
