package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"consolas/deploy/host"
	"consolas/deploy/work"
)

// Fetch implements platform.Runner.
func (e *Engines) Fetch(ctx context.Context, machine string, u *work.Unit) error {
	var all errgroup.Group
	for i := range u.Containers {
		all.Go(func() error { return e.Pull(ctx, machine, imageOf(&u.Containers[i])) })
	}
	if needsHolder(u) {
		all.Go(func() error { return e.Pull(ctx, machine, e.setup.Deploy.ProxyImage) })
	}
	return all.Wait()
}

func imageOf(c *work.Container) string { return cmp.Or(c.Pinned, c.Image) }

// Pull brings an image to a machine, unless it is there. Callers that ask at once share one download.
func (e *Engines) Pull(ctx context.Context, machine, image string) error {
	g, err := e.engine(ctx, machine)
	if err != nil {
		return err
	}
	for {
		result := e.pulls.DoChan(machine+" "+image, func() (any, error) {
			err := e.pull(ctx, g, image)
			return ctx.Err() != nil, err
		})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case r := <-result:
			// Another caller may have given up the download that this one joined.
			if givenUp := r.Val.(bool); r.Err == nil || !givenUp || ctx.Err() != nil {
				return r.Err
			}
		}
	}
}

func (e *Engines) pull(ctx context.Context, g *engine, image string) error {
	_, err := g.ImageInspect(ctx, image)
	if !errdefs.IsNotFound(err) {
		return err
	}
	if strings.HasPrefix(image, "sha256:") {
		return fmt.Errorf("image %s is not on %s, and no registry has it: build it again, and make a new plan", image, g.ID)
	}
	ctx, cancel := e.withPatience(ctx)
	defer cancel()
	if err := e.download(ctx, g, image); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return fmt.Errorf("pull %s on %s: %w", image, g.ID, err)
	}
	return nil
}

func (e *Engines) download(ctx context.Context, g *engine, image string) (err error) {
	var options client.ImagePullOptions
	if e.setup.Login != nil {
		if options.RegistryAuth, err = e.setup.Login(ctx, image); err != nil {
			return err
		}
	}
	progress, err := g.ImagePull(ctx, image, options)
	if err != nil {
		return err
	}
	defer progress.Close()
	return progress.Wait(ctx)
}

// LocalImage finds an image that a host's engine has, and gives its id and the paths of its VOLUMEs.
func LocalImage(ctx context.Context, h host.Host, ref string) (id string, volumes []string, ok bool, err error) {
	c, err := connect(ctx, h.Docker)
	if err != nil {
		return "", nil, false, fmt.Errorf("reach Docker: %w", err)
	}
	defer c.Close()
	image, err := c.ImageInspect(ctx, ref)
	if errdefs.IsNotFound(err) {
		return "", nil, false, nil
	} else if err != nil {
		return "", nil, false, err
	}
	if image.Config != nil {
		volumes = slices.Sorted(maps.Keys(image.Config.Volumes))
	}
	return image.ID, volumes, true, nil
}
