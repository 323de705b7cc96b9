package s3

// The lock is an object beside the state, and is only ever replaced on condition of its ETag. Its holder
// rewrites it several times in a lease. Whoever finds it held watches it: if it changes, the holder
// lives, and if it stays the same for a whole lease, it is taken over. Each side only measures time
// that passes on one clock, so clocks need not agree. A holder that cannot renew gives up before the
// lease is over.
//
// The state does not rest on time at all. Each write first renews the lock, and then replaces the state
// on condition of the ETag that it last knew, so a holder that slept overwrites nobody's work.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"consolas/deploy/state"
)

const beatsInLease = 12

// record is the lock's content. Token and Beat make each version, and so its ETag, unique.
type record struct {
	Holder *state.Holder `json:"holder"` // nil once it is given up
	Token  string        `json:"token"`
	Beat   int           `json:"beat"`
}

type lock struct {
	store  *store
	holder state.Holder
	token  string

	life   context.Context // ends when the lock is lost or given up
	stop   context.CancelFunc
	lost   chan struct{}
	lose   func()
	expiry *time.Timer

	renewing sync.Mutex
	beat     int
	lockTag  string

	writing  sync.Mutex
	stateTag string
}

func (s *store) Lock(ctx context.Context, doing string) (state.Lock, error) {
	etag, err := s.awaitFree(ctx)
	if err != nil {
		return nil, err
	}
	l := &lock{store: s, holder: state.Self(doing), token: rand.Text(), lockTag: etag, lost: make(chan struct{})}
	if err := l.mark(ctx, &l.holder); errors.Is(err, errChanged) {
		winner, _ := s.get(ctx, s.lockKey())
		return nil, s.locked(winner)
	} else if err != nil {
		return nil, err
	}
	l.life, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.lose = sync.OnceFunc(func() {
		l.stop()
		close(l.lost)
	})
	l.expiry = time.AfterFunc(l.tenure(), l.lose)
	go l.keep()
	if err := l.begin(ctx); err != nil {
		_ = l.Unlock() // If that fails too, the lease runs out.
		return nil, err
	}
	return l, nil
}

// awaitFree gives the ETag of a lock that may be taken.
func (s *store) awaitFree(ctx context.Context) (string, error) {
	first, err := s.get(ctx, s.lockKey())
	if err != nil {
		return "", err
	}
	// The age spares the wait after a death long ago. It is in whole seconds, so it must be ample.
	if first.age > 2*s.lease+time.Second {
		return first.etag, nil
	}
	for now, since := first, time.Now(); ; {
		switch {
		case holder(now) == nil:
			return now.etag, nil
		case now.etag != first.etag:
			return "", s.locked(now)
		case time.Since(since) > s.lease:
			return now.etag, nil
		}
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("%w (%w)", s.locked(now), context.Cause(ctx))
		case <-time.After(s.lease / beatsInLease / 4):
		}
		if now, err = s.get(ctx, s.lockKey()); err != nil {
			return "", err
		}
	}
}

func holder(o object) *state.Holder {
	var r record
	if o.etag != "" && json.Unmarshal(o.body, &r) != nil {
		return &state.Holder{}
	}
	return r.Holder
}

func (s *store) locked(o object) error {
	err := &state.LockedError{Store: s.String()}
	if h := holder(o); h != nil {
		err.Holder = *h
	}
	return err
}

// begin makes sure that the service refuses writes whose conditions fail, and notes the state's ETag.
func (l *lock) begin(ctx context.Context) error {
	for _, wrong := range []string{"", `"00000000000000000000000000000000"`} {
		_, err := l.store.put(ctx, l.store.lockKey(), wrong, l.token, []byte("{}"))
		if err == nil {
			return l.store.unconditional()
		}
		if !errors.Is(err, errChanged) {
			return err
		}
	}
	current, err := l.store.get(ctx, l.store.stateKey())
	l.stateTag = current.etag
	return err
}

// mark writes the next version of the lock.
func (l *lock) mark(ctx context.Context, h *state.Holder) error {
	l.beat++
	body, err := json.Marshal(record{Holder: h, Token: l.token, Beat: l.beat})
	if err != nil {
		return err
	}
	etag, err := l.store.swap(ctx, l.store.lockKey(), l.lockTag, l.token, body)
	if err == nil {
		l.lockTag = etag
	}
	return err
}

// tenure is how long a holder trusts a renewal. The rest of the lease is its time to stop.
func (l *lock) tenure() time.Duration { return l.store.lease * 5 / 6 }

func (l *lock) keep() {
	for {
		select {
		case <-l.life.Done():
			return
		case <-time.After(l.store.lease / beatsInLease):
			_ = l.renew(l.life) // If it goes on failing, the lock expires.
		}
	}
}

func (l *lock) renew(ctx context.Context) error {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	if l.life.Err() != nil {
		return state.ErrLost
	}
	// A request that hangs must leave time for another.
	ctx, cancel := context.WithTimeout(ctx, l.tenure()/3)
	defer cancel()
	sent := time.Now()
	err := l.mark(ctx, &l.holder)
	if errors.Is(err, errChanged) {
		l.lose()
		return state.ErrLost
	}
	if err == nil {
		l.expiry.Reset(l.tenure() - time.Since(sent))
	}
	return err
}

func (l *lock) Write(ctx context.Context, data []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	// An outage that the lock outlasts should not fail the write.
	for err := l.renew(ctx); err != nil; err = l.renew(ctx) {
		select {
		case <-l.life.Done():
			return fmt.Errorf("%s: %w", l.store, state.ErrLost)
		case <-ctx.Done():
			return err
		case <-time.After(l.store.lease / beatsInLease):
		}
	}
	etag, err := l.store.swap(ctx, l.store.stateKey(), l.stateTag, l.token, data)
	if errors.Is(err, errChanged) {
		l.lose()
		return fmt.Errorf("%s: %w: %w", l.store, state.ErrLost, err)
	}
	if err == nil {
		l.stateTag = etag
	}
	return err
}

func (l *lock) Lost() <-chan struct{} { return l.lost }

// Unlock marks the lock as free. Few services can delete an object on a condition.
func (l *lock) Unlock() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.stop()
	l.renewing.Lock()
	defer l.renewing.Unlock()
	l.expiry.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), l.tenure()/2)
	defer cancel()
	if err := l.mark(ctx, nil); !errors.Is(err, errChanged) {
		return err
	}
	return nil
}
