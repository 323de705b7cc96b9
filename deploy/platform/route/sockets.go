package route

import (
	"strings"
)

// hasClients reports whether /proc/net/tcp and tcp6 show an accepted connection from another address.
func hasClients(table string) bool {
	const established, listen = "01", "0A"
	listening, connected := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(table) {
		f := strings.Fields(line)
		if len(f) < 4 {
			continue
		}
		own, port, _ := strings.Cut(f[1], ":")
		listening[port] = listening[port] || f[3] == listen
		connected[port] = connected[port] || f[3] == established && !strings.HasPrefix(f[2], own)
		if listening[port] && connected[port] {
			return true
		}
	}
	return false
}
