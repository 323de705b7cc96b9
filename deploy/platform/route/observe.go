package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/moby/moby/api/types/container"

	"consolas/deploy/proxy"
	"consolas/deploy/work"
)

// sight is what one proxy's container is seen to do.
type sight struct {
	container.Summary
	served *work.Served // of an HAProxy that answers
	fault  string
}

func (r *Router) observeGates(ctx context.Context, machine string, n *work.Node) error {
	return r.withFront(ctx, machine, func(f *front) error {
		r.mu.Lock()
		clear(f.settled)
		f.bare = len(f.found) == 0
		r.mu.Unlock()

		var sights []*sight
		for _, c := range f.found {
			sights = append(sights, &sight{Summary: c})
		}
		slices.SortFunc(sights, func(a, b *sight) int { return cmp.Compare(a.Labels[roleLabel], b.Labels[roleLabel]) })
		if err := each(sights, func(s *sight) error { return f.look(ctx, s) }); err != nil {
			return err
		}
		n.Gates, n.GateFault = nil, ""
		for _, s := range sights {
			n.GateFault = cmp.Or(n.GateFault, s.fault)
			if s.served != nil && !slices.ContainsFunc(n.Gates, func(g work.Served) bool { return g.Gate.Name == s.served.Gate.Name }) {
				n.Gates = append(n.Gates, *s.served)
			}
		}
		return f.observeDomains(ctx, n)
	})
}

func (f *front) look(ctx context.Context, s *sight) error {
	role, image := s.Labels[roleLabel], f.setup.Deploy.ProxyImage
	if role == tlsRole {
		image = f.setup.Deploy.TLSImage
	}
	if !runs(s.Summary) {
		s.fault = "a proxy is not running"
		return nil
	}
	if role != tlsRole && f.inShell(ctx, s.ID, s.ask) != nil {
		s.fault = "a proxy does not answer"
	}
	if s.Labels[imageLabel] != image {
		s.fault = "a proxy's image is not " + image
	}
	return context.Cause(ctx)
}

// ask takes the gate from HAProxy's file, and its copies from the process.
func (s *sight) ask(sh *shell) error {
	line, err := sh.run("head -n 1 " + configFolder + "/" + haproxyFile)
	if err != nil {
		return err
	}
	h, err := proxy.ReadHAProxy(line)
	if err != nil {
		return err
	}
	state, err := sh.state()
	if err != nil {
		return err
	}
	if state.Settings != h.Settings() || !slices.EqualFunc(state.Slots, h.Slots, func(s proxy.Slot, b proxy.Backend) bool {
		return s.Backend == b && !s.Trial
	}) {
		s.fault = "a proxy does not run as its configuration says"
	}
	h.Slots = state.Serving()
	s.served = new(h.Served())
	return nil
}

// observeDomains takes out the gates of domains if no Caddy stands before them, and checks its configuration.
func (f *front) observeDomains(ctx context.Context, n *work.Node) error {
	isDomain := func(s work.Served) bool { return s.Gate.Domain != "" }
	if !slices.ContainsFunc(f.withRole(tlsRole), runs) {
		if slices.ContainsFunc(n.Gates, isDomain) {
			n.Gates, n.GateFault = slices.DeleteFunc(n.Gates, isDomain), "the proxy for HTTPS is not running"
		}
		return nil
	}
	want, err := f.caddyConfig(n.Gates)
	if err != nil {
		return err
	}
	now, err := f.caddyFiles(ctx)
	if err == nil && now != want {
		n.GateFault = cmp.Or(n.GateFault, "the domains or the settings of HTTPS have changed")
	}
	return err
}
