package deploy

import "sync"

// batch runs one job for many callers. Each gets the result of a run that began after it asked, and
// those that ask during a run share the next.
type batch struct {
	mu   sync.Mutex
	next *batchRun // that has not begun, or nil
	last *batchRun // that was asked for, or nil
}

type batchRun struct {
	done chan struct{}
	err  error
}

func (b *batch) do(job func() error) error {
	b.mu.Lock()
	run, leads := b.next, b.next == nil
	if leads {
		run = &batchRun{done: make(chan struct{})}
		b.next = run
	}
	before := b.last
	if leads {
		b.last = run
	}
	b.mu.Unlock()
	if !leads {
		<-run.done
		return run.err
	}
	if before != nil {
		<-before.done
	}
	b.mu.Lock()
	b.next = nil
	b.mu.Unlock()
	defer close(run.done)
	run.err = job()
	return run.err
}
