package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"consolas/deploy/platform"
	"consolas/deploy/platform/docker"
	"consolas/model"
)

const (
	// swarmTime bounds a wait for Swarm, whose elections and heartbeats take up to half a minute.
	swarmTime = 2 * time.Minute
	// changeTime bounds one try to change a node.
	changeTime = 10 * time.Second
	// atOnce is how many machines are called at the same time.
	atOnce = 64
)

// cluster is one deployment's part in a swarm.
type cluster struct {
	setup   platform.Setup
	id      string // the deployment's
	engines *docker.Engines
	// reachTime is how long members may take to reach each other. WireGuard tries every five seconds.
	reachTime time.Duration

	// roles is held alone to change who manages, and shared to rely on a manager.
	roles lock
	// ties is held alone to choose addresses and write meshes. It is taken after roles, never before.
	ties    lock
	allTied time.Time // when the last tie began that nothing failed in
	// overlay is held alone to make networks.
	overlay lock

	mu      sync.Mutex
	sights  map[string]*sight
	joining map[string]netip.Addr // the inner addresses of those whose mesh may not be written yet
	leaving map[string]bool
	waiting map[string]bool // those that leave, and were managers
}

func newCluster(s platform.Setup, engines *docker.Engines) *cluster {
	s.Deploy.Patience = cmp.Or(s.Deploy.Patience, model.DefaultDeploy().Patience)
	return &cluster{
		setup: s, id: s.Deployment.ID, engines: engines, reachTime: 30 * time.Second, roles: newLock(), ties: newLock(), overlay: newLock(),
		sights: map[string]*sight{}, joining: map[string]netip.Addr{}, leaving: map[string]bool{}, waiting: map[string]bool{},
	}
}

// lock is a lock for readers and writers whose waits end with their context.
type lock struct{ weight *semaphore.Weighted }

func newLock() lock { return lock{semaphore.NewWeighted(math.MaxInt32)} }

func (l lock) alone(ctx context.Context) (func(), error)  { return l.take(ctx, math.MaxInt32) }
func (l lock) shared(ctx context.Context) (func(), error) { return l.take(ctx, 1) }

func (l lock) take(ctx context.Context, n int64) (func(), error) {
	return func() { l.weight.Release(n) }, l.weight.Acquire(ctx, n)
}

// each calls f for all items at the same time, and returns all their errors.
func each[T any](items []T, f func(i int, item T) error) error {
	var g errgroup.Group
	g.SetLimit(atOnce)
	errs := make([]error, len(items))
	for i, item := range items {
		g.Go(func() error {
			errs[i] = f(i, item)
			return nil
		})
	}
	return cmp.Or(g.Wait(), errors.Join(errs...))
}

// final marks an error that waiting does not mend.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// await tries until it succeeds, fails for good, or the time is over.
func await(ctx context.Context, limit time.Duration, what string, try func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := try(bounded)
		if err == nil || errors.As(err, &final{}) {
			return err
		}
		if last == nil || bounded.Err() == nil {
			last = err
		}
		select {
		case <-time.After(pause):
		case <-bounded.Done():
			return cmp.Or(ctx.Err(), fmt.Errorf("waited %v for %s: %w", limit, what, last))
		}
	}
}

// describe tells a member's offer and labels, if the setup knows them.
func (c *cluster) describe(machine string) model.Machine {
	if c.setup.Describe == nil {
		return model.Machine{}
	}
	return c.setup.Describe(machine)
}
