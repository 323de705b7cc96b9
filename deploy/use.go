package deploy

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"consolas/deploy/scale"
	"consolas/deploy/work"
)

// Loads samples the CPU time of the components that scale, on the machines that the last plan observed. The
// result holds what could be read even if there is an error.
func (d *Deployment) Loads(ctx context.Context) ([]scale.Service, error) {
	t := d.state.Target()
	if t == nil || d.seen == nil || len(t.Scales) == 0 {
		return nil, nil
	}
	byName, sizes, keeps := map[string]*scale.Service{}, map[string]int64{}, map[string]bool{}
	for _, rule := range t.Scales {
		byName[rule.Component] = &scale.Service{Scale: rule}
	}
	for i := range t.Units {
		if u := &t.Units[i]; byName[u.Component] != nil {
			byName[u.Component].Instances++
			sizes[u.Instance], keeps[u.Component] = u.Needs["cpu"], keeps[u.Component] || len(u.Volumes) > 0
		}
	}
	faults := []error{d.sample(ctx, sizes, func(c work.Copy, s scale.Sample) {
		if v := byName[c.Component]; v != nil {
			v.Samples = append(v.Samples, s)
		}
	})}
	var services []scale.Service
	for _, rule := range t.Scales {
		if v := byName[rule.Component]; keeps[v.Component] {
			faults = append(faults, fmt.Errorf("%q is not scaled: %s where its image declares a volume; mount a scratch folder there", v.Component, scale.KeepsData))
		} else if v.Instances > 0 {
			services = append(services, *v)
		}
	}
	return services, errors.Join(faults...)
}

// sample reads one running copy of each instance that has a size. Take is called by one goroutine at a time.
func (d *Deployment) sample(ctx context.Context, sizes map[string]int64, take func(work.Copy, scale.Sample)) error {
	ctx, cancel := context.WithTimeout(ctx, lookingTime)
	defer cancel()
	var mu sync.Mutex
	var all errgroup.Group
	all.SetLimit(lookingAtOnce)
	taken := map[string]bool{}
	for _, m := range d.seen.world.Machines {
		var copies []work.Copy
		for _, c := range m.Copies {
			if c.Runs() && sizes[c.Instance] > 0 && !taken[c.Instance] {
				taken[c.Instance], copies = true, append(copies, c)
			}
		}
		if len(copies) == 0 {
			continue
		}
		all.Go(func() error {
			uses, err := d.seen.platform.Use(ctx, m.ID, copies)
			mu.Lock()
			defer mu.Unlock()
			for _, c := range copies {
				if use, read := uses[c.ID]; read {
					take(c, scale.Sample{Use: use, Copy: c.ID, Size: sizes[c.Instance]})
				}
			}
			return err
		})
	}
	return all.Wait()
}
