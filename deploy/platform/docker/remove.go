package docker

import (
	"context"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"consolas/deploy/work"
)

// Stop implements platform.Runner. A scheduled job is not started again until Start.
func (e *Engines) Stop(ctx context.Context, c work.Copy) error {
	return e.onGroup(ctx, c, "stop", func(ctx context.Context, g *engine, p *group) error {
		if main := p.find(mainRole); main != nil && main.Schedule != "" {
			if err := e.setCron(ctx, g, c.ID, "", ""); err != nil {
				return err
			}
		}
		if err := e.markStopped(ctx, g, p); err != nil {
			return err
		}
		return g.stopAll(ctx, p)
	})
}

// markStopped keeps a program that ends well because it is told to from counting as done.
func (e *Engines) markStopped(ctx context.Context, g *engine, p *group) error {
	if main := p.find(mainRole); main == nil || !main.MayEnd || !main.live() {
		return nil
	}
	_, err := g.sh(ctx, nil, `mkdir -p "$1"; : >"$1/stopped"`, e.copyFolder(g, p.ID))
	return err
}

// Remove implements platform.Runner.
func (e *Engines) Remove(ctx context.Context, c work.Copy) error {
	return e.onGroup(ctx, c, "remove", e.remove)
}

func (e *Engines) onGroup(ctx context.Context, c work.Copy, verb string, call func(context.Context, *engine, *group) error) error {
	if err := checkName(c.ID); err != nil {
		return err
	}
	return e.patiently(ctx, c.Machine, verb+" "+c.ID, func(ctx context.Context, g *engine) error {
		p, err := e.look(ctx, g, c)
		if err != nil {
			return err
		}
		return call(ctx, g, p)
	})
}

// remove ends with the copy's folder, which tells what else there is to undo.
func (e *Engines) remove(ctx context.Context, g *engine, p *group) error {
	folder := e.copyFolder(g, p.ID)
	listed, err := g.sh(ctx, nil, `[ ! -d "$1" ] || ls -a "$1"`, folder)
	if err != nil {
		return err
	}
	has := strings.Fields(listed)
	if slices.Contains(has, "cron") {
		if err := e.setCron(ctx, g, p.ID, "", ""); err != nil {
			return err
		}
	}
	if err := e.markStopped(ctx, g, p); err != nil {
		return err
	}
	main := p.find(mainRole)
	marked := main != nil && main.MayEnd
	if err := g.discard(ctx, p); err != nil {
		return err
	}
	scratch, err := g.VolumeList(ctx, client.VolumeListOptions{Filters: e.Filter(scratchKind).Add("label", copyLabel+"="+p.ID)})
	if err != nil {
		return err
	}
	for _, v := range scratch.Items {
		if _, err := g.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
			return err
		}
	}
	if slices.Contains(has, "shut") {
		if err := e.shut(ctx, g, p.ID, nil); err != nil {
			return err
		}
	}
	if len(has) > 0 || marked {
		_, err = g.sh(ctx, nil, `erase "$1"`, folder)
	}
	return err
}

func (g *engine) stop(ctx context.Context, b *box) error {
	if _, err := g.ContainerStop(ctx, b.ID, client.ContainerStopOptions{}); err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	b.State = container.StateExited
	return nil
}

// stopAll also asks those that were listed as stopped, since Docker or cron may be about to start them.
func (g *engine) stopAll(ctx context.Context, p *group) error {
	for _, b := range slices.Backward(p.boxes) {
		if err := g.stop(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (g *engine) discard(ctx context.Context, p *group) error {
	if err := g.stopAll(ctx, p); err != nil {
		return err
	}
	for _, b := range slices.Backward(p.boxes) {
		if err := g.erase(ctx, b.ID); err != nil {
			return err
		}
	}
	return nil
}

// erase removes a container with its unnamed volumes, and waits if that is under way already.
func (g *engine) erase(ctx context.Context, id string) error {
	for pace := newPace(); ; {
		err := g.limited(ctx, func() error {
			_, err := g.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
			return err
		})
		if errdefs.IsNotFound(err) {
			return nil
		} else if !errdefs.IsConflict(err) {
			return err
		}
		if err := pace.wait(ctx); err != nil {
			return err
		}
	}
}

// clearScript leaves the marks of data, and with them the record, if $2 says that data stays.
const clearScript = `cd "$1" 2>/dev/null || exit 0
erase copies hosts record.*
[ "$2" != none ] || erase record binds filled filling
cd /; rmdir "$1" 2>/dev/null || true`

// Clear removes the deployment's copies and their files from a machine. Volumes stay, and with them the
// record by which they are found again. The folder goes when nothing else is left in it.
func (e *Engines) Clear(ctx context.Context, machine string) error {
	return e.patiently(ctx, machine, "clear the deployment", func(ctx context.Context, g *engine) error {
		v, err := e.survey(ctx, g)
		if err != nil {
			return err
		}
		var all errgroup.Group
		for _, p := range v.groups {
			all.Go(func() error { return e.remove(ctx, g, p) })
		}
		if err := all.Wait(); err != nil {
			return err
		}
		data := "none"
		if len(v.volumes) > 0 {
			data = "some"
		}
		_, err = g.sh(ctx, nil, clearScript, e.folder(g), data)
		return err
	})
}
