package route

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"consolas/deploy/host"
	"consolas/deploy/proxy"
	"consolas/deploy/work"
)

// Serve implements platform.Router. A copy that is new to an open gate gets clients only once it passes the gate's
// check. If it does not within Deploy.Patience, that is an error, and with unchanged settings the gate stays as it was.
func (r *Router) Serve(ctx context.Context, machine string, gates []work.Served) error {
	known := r.member(machine)
	r.mu.Lock()
	known.wish = gates
	r.mu.Unlock()
	ctx, cancel := r.patiently(ctx)
	defer cancel()
	return on(machine, "serve", r.withFront(ctx, machine, func(f *front) error {
		r.mu.Lock()
		gates := known.wish
		r.mu.Unlock()
		return f.serve(ctx, gates)
	}))
}

func (f *front) serve(ctx context.Context, gates []work.Served) error {
	roles, ports := map[string]bool{}, map[int]bool{}
	for _, s := range gates {
		roles[s.Gate.Name] = true
		if s.Gate.Domain == "" {
			ports[s.Gate.Port] = true
		} else {
			roles[tlsRole] = true
		}
	}
	tls, err := f.caddyConfig(gates)
	if err != nil {
		return err
	}
	for port := range tlsPorts() {
		if roles[tlsRole] && ports[port] {
			return fmt.Errorf("port %d is needed for the domains, and cannot be a gate of its own too", port)
		}
		ports[port] = ports[port] || roles[tlsRole]
	}

	// Caddy goes before the proxies behind it, and whatever holds a port that is needed goes before all.
	var first, last []container.Summary
	for _, c := range f.found {
		switch role := c.Labels[roleLabel]; {
		case roles[role]:
		case slices.ContainsFunc(c.Ports, func(p container.PortSummary) bool { return ports[int(p.PublicPort)] }):
			first = append(first, c)
		default:
			last = append(last, c)
		}
	}
	if err := f.dismiss(ctx, first); err != nil {
		return err
	}
	if err := each(gates, func(s work.Served) error { return about(s.Gate, f.serveGate(ctx, s)) }); err != nil {
		return err
	}
	if roles[tlsRole] {
		if err := f.serveDomains(ctx, tls); err != nil {
			return fmt.Errorf("HTTPS: %w", err)
		}
	}
	if err := f.dismiss(ctx, last); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bare = len(gates) == 0
	return nil
}

// about says which gate an error is of.
func about(g work.Gate, err error) error {
	switch {
	case err == nil:
		return nil
	case g.Domain != "":
		return fmt.Errorf("%s at %s: %w", g.Of, g.Domain, err)
	}
	return fmt.Errorf("%s at port %d: %w", g.Of, g.Port, err)
}

// dismiss retires proxies whose role has ended, Caddy first, and deletes their configurations.
func (f *front) dismiss(ctx context.Context, going []container.Summary) error {
	for _, tls := range []bool{true, false} {
		err := each(going, func(c container.Summary) error {
			role := c.Labels[roleLabel]
			if tls != (role == tlsRole) {
				return nil
			}
			if err := f.retire(ctx, c); err != nil {
				return err
			}
			_, err := host.Output(ctx, f.host, `rm -rf "$1"`, f.proxyFolder(f.machine, role))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lull is how long a closing gate must have had no request before its idle connections are cut.
const lull = time.Second

// retire drains a proxy and removes it.
func (f *front) retire(ctx context.Context, c container.Summary) error {
	stopping, stopped := context.WithCancel(ctx)
	defer stopped()
	stop := func() {
		defer stopped()
		_ = f.stop(stopping, c.ID, f.setup.Deploy.Drain) // its removal follows anyway
	}
	// HAProxy would wait for idle clients too. The watch ends with an error when it has ended by itself.
	watch := func(sh *shell) error {
		if _, err := sh.tell(proxy.Last); err != nil {
			return err
		}
		go stop()
		busy := time.Now()
		_, err := poll(stopping, f.setup.Deploy.Drain, func() (bool, error) {
			peers, err := sh.peers()
			if len(peers) > 0 {
				busy = time.Now()
			}
			return time.Since(busy) >= lull, err
		})
		return err
	}
	if runs(c) && (c.Labels[roleLabel] == tlsRole || f.inShell(stopping, c.ID, watch) != nil) {
		stop()
	}
	return f.remove(ctx, c.ID)
}

// once calls change unless the container is known to serve this already. An empty id stands for one yet to be made.
func (f *front) once(id, serves string, change func() (string, error)) error {
	f.mu.Lock()
	done := id != "" && f.settled[id] == serves
	if !done {
		delete(f.settled, id)
	}
	f.mu.Unlock()
	if done {
		return nil
	}
	id, err := change()
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settled[id] = serves
	return nil
}

func (f *front) retireAll(ctx context.Context, old []container.Summary) error {
	return each(old, func(c container.Summary) error { return f.retire(ctx, c) })
}

func (r *Router) clearGates(ctx context.Context, machine string) error {
	return r.withFront(ctx, machine, func(f *front) error {
		if err := each(f.found, func(c container.Summary) error { return f.remove(ctx, c.ID) }); err != nil {
			return err
		}
		volumes, err := f.docker.VolumeList(ctx, client.VolumeListOptions{Filters: r.engines.Filter(certificatesKind)})
		for _, v := range volumes.Items {
			if _, err := f.docker.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{}); unlessGone(err) != nil {
				return err
			}
		}
		return err
	})
}
