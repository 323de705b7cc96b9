package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"consolas/deploy/cloud"
	"consolas/model"
)

// Create makes the port, then the floating address, and the server last, so that the quotas for the cheap
// parts are met before anything is bought.
//
// After a lost reply, the server is found by its metadata. A request may also still be on its way when we
// look, and then the port guards against a double: Nova refuses a port that is in use, and of two servers that
// it took before either had the port, only one gets it. The other is deleted. The host key is pinned last,
// so a machine that has one needs none of this again.
func (d *driver) Create(ctx context.Context, r cloud.Request) (cloud.Machine, error) {
	end, err := d.turn(ctx, machineTurn(r.Name))
	if err != nil {
		return cloud.Machine{}, err
	}
	defer end()
	r.User = cmp.Or(r.User, d.district.User)
	m, err := d.create(ctx, r)
	if errors.Is(err, cloud.ErrNoCapacity) {
		if left := d.delete(ctx, r.Name); left != nil {
			err = fmt.Errorf("the cloud had no room, and then: %w", left)
		}
	}
	return m, failed("creating machine "+r.Name, err)
}

func (d *driver) create(ctx context.Context, r cloud.Request) (cloud.Machine, error) {
	found, err := d.serversOf(ctx, r.Name)
	if err != nil {
		return cloud.Machine{}, err
	}
	var order servers.CreateOpts
	if len(found) == 0 {
		if order, err = d.order(ctx, r); err != nil {
			return cloud.Machine{}, err
		}
	}
	// A refusal must never lead to the end of a server that exists.
	unbought := func(err error) error {
		if len(found) == 0 && exhausted(err) {
			return fmt.Errorf("%w: %w", cloud.ErrNoCapacity, err)
		}
		return err
	}
	p, err := d.makePort(ctx, r.Name)
	if err != nil {
		return cloud.Machine{}, unbought(err)
	}
	if len(found) == 0 && p.Device != "" { // renamed, or not yet listed
		if found, err = d.withHolders(ctx, nil, []port{*p}); err != nil {
			return cloud.Machine{}, err
		}
	}
	private := p.besides("").Address
	if len(found) > 0 {
		private = found[0].Metadata[tagPrivate]
	}
	public, err := d.lead(ctx, d.machineMark(r.Name), p.ID, private)
	if err != nil {
		return cloud.Machine{}, unbought(err)
	}
	if len(found) == 0 {
		order.Networks, order.Metadata[tagPrivate] = []servers.Network{{Port: p.ID}}, private
		if found, err = d.buy(ctx, r.Name, order); err != nil {
			return cloud.Machine{}, unbought(err)
		}
	}
	server, err := d.settle(ctx, r.Name, found[0].ID)
	if err == nil && server.Metadata[cloud.TagHostKey] == "" {
		err = d.pin(ctx, server)
	}
	if err != nil {
		return cloud.Machine{}, err
	}
	return machineOf(server, public), nil
}

// order writes the request for a server, but for its port.
func (d *driver) order(ctx context.Context, r cloud.Request) (none servers.CreateOpts, _ error) {
	userData, err := cloud.UserData(r)
	if err != nil {
		return none, err
	}
	flavour, err := d.flavour(ctx, r.Offer.Offer)
	if err != nil {
		return none, err
	}
	image, err := d.image(ctx, cloud.Arch(r.Offer), cloud.SystemOf(r))
	if err != nil {
		return none, err
	}
	root, err := d.rootVolume(r.Offer, flavour)
	if err != nil {
		return none, err
	}
	order := servers.CreateOpts{
		Name: d.title(r.Name), FlavorRef: flavour.ID, ImageRef: image.ID, AvailabilityZone: r.Offer.Labels[model.ZoneLabel],
		UserData: userData, Metadata: d.here(cloud.MachineTags(d.owner, r)),
	}
	if root > 0 {
		order.ImageRef, order.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: image.ID, DestinationType: servers.DestinationVolume,
			VolumeSize: max(root, image.MinDiskGigabytes), DeleteOnTermination: true,
		}}
	}
	return order, nil
}

// buy orders a server that has been looked for, and looks again before each further attempt.
func (d *driver) buy(ctx context.Context, machine string, order servers.CreateOpts) ([]servers.Server, error) {
	looked := true
	return fetch(ctx, func() ([]servers.Server, error) {
		if !looked {
			if found, err := d.serversOf(ctx, machine); err != nil || len(found) > 0 {
				return found, err
			}
		}
		looked = false
		server, err := servers.Create(ctx, d.nova, order, nil).Extract()
		if err != nil {
			return nil, again(err, http.StatusConflict) // the port is in use
		}
		return []servers.Server{{ID: server.ID}}, nil
	})
}

