package host

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// maxSessions stays under sshd's default of 10, since it frees a session a little after its end.
const maxSessions = 8

// pool spreads sessions over connections. A call that finds them all full takes the first session to
// come free, while one more connection is being made. So commands that run for long never hold up the
// rest, and no more than one login is under way, far from sshd's MaxStartups.
type pool struct {
	connect func(context.Context) (*connection, error)
	life    context.Context
	stop    context.CancelCauseFunc // with the error of all later calls

	mu          sync.Mutex
	connections []*connection
	attempt     *attempt      // the login under way
	changed     chan struct{} // closed and replaced when waiting calls should look again
}

type attempt struct{ err error }

func newPool(connect func(context.Context) (*connection, error)) *pool {
	p := &pool{connect: connect, changed: make(chan struct{})}
	p.life, p.stop = context.WithCancelCause(context.Background())
	return p
}

// take gives a connection. If it is for a session, the caller must free it.
func (p *pool) take(ctx context.Context, session bool) (*connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var awaited *attempt
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if p.life.Err() != nil {
			return nil, context.Cause(p.life)
		}
		p.connections = slices.DeleteFunc(p.connections, func(c *connection) bool { return closed(c.ended) || c.silent.Load() })
		for _, c := range p.connections {
			if !session {
				return c, nil
			}
			if c.sessions < c.room {
				c.sessions++
				return c, nil
			}
		}
		if awaited != nil && awaited.err != nil && len(p.connections) == 0 {
			return nil, awaited.err
		}
		if p.attempt == nil {
			p.attempt = &attempt{}
			go p.grow(p.attempt, len(p.connections) > 0)
		}
		awaited = p.attempt
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-p.life.Done():
		}
		p.mu.Lock()
	}
}

func (p *pool) grow(a *attempt, extra bool) {
	c, err := p.connect(p.life)
	if _, wrongKey := errors.AsType[*KeyError](err); wrongKey {
		p.stop(err)
	} else if err != nil && extra {
		// A firewall may limit logins. Calls go on sharing the connections that there are.
		time.Sleep(2 * time.Second)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.life.Err() != nil {
		c.client.Close()
	} else if err == nil {
		p.connections = append(p.connections, c)
	}
	a.err, p.attempt = err, nil
	p.wake()
}

func (p *pool) wake() {
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) free(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.sessions--
	p.wake()
}

// full notes that the machine refused a session: it allows fewer than we thought.
func (p *pool) full(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.room = max(1, min(c.room, c.sessions-1))
}

func (p *pool) close() {
	p.stop(net.ErrClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		c.client.Close()
	}
	p.connections = nil
}
