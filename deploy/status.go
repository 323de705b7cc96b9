package deploy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"consolas/deploy/plan"
	"consolas/deploy/work"
)

// Status compares what runs with what was last applied. It needs no spec, secret or lock.
func (d *Deployment) Status(ctx context.Context) (*plan.Status, error) {
	t := d.state.Target()
	if t == nil {
		return nil, d.errNothing()
	}
	s, err := d.observe(ctx, t, plan.Consent{})
	if err != nil {
		return nil, err
	}
	if len(s.faults) == 0 {
		if _, err := s.judgeFirewalls(t); err != nil {
			return nil, err
		}
	}
	status := plan.Survey(&s.world, t, s.faults)
	status.Deployment, status.Serial, status.Unfinished = d.state.Deployment, d.state.Serial, d.state.Pending != nil
	if status.Outputs = d.Outputs(); d.state.Address.IsValid() {
		status.Address = d.state.Address.String()
	}
	return status, nil
}

// Logs writes the output of the instances that have one of the names, or whose components do; with no
// names, of all. Each copy gets the writer that to returns for it.
func (d *Deployment) Logs(ctx context.Context, names []string, tail int, follow bool, to func(c work.Copy, alone bool) io.WriteCloser) error {
	t := d.state.Target()
	if t == nil {
		return d.errNothing()
	}
	s, err := d.observe(ctx, t, plan.Consent{})
	if err != nil {
		return err
	}
	var copies []work.Copy
	found := map[string]bool{}
	for _, m := range s.world.Machines {
		for _, c := range m.Copies {
			if found[c.Instance], found[c.Component] = true, true; len(names) == 0 || slices.Contains(names, c.Instance) || slices.Contains(names, c.Component) {
				copies = append(copies, c)
			}
		}
	}
	var unseen error
	if len(s.faults) > 0 {
		unseen = d.check(s)
	}
	for _, name := range names {
		if !found[name] {
			return cmp.Or(unseen, fmt.Errorf("nothing called %q runs; these do: %q", name, slices.Sorted(maps.Keys(found))))
		}
	}
	var all errgroup.Group
	if !follow {
		all.SetLimit(1)
	}
	for _, c := range copies {
		all.Go(func() error {
			w := to(c, len(copies) == 1)
			return cmp.Or(s.platform.Logs(ctx, c, tail, follow, w), w.Close())
		})
	}
	if err := all.Wait(); err != nil && ctx.Err() == nil {
		return err
	}
	return unseen
}
