package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"consolas/lang"
	"consolas/lang/diag"
	"consolas/model"
	"consolas/tui"
)

// startFromState makes the deployment's configuration the previous one, unless --from gives another.
func (l *loop) startFromState(module *lang.Module, round *lang.Round) diag.List {
	if round.Previous == nil {
		round.Previous = module.Running
	}
	if round.Previous != nil || slices.Contains(l.files.specs, "-") {
		return nil
	}
	s, err := l.flags.site.beside(l.search.cmd, l.files.specs, module)
	if err != nil {
		return failure(err)
	}
	if round.Previous = s.Previous(""); round.Previous != nil {
		l.site = s
	}
	return nil
}

// apply deploys an answer as `consolas apply --config` would, on the terminal that the screen has given up.
func (l *loop) apply(ctx context.Context, answer *model.Config, allowed tui.Request, in io.Reader, out io.Writer) error {
	cmd := &cobra.Command{}
	cmd.SetContext(ctx)
	cmd.SetIn(in)
	cmd.SetOut(out)
	cmd.SetErr(out)
	flags, consent := &changeFlags{site: l.flags.site, extra: -1, config: "the answer", given: answer}, &consentFlags{}
	flags.problem = problemFlags{specFlags: l.flags.problem.specFlags, maxMoves: model.Unlimited, moveData: allowed.MoveData, deleteData: allowed.DeleteData}
	c, err := flags.open(ctx, cmd, l.files.specs, "apply")
	if err == nil {
		serial := c.State().Serial
		if err = errors.Join(c.apply(ctx, consent), c.close()); err == nil || c.State().Serial != serial {
			answer.Basis = c.Basis() // Later rounds start from it, and the state has it now.
		}
	}
	if code := exit(0); errors.As(err, &code) {
		err = errors.New("the spec or the answer was refused")
	} else if err != nil {
		_ = show(cmd, failures(err))
	}
	cmd.Print("\nPress Enter to go back. ")
	consent.line(ctx, cmd)
	return err
}
