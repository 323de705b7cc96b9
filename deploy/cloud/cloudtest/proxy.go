package cloudtest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// Fault is a way in which a cloud misbehaves. A service gives it the cloud's own shape, and may have more.
type Fault string

// The faults that every service has.
const (
	Throttle   Fault = "throttle"    // a call is refused for its rate
	Outage     Fault = "outage"      // a call gets no answer; the Proxy does this itself
	NotFound   Fault = "not found"   // a thing that is made is unknown to the next call about it, if the cloud can be so
	ShortPages Fault = "short pages" // a list comes one item a page, with empty pages if the cloud has them
	NoCapacity Fault = "no capacity" // a purchase fails, since the offer is sold out
	NoQuota    Fault = "no quota"    // a purchase is refused
	Broken     Fault = "broken"      // a machine is bought, and then fails instead of running
)

// Always injects a fault until Heal.
const Always = -1

// Call is one request to a cloud's API.
type Call struct {
	Name    string // such as "RunInstances" or "POST /servers"
	Mutates bool
	Digest  [sha256.Size]byte // the same for a request that is repeated
	Done    bool              // the cloud has acted, and the caller has not heard yet
}

// Hook is called before each call and after it, on the call's goroutine. If it says cut, the connection is
// closed: before, the cloud never sees the call; after, the reply is lost.
type Hook func(c Call) (cut bool)

// Proxy is the part of a service's proxy that is the same for every cloud. Its zero value is ready.
type Proxy struct {
	mu     sync.Mutex
	faults map[Fault]int
	taken  map[Fault]int
	hook   Hook
	calls  []Call
}

// Inject has a fault happen at its next so many chances, or Always.
func (p *Proxy) Inject(f Fault, times int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults == nil {
		p.faults, p.taken = map[Fault]int{}, map[Fault]int{}
	}
	p.faults[f] = times
}

// Take is how a service asks, at each chance for a fault, whether it is to happen.
func (p *Proxy) Take(f Fault) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults[f] == 0 {
		return false
	}
	p.faults[f] = max(p.faults[f]-1, Always)
	p.taken[f]++
	return true
}

// Taken is how often a fault has happened since Heal.
func (p *Proxy) Taken(f Fault) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taken[f]
}

// SetHook replaces the hook; nil is none.
func (p *Proxy) SetHook(h Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = h
}

// Heal ends all faults, and the hook.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults, p.taken, p.hook = nil, nil, nil
}

// Calls lists all calls so far, in the order in which they came.
func (p *Proxy) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// Serve logs a request, and has it answered between the two calls of the hook. The answer runs to its end
// even if the caller dies, as in a real cloud.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, name string, mutates bool, answer http.HandlerFunc) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r = r.WithContext(context.WithoutCancel(r.Context()))
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := Call{Name: name, Mutates: mutates, Digest: sha256.Sum256(fmt.Appendf(nil, "%s %s %s", r.Method, r.URL, body))}
	p.mu.Lock()
	p.calls = append(p.calls, call)
	hook := p.hook
	p.mu.Unlock()

	if p.Take(Outage) || hook != nil && hook(call) {
		panic(http.ErrAbortHandler)
	}
	reply := httptest.NewRecorder()
	answer(reply, r)
	if call.Done = true; hook != nil && hook(call) {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // the caller may be gone
}
