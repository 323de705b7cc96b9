package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/moby/moby/api/types/container"

	"consolas/deploy/platform/gate"
	"consolas/deploy/platform/wait"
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
		if err := wait.Each(sights, func(s *sight) error { return f.look(ctx, s) }); err != nil {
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
func (s *sight) ask(sh *gate.Shell) error {
	served, agree, err := sh.Ask()
	if err != nil {
		return err
	}
	if s.served = &served; !agree {
		s.fault = "a proxy does not run as its configuration says"
	}
	return nil
}

func (f *front) observeDomains(ctx context.Context, n *work.Node) error {
	want, err := f.caddyConfig(n.Gates)
	if err != nil {
		return err
	}
	return f.folder(tlsRole).ObserveDomains(ctx, slices.ContainsFunc(f.withRole(tlsRole), runs), want, n)
}
