package tui

import (
	"io"

	tea "charm.land/bubbletea/v2"
)

// applied says how an apply ended.
type applied struct{ err error }

// handOver gives the terminal to an apply, which shows its plan and asks for itself.
type handOver struct {
	run func(io.Reader, io.Writer) error
	in  io.Reader
	out io.Writer
}

func (h *handOver) Run() error            { return h.run(h.in, h.out) }
func (h *handOver) SetStdin(r io.Reader)  { h.in = r }
func (h *handOver) SetStdout(w io.Writer) { h.out = w }
func (h *handOver) SetStderr(io.Writer)   {}

func (a *App) apply() tea.Cmd {
	return a.whenIdle(func() tea.Cmd {
		c := a.rounds.config()
		if c == nil || a.backend.Apply == nil {
			return a.tell(plain, "There is no answer to apply.")
		}
		// What the operator allowed in the rounds that led here is allowed in the deployment too.
		var allowed Request
		for _, r := range a.rounds.all[1 : a.rounds.at+1] {
			if !r.applied {
				allowed.MoveData = append(allowed.MoveData, r.answer.problem.MoveData...)
				allowed.DeleteData = append(allowed.DeleteData, r.answer.problem.DeleteData...)
			}
		}
		run := func(in io.Reader, out io.Writer) error { return a.backend.Apply(a.ctx, c, allowed, in, out) }
		return tea.Exec(&handOver{run: run}, func(err error) tea.Msg { return applied{err} })
	})
}

func (a *App) afterApply(err error) tea.Cmd {
	if err != nil {
		return a.tell(bad, "Not applied: %v", err)
	}
	for _, r := range a.rounds.all[:a.rounds.at+1] {
		r.applied = true
	}
	a.saved, a.unsaved = a.rounds.config(), false
	return a.tell(good, "Applied.")
}
