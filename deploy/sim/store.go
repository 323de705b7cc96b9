package sim

import (
	"context"

	"consolas/deploy/state"
)

// Forget deletes the state. A job whose end no machine has on record may then run again.
func (w *World) Forget() {
	w.State = nil
	for job := range w.ran {
		w.again[job] = true
	}
}

// store is also its own lock.
type store struct{ *Process }

func (s store) String() string { return "the simulated store" }

func (s store) Read(ctx context.Context) (data []byte, err error) {
	err = s.call(ctx, "Read", "", func() error {
		data = s.w.State
		return nil
	})
	return data, err
}

func (s store) Lock(ctx context.Context, _ string) (state.Lock, error) {
	return s, s.call(ctx, "Lock", "", func() error {
		if holder := s.w.holder; holder != nil && !holder.dead {
			return &state.LockedError{Store: s.String()}
		}
		s.w.holder = s.Process
		return nil
	})
}

func (s store) Write(ctx context.Context, data []byte) error {
	return s.call(ctx, "Write", "", func() error {
		if s.w.holder != s.Process {
			return state.ErrLost
		}
		s.w.State = data
		return nil
	})
}

func (s store) Lost() <-chan struct{} { return nil }

func (s store) Unlock() error {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	if s.w.holder == s.Process {
		s.w.holder = nil
	}
	return nil
}
