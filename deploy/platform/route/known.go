package route

import (
	"context"
	"sync"
	"time"

	"consolas/deploy/host"
	"consolas/deploy/work"
)

// knownScript waits until each of the machine's overlays that has an address in its range knows where that is.
const knownScript = `for space in /var/run/docker/netns/1-*; do
	for address; do
		nsenter --net="$space" ip route get "$address" >/dev/null 2>&1 || continue
		until nsenter --net="$space" ip neigh show to "$address" | grep -q PERMANENT; do
			[ -e "$space" ] && [ $((tries += 1)) -le 150 ] || exit 0
			sleep 0.2
		done
	done
done`

// awaitKnown waits until the members have heard of the copies on other machines. Gossip can take seconds to
// tell of one on a machine that has just joined, and calls to it fail until then. The wait is bounded, and a
// member that cannot tell does not hold the change up.
func (r *Router) awaitKnown(ctx context.Context, names map[string][]work.Copy) {
	const enough = 40 * time.Second
	ctx, cancel := context.WithTimeout(ctx, enough)
	defer cancel()
	var all sync.WaitGroup
	for _, m := range r.setup.Members() {
		var addresses []string
		for _, copies := range names {
			for _, c := range copies {
				if _, asked := r.heard.LoadOrStore([3]string{m.ID, c.ID, c.Address}, true); !asked && c.Machine != m.ID && c.Address != "" {
					addresses = append(addresses, c.Address)
				}
			}
		}
		if len(addresses) > 0 && m.ID != work.Local {
			all.Go(func() { _ = m.Host.Run(ctx, host.Command{Script: "tries=0\n" + knownScript, Args: addresses}) })
		}
	}
	all.Wait()
}
