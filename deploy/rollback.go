package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"consolas/deploy/plan"
	"consolas/deploy/work"
)

// rollBack starts again the old copies of the instances that a failure has left with none.
func (r *run) rollBack(ctx context.Context) error {
	r.routes.alter(func() {
		for _, c := range r.routes.copies {
			c.retired = false
		}
	})
	going := map[string]bool{}
	for _, s := range r.plan.Steps {
		going[s.Copy] = going[s.Copy] || s.Do == plan.Stop || s.Do == plan.Remove
	}
	var failures []error
	for _, c := range r.routes.all() {
		if !going[c.ID] || c.Phase != work.Stopped || c.Job || r.units[c.Instance] == nil || !r.shows(c.Machine) {
			continue
		}
		others := r.routes.all()
		if slices.ContainsFunc(others, func(other work.Copy) bool { return other.Instance == c.Instance && other.Runs() }) {
			continue
		}
		if err := r.revive(ctx, c, others); err != nil {
			failures = append(failures, fmt.Errorf("%q is down: cannot start its old copy again: %w", c.Instance, err))
		} else {
			r.notef("The old copy of %q serves again.", c.Instance)
		}
	}
	return errors.Join(failures...)
}

func (r *run) revive(ctx context.Context, c work.Copy, others []work.Copy) error {
	if !plan.Fits(r.machines[c.Machine], c, others) {
		return fmt.Errorf("others have taken its room on %q", c.Machine)
	}
	for _, v := range c.Volumes {
		home, known := r.home(v.Name)
		if !known || home.Machine == c.Machine && !r.loose[v.Name] {
			continue
		}
		if slices.ContainsFunc(others, func(other work.Copy) bool {
			return other.Runs() && slices.ContainsFunc(other.Volumes, func(used work.Volume) bool { return used.Name == v.Name })
		}) {
			return fmt.Errorf("another instance uses its data on %q", home.Machine)
		}
		// The successor may have written before it failed, so the data comes back the way that it went.
		back := plan.Step{Instance: c.Instance, Volume: v, Machine: c.Machine, District: home.District, Disk: home.Disk}
		move := r.moveDisk
		if i := slices.IndexFunc(home.Stale, func(p plan.Place) bool { return p.Machine == c.Machine }); i >= 0 {
			back.District, back.Disk, move = home.Stale[i].District, home.Stale[i].Disk, r.copyData
		} else if home.Disk == "" {
			return fmt.Errorf("its data is on %q", home.Machine)
		}
		if err := move(ctx, &back); err != nil {
			return err
		}
	}
	made, err := r.platform.Start(ctx, c, nil)
	if err == nil {
		r.routes.alter(func() { r.routes.copies[c.ID].Copy = made })
	}
	return err
}
