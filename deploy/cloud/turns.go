package cloud

import (
	"context"
	"fmt"
	"sync"
)

// Turns lets one goroutine at a time work on a thing. Its zero value is ready.
type Turns struct{ byThing sync.Map }

// Take waits for the turn, and returns what ends it.
func (t *Turns) Take(ctx context.Context, thing string) (func(), error) {
	stored, _ := t.byThing.LoadOrStore(thing, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for other work on %s: %w", thing, context.Cause(ctx))
	}
}

// Memo keeps what was looked up, so that many machines cost one look-up. Its zero value is ready.
type Memo[T any] struct {
	turns  Turns
	values sync.Map
}

// Get gives what is kept under the key, or else finds it. A failure is not kept.
func (m *Memo[T]) Get(ctx context.Context, key string, find func() (T, error)) (value T, err error) {
	done, err := m.turns.Take(ctx, key)
	if err != nil {
		return value, err
	}
	defer done()
	if known, ok := m.values.Load(key); ok {
		return known.(T), nil
	}
	if value, err = find(); err == nil {
		m.values.Store(key, value)
	}
	return value, err
}

// Forget has the next Get look again.
func (m *Memo[T]) Forget(key string) { m.values.Delete(key) }

// Clear forgets all.
func (m *Memo[T]) Clear() { m.values.Clear() }
