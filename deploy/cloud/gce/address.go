package gce

import (
	"cmp"
	"context"
	"net/netip"
	"path"

	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
)

// An interface has one public address, so the lasting one is forwarded: a forwarding rule leads it to a target
// instance, which stands for one machine. Packets arrive untranslated, so the machine answers at the lasting address itself.

const theAddress = "the lasting address" // for turns

func (d *driver) address(ctx context.Context) (*compute.Address, error) {
	return find(ctx, d, d.api.Addresses.Get(d.project, d.region, d.base))
}

func (d *driver) forwarding(ctx context.Context) (*compute.ForwardingRule, error) {
	return find(ctx, d, d.api.ForwardingRules.Get(d.project, d.region, d.base))
}

// reserve gives the machine, and the lasting address, which it gets if there is none.
func (d *driver) reserve(ctx context.Context, machine string) (*compute.Instance, netip.Addr, error) {
	i, err := d.instance(ctx, machine)
	if err != nil {
		return nil, netip.Addr{}, err
	}
	a, err := ensure(ctx, d, func() (*compute.Address, error) { return d.address(ctx) }, func() error {
		return change(ctx, d, d.api.Addresses.Insert(d.project, d.region, &compute.Address{
			Name: d.base, Description: d.shared(), AddressType: "EXTERNAL", NetworkTier: "PREMIUM",
		}))
	})
	if err != nil {
		return nil, netip.Addr{}, err
	}
	address, err := netip.ParseAddr(a.Address)
	return i, address, err
}

func (d *driver) Spare(ctx context.Context, machine string) (address netip.Addr, err error) {
	err = d.alone(ctx, theAddress, func() (err error) {
		_, address, err = d.reserve(ctx, machine)
		return err
	})
	return address, err
}

func (d *driver) Point(ctx context.Context, machine string) (address netip.Addr, err error) {
	err = d.alone(ctx, theAddress, func() error {
		i, public, err := d.reserve(ctx, machine)
		if address = public; err != nil {
			return err
		}
		zone := path.Base(i.Zone)
		target, err := ensure(ctx, d, func() (*compute.TargetInstance, error) {
			return find(ctx, d, d.api.TargetInstances.Get(d.project, zone, i.Name))
		}, func() error {
			return change(ctx, d, d.api.TargetInstances.Insert(d.project, zone, &compute.TargetInstance{Name: i.Name, Description: i.Description, Instance: i.SelfLink}))
		})
		if err != nil {
			return err
		}
		// It forwards every port, of which the firewall admits some.
		rule, err := ensure(ctx, d, func() (*compute.ForwardingRule, error) { return d.forwarding(ctx) }, func() error {
			return change(ctx, d, d.api.ForwardingRules.Insert(d.project, d.region, &compute.ForwardingRule{
				Name: d.base, Description: d.shared(), Target: target.SelfLink,
				IPAddress: public.String(), IPProtocol: "L3_DEFAULT", AllPorts: true, LoadBalancingScheme: "EXTERNAL", NetworkTier: "PREMIUM",
			}))
		})
		if err != nil || same(rule.Target, target.SelfLink) {
			return err
		}
		return change(ctx, d, d.api.ForwardingRules.SetTarget(d.project, d.region, rule.Name, &compute.TargetReference{Target: target.SelfLink}))
	})
	return address, err
}

// untarget deletes a machine's target instance, and the rule if that leads there. The address stays.
func (d *driver) untarget(ctx context.Context, machine string) error {
	target, err := findInZones(ctx, d, d.api.TargetInstances.Get, d.machineName(machine))
	if target == nil {
		return err
	}
	return d.alone(ctx, theAddress, func() error {
		rule, err := d.forwarding(ctx)
		if rule != nil && same(rule.Target, target.SelfLink) {
			err = undo(ctx, d, d.api.ForwardingRules.Delete(d.project, d.region, rule.Name))
		}
		if err != nil {
			return err
		}
		return undo(ctx, d, d.api.TargetInstances.Delete(d.project, path.Base(target.Zone), target.Name))
	})
}

// Release leaves the target instances, which cost nothing, to go with their machines.
func (d *driver) Release(ctx context.Context) error {
	return d.alone(ctx, theAddress, func() error {
		rule, err := d.forwarding(ctx)
		if rule != nil {
			err = undo(ctx, d, d.api.ForwardingRules.Delete(d.project, d.region, rule.Name))
		}
		if err != nil {
			return err
		}
		address, err := d.address(ctx)
		if address == nil {
			return err
		}
		return undo(ctx, d, d.api.Addresses.Delete(d.project, d.region, address.Name))
	})
}

// pointed is the machine that the lasting address leads to, or empty.
func (e *estate) pointed() (machine string) {
	for _, rule := range e.rules {
		for _, target := range e.targets {
			for _, i := range e.instances {
				if same(rule.Target, target.SelfLink) && same(target.Instance, i.SelfLink) {
					machine = cmp.Or(machine, tagsOf(i.Description)[cloud.TagMachine])
				}
			}
		}
	}
	return machine
}