// settle waits until a server and any double of it are built, keeps one, and reports if that does not run.
func (d *driver) settle(ctx context.Context, machine, id string) (*servers.Server, error) {
	var found []servers.Server
	err := cloud.Wait(ctx, "the server to be built", func() (done bool, err error) {
		if found, err = d.serversOf(ctx, machine); err == nil && len(found) == 0 {
			var server *servers.Server
			if server, err = d.newServer(ctx, id); err == nil {
				found = append(found, *server)
			}
		}
		return !slices.ContainsFunc(found, func(s servers.Server) bool { return s.Status != "ACTIVE" && !down(&s) }), err
	})
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return d.dropDoubles(ctx, machine, found)
	}
	return &found[0], d.explain(ctx, &found[0])
}

// newServer reads a server that Nova may not admit to yet.
func (d *driver) newServer(ctx context.Context, id string) (*servers.Server, error) {
	server, err := fetch(ctx, func() (*servers.Server, error) {
		server, err := servers.Get(ctx, d.nova, id).Extract()
		return server, again(err, http.StatusNotFound)
	})
	if missing(err) {
		return nil, fmt.Errorf("%w: the server has been deleted", cloud.ErrBroken)
	}
	return server, err
}

// dropDoubles keeps the server that has the port.
func (d *driver) dropDoubles(ctx context.Context, machine string, found []servers.Server) (*servers.Server, error) {
	ports, err := d.portsOf(ctx, machine)
	if err != nil {
		return nil, err
	}
	rank(found, ports)
	kept := &found[0]
	if err := d.deleteServers(ctx, found[1:]); err != nil {
		return nil, err
	}
	if err := d.explain(ctx, kept); err != nil {
		return nil, err
	}
	// In cleaning up after a double, Nova may unbind the port that it asked for, whoever has it.
	if ports, err = d.portsOf(ctx, machine); err == nil && !holds(kept, ports) {
		err = fmt.Errorf("%w: it lost its port to a server that was ordered twice", cloud.ErrBroken)
	}
	return kept, err
}

// explain is failure, for a server whose fault may be missing: Nova can list a server as failed without it.
func (d *driver) explain(ctx context.Context, s *servers.Server) error {
	errSilent := judged{errors.New("no fault is given"), cloud.Flaky}
	if s.Status != "ERROR" || s.Fault.Message != "" {
		return failure(s)
	}
	err := try(ctx, func() error {
		now, err := d.newServer(ctx, s.ID)
		if err != nil {
			return err
		}
		if s.Fault = now.Fault; s.Fault.Message == "" {
			return errSilent
		}
		return nil
	})
	if errors.Is(err, errSilent) {
		return fmt.Errorf("%w: %w", cloud.ErrBroken, err)
	}
	return cmp.Or(err, failure(s))
}

// failure says why a server does not run, if it does not.
func failure(s *servers.Server) error {
	switch {
	case !down(s):
		return nil
	case s.Status != "ERROR":
		return fmt.Errorf("%w: the server is %s", cloud.ErrBroken, s.Status)
	case soldOut(s.Fault.Message) && s.LaunchedAt.IsZero(): // one that has run can fail so too, in a migration
		return fmt.Errorf("%w: %q", cloud.ErrNoCapacity, s.Fault.Message)
	}
	return fmt.Errorf("%w: %q", cloud.ErrBroken, s.Fault.Message)
}

// pin reads the host key from the console, which forgets, and keeps it in the server's metadata.
func (d *driver) pin(ctx context.Context, server *servers.Server) error {
	var console, key string
	err := cloud.Wait(ctx, "the host key on the console", func() (bool, error) {
		text, err := fetch(ctx, func() (string, error) {
			return servers.ShowConsoleOutput(ctx, d.nova, server.ID, servers.ShowConsoleOutputOpts{}).Extract()
		})
		if err != nil && !missing(err) && refused(err).status != http.StatusConflict { // there is no console yet
			return false, err
		}
		console = cmp.Or(text, console)
		if key = cloud.HostKey(console); key != "" {
			return true, nil
		}
		now, err := d.newServer(ctx, server.ID)
		if err != nil {
			return false, err
		}
		return false, d.explain(ctx, now)
	})
	if err != nil {
		return fmt.Errorf("%w; %s", err, cloud.LastWords(console))
	}
	server.Metadata[cloud.TagHostKey] = key
	return failed("pinning the host key", try(ctx, func() error {
		return again(servers.UpdateMetadata(ctx, d.nova, server.ID, servers.MetadataOpts{cloud.TagHostKey: key}).Err, http.StatusNotFound)
	}))
}
