package swarm

import (
	"context"
	"fmt"

	"github.com/moby/moby/client"

	"consolas/deploy/work"
)

// local returns the operator's engine, and the ids of the deployment's network there.
func (c *cluster) local(ctx context.Context) (*client.Client, []string, error) {
	engine, err := c.engines.Client(ctx, work.Local)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; install Docker and start it, or give the offers an ssh label to deploy to servers", err)
	}
	ids, err := c.networks(ctx, engine)
	return engine, ids, err
}

func (c *cluster) observeLocal(ctx context.Context, _ string) (standing, error) {
	_, ids, err := c.local(ctx)
	return standing{engine: true, joined: len(ids) > 0}, err
}

// joinLocal makes the network last, since it is the sign of having joined.
func (c *cluster) joinLocal(ctx context.Context, _ string, prepare func() error) error {
	release, err := c.roles.alone(ctx)
	if err != nil {
		return err
	}
	defer release()
	engine, ids, err := c.local(ctx)
	if err != nil {
		return err
	}
	if err := prepare(); err != nil || len(ids) > 0 {
		return err
	}
	_, err = engine.NetworkCreate(ctx, c.engines.Network(), client.NetworkCreateOptions{Driver: "bridge", Labels: c.engines.Labels(networkKind)})
	return err
}

func (c *cluster) leaveLocal(ctx context.Context, empty func() error) error {
	engine, _, err := c.local(ctx)
	if err != nil {
		return err
	}
	if err := empty(); err != nil {
		return err
	}
	return c.removeNetwork(ctx, engine)
}
