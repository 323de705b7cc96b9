package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
)

const (
	theNetwork = "the network" // for turns
	// usualMTU is Google's default, and the most that passes to the internet. The tunnel between districts is made to fit it.
	usualMTU = 1460
)

func (d *driver) Prepare(ctx context.Context, f cloud.Firewall) error {
	return d.alone(ctx, theNetwork, func() error {
		have, err := d.firewalls(ctx)
		if err != nil {
			return err
		}
		have = ours(d, have)
		network := "projects/" + d.project + "/global/networks/" + d.base
		if d.district.Network != "" {
			subnet, err := d.borrowed(ctx)
			if err != nil {
				return err
			}
			network = subnet.Network
		}
		if at := slices.IndexFunc(have, func(f *compute.Firewall) bool { return !same(f.Network, network) }); at >= 0 {
			return fmt.Errorf("the district is in the network %s, and cannot change to another: move to a new district", path.Base(have[at].Network))
		}
		if d.district.Network == "" {
			if err := d.build(ctx); err != nil {
				return err
			}
		}
		return d.admit(ctx, have, d.wanted(network, f.Rules))
	})
}

// build makes a network with one subnetwork, which spans the region's zones.
func (d *driver) build(ctx context.Context) error {
	network, err := ensure(ctx, d, func() (*compute.Network, error) { return find(ctx, d, d.api.Networks.Get(d.project, d.base)) }, func() error {
		return change(ctx, d, d.api.Networks.Insert(d.project, &compute.Network{
			Name: d.base, Description: d.shared(), Mtu: usualMTU,
			ForceSendFields: []string{"AutoCreateSubnetworks"}, // left out, it would ask for a legacy network
		}))
	})
	if err != nil {
		return err
	}
	_, err = ensure(ctx, d, func() (*compute.Subnetwork, error) { return d.ownSubnet(ctx) }, func() error {
		return change(ctx, d, d.api.Subnetworks.Insert(d.project, d.region, &compute.Subnetwork{
			Name: d.base, Description: d.shared(), Network: network.SelfLink, IpCidrRange: d.district.Range,
		}))
	})
	return err
}

func (d *driver) ownSubnet(ctx context.Context) (*compute.Subnetwork, error) {
	return find(ctx, d, d.api.Subnetworks.Get(d.project, d.region, d.base))
}

// borrowed is the subnetwork that the district names, or else the only one that the named network has in the region.
func (d *driver) borrowed(ctx context.Context) (*compute.Subnetwork, error) {
	all, err := d.subnets(ctx, "name eq .*")
	if err != nil {
		return nil, err
	}
	name := d.district.Network
	fit := slices.DeleteFunc(all, func(s *compute.Subnetwork) bool {
		forMachines := slices.Contains([]string{"", "PRIVATE", "PRIVATE_RFC_1918"}, s.Purpose)
		return !forMachines || s.Name != name && path.Base(s.Network) != name
	})
	at := slices.IndexFunc(fit, func(s *compute.Subnetwork) bool { return s.Name == name })
	switch {
	case len(fit) == 0:
		return nil, fmt.Errorf("%s has no subnetwork %q, nor one of a network %[2]q", d.region, name)
	case at < 0 && len(fit) > 1:
		return nil, fmt.Errorf("the network %q has several subnetworks in %s: name one, such as %q", name, d.region, fit[0].Name)
	}
	subnet := fit[max(at, 0)]
	network, err := call(ctx, d.api.Networks.Get(d.project, path.Base(subnet.Network)))
	if err == nil && cmp.Or(network.Mtu, usualMTU) < usualMTU {
		err = fmt.Errorf("the network %q has an MTU of %d, and the machines' tunnels need %d", network.Name, network.Mtu, usualMTU)
	}
	return subnet, err
}

// guardedSubnet is the link of the subnetwork for machines, once the firewall stands: a borrowed network may admit anyone.
func (d *driver) guardedSubnet(ctx context.Context) (string, error) {
	guard, err := find(ctx, d, d.api.Firewalls.Get(d.project, d.name(denyRule)))
	if guard == nil {
		return "", cmp.Or(err, errors.New("the district has no firewall yet"))
	}
	lookup := d.ownSubnet
	if d.district.Network != "" {
		lookup = d.borrowed
	}
	subnet, err := lookup(ctx)
	if err != nil || subnet == nil || !same(subnet.Network, guard.Network) {
		return "", cmp.Or(err, errors.New("the district has no subnetwork behind its firewall"))
	}
	return subnet.SelfLink, nil
}

func (d *driver) Clear(ctx context.Context) error {
	if err := d.Release(ctx); err != nil {
		return err
	}
	return d.alone(ctx, theNetwork, func() error {
		e, err := d.survey(ctx)
		if err != nil {
			return err
		}
		var group errgroup.Group
		for _, f := range e.firewalls {
			group.Go(func() error { return undo(ctx, d, d.api.Firewalls.Delete(d.project, f.Name)) })
		}
		for _, s := range e.subnets {
			group.Go(func() error { return undo(ctx, d, d.api.Subnetworks.Delete(d.project, d.region, s.Name)) })
		}
		if err := group.Wait(); err != nil || len(e.networks) == 0 {
			return err
		}
		return undo(ctx, d, d.api.Networks.Delete(d.project, e.networks[0].Name))
	})
}
