package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"consolas/solver"
	"consolas/tui/report"
)

const eraseLine = "\r\x1b[K"

// startLine keeps one line of a terminal up to date. Quick work ends before the line appears.
func startLine(w io.Writer, text func() string) (stop func()) {
	var drawing sync.WaitGroup
	done := make(chan struct{})
	drawing.Go(func() {
		tick := time.Tick(200 * time.Millisecond)
		for {
			select {
			case <-tick:
				fmt.Fprintf(w, "%s%.1f s  %s  (Ctrl-C stops)", eraseLine, time.Since(started).Seconds(), text())
			case <-done:
				fmt.Fprint(w, eraseLine)
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

// startProgress shows the latest state of a search on such a line.
func startProgress(w io.Writer) (update func(solver.Progress), stop func()) {
	var latest atomic.Pointer[solver.Progress]
	latest.Store(&solver.Progress{})
	return func(now solver.Progress) { latest.Store(&now) }, startLine(w, func() string { return describe(latest.Load()) })
}

func describe(p *solver.Progress) string {
	if !p.Answered {
		return fmt.Sprintf("no answer yet  bound %v", p.Bound)
	}
	return fmt.Sprintf("best %v  bound %v  gap %s", p.Cost, p.Bound, report.Gap(p.Cost, p.Bound))
}
