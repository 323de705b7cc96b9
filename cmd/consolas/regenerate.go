package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"consolas/deploy"
	"consolas/deploy/plan"
	"consolas/deploy/work"
)

type regenerateFlags struct {
	stateFlags
	consent  consentFlags
	moveData []string
	every    time.Duration
}

func regenerateCommand() *cobra.Command {
	var f regenerateFlags
	cmd := &cobra.Command{
		Use:   "regenerate [SPEC...]",
		Short: "Replace the rented machines, one at a time in random order",
		Long: `Replace each rented machine with a new one of its kind, so that whatever an intruder has
left on it goes. A machine with data is left alone unless --move-data names each instance
that keeps some there.`,
		Example: "  consolas regenerate\n  consolas regenerate --every 6h --yes",
		RunE:    action(f.run),
	}
	f.addTo(cmd)
	f.consent.addTo(cmd)
	cmd.Flags().StringArrayVar(&f.moveData, "move-data", nil, "let the instance `NAME` move, though it keeps data (repeatable)")
	cmd.Flags().DurationVar(&f.every, "every", 0, "begin again this `DURATION` after each round, until interrupted")
	return cmd
}

func (f *regenerateFlags) run(cmd *cobra.Command, specs []string) error {
	ctx, release := interruptible(cmd)
	defer release()
	s, err := f.site.find(cmd, &f.spec, specs)
	if err != nil {
		return err
	}
	for _, name := range f.moveData {
		if !slices.Contains(s.Keepers(), name) {
			return fmt.Errorf("--move-data: no instance %q keeps data; these do: %q", name, s.Keepers())
		}
	}
	r, err := s.applied()
	if err != nil {
		return err
	}
	ids := f.choose(s, r.Target, true)
	if len(ids) == 0 {
		return errors.New("the deployment has no rented machine that may be replaced")
	}
	fmt.Fprintf(cmd.OutOrStdout(), "These machines are replaced one at a time, with one more rented meanwhile: %q\n", ids)
	if !f.consent.yes {
		if err := f.consent.ask(ctx, cmd, "Go ahead?", "--yes"); err != nil {
			return err
		}
	}
	if f.consent.yes = true; f.every == 0 {
		return errors.Join(f.round(ctx, s), s.Close())
	}
	return s.repeat(ctx, f.every, func() error { return f.round(ctx, s) })
}

// choose lists the machines that may be replaced.
func (f *regenerateFlags) choose(s *site, t *work.Target, explain bool) (ids []string) {
	held := map[string]string{}
	for i := range t.Units {
		if u := &t.Units[i]; len(u.Volumes) > 0 && !slices.Contains(f.moveData, u.Instance) {
			held[u.Machine] = u.Instance
		}
	}
	for _, m := range t.Machines {
		switch keeper, keeps := held[m.ID]; {
		case m.District() == "":
		case !keeps:
			ids = append(ids, m.ID)
		case explain:
			notef(s.cmd, "%q is left alone: %q keeps data there.", m.ID, keeper)
		}
	}
	return ids
}

func (f *regenerateFlags) round(ctx context.Context, s *site) error {
	if err := s.lock(ctx, "regenerate"); err != nil {
		return err
	}
	r, err := s.applied()
	if err != nil {
		return err
	}
	ids := f.choose(s, r.Target, false)
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	// A replacement that was cut short ends first, so that there is never more than one extra machine.
	if s.State().Pending != nil {
		ids = slices.Insert(ids, 0, "")
	}
	for _, id := range ids {
		r := deploy.Request{Target: s.State().Target(), Renew: []string{id}, Consent: plan.Consent{MoveData: f.moveData}}
		p, err := s.Plan(ctx, r)
		if err == nil {
			err = f.consent.agree(ctx, s.cmd, p)
		}
		if err == nil {
			err = s.run(ctx, p, deploy.Origin{Unattended: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
