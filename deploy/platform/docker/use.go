package docker

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"consolas/deploy/work"
)

// Use implements platform.Runner. It adds up each copy's main container and sidecars.
func (e *Engines) Use(ctx context.Context, machine string, copies []work.Copy) (map[string]work.Use, error) {
	uses := map[string]work.Use{}
	return uses, e.patiently(ctx, machine, "read the use of CPU", func(ctx context.Context, g *engine) error {
		list, err := g.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: e.Filter(copyKind)})
		if err != nil {
			return err
		}
		groups, err := e.groupsOf(g.ID, list.Items)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		var all errgroup.Group
		all.SetLimit(probesAtOnce)
		for _, c := range copies {
			if p := groups[c.ID]; p != nil && p.whole() {
				all.Go(func() error {
					use, err := g.useOf(ctx, p)
					if errors.Is(err, errEnded) || cerrdefs.IsNotFound(err) {
						return nil
					} else if err == nil {
						mu.Lock()
						defer mu.Unlock()
						uses[c.ID] = use
					}
					return err
				})
			}
		}
		return all.Wait()
	})
}

func (g *engine) useOf(ctx context.Context, p *group) (use work.Use, err error) {
	for _, b := range p.boxes {
		if b.Role != mainRole && b.Role != sidecarRole {
			continue
		}
		// Without a previous sample the engine does not wait for a second one.
		reply, err := g.ContainerStats(ctx, b.ID, client.ContainerStatsOptions{})
		if err != nil {
			return use, err
		}
		var stats container.StatsResponse
		if err := errors.Join(json.NewDecoder(reply.Body).Decode(&stats), reply.Body.Close()); err != nil {
			return use, err
		} else if stats.Read.IsZero() {
			return use, errEnded
		}
		use.CPU, use.At = use.CPU+time.Duration(stats.CPUStats.CPUUsage.TotalUsage), stats.Read
	}
	return use, nil
}
