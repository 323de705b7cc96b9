package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"consolas/deploy/cloud"
	"consolas/deploy/work"
	"consolas/model"
)

type district struct {
	machines map[string]*machine
	disks    map[string]*disk
	firewall *cloud.Firewall
	address  netip.Addr
	pointed  string
}

type disk struct {
	cloud.Disk
	data *data // nil until it is formatted
}

// driver is a cloud.Cloud.
type driver struct {
	*Process
	*district
	kind  string
	owner string
}

func (p *Process) openCloud(_ context.Context, d model.District, owner work.Deployment) (cloud.Cloud, error) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if p.w.districts[d.Name] == nil {
		p.w.districts[d.Name] = &district{machines: map[string]*machine{}, disks: map[string]*disk{}}
	}
	return &driver{p, p.w.districts[d.Name], d.Cloud, owner.ID}, nil
}

func (d *driver) change(ctx context.Context, name, what string, effect func() error) error {
	return d.call(ctx, d.kind+" "+name, what, func() error {
		d.w.own(d.owner)
		return effect()
	})
}

// on changes a machine that runs.
func (d *driver) on(ctx context.Context, name, machine string, effect func(*machine) error) error {
	return d.change(ctx, name, machine, func() error {
		if m := d.machines[machine]; m != nil && !m.Down {
			return effect(m)
		}
		return fmt.Errorf("no machine %q runs", machine)
	})
}

func (d *driver) Check(context.Context, []model.Machine) []cloud.Finding { return nil }

func (d *driver) List(ctx context.Context) (h cloud.Inventory, err error) {
	err = d.call(ctx, d.kind+" List", "", func() error {
		if d.w.owner != d.owner {
			if d.firewall != nil || len(d.disks) > 0 {
				h.Others = []string{d.w.owner}
			}
			return nil
		}
		for _, name := range slices.Sorted(maps.Keys(d.machines)) {
			h.Machines = append(h.Machines, d.machines[name].Machine)
		}
		for _, name := range slices.Sorted(maps.Keys(d.disks)) {
			h.Disks = append(h.Disks, d.disks[name].Disk)
		}
		if h.Address, h.Pointed, h.Firewall = d.address, d.pointed, d.firewall; d.firewall != nil {
			h.Rest = []string{"the network"}
		}
		return nil
	})
	return h, err
}

func (d *driver) Prepare(ctx context.Context, f cloud.Firewall) error {
	return d.change(ctx, "Prepare", fmt.Sprint(len(f.Rules), " rules"), func() error {
		d.firewall = &f
		return nil
	})
}

func (d *driver) Create(ctx context.Context, r cloud.Request) (made cloud.Machine, err error) {
	if err := d.change(ctx, "Buy", r.Name, func() error { return d.buy(r) }); err != nil {
		return made, err
	}
	err = d.change(ctx, "Create", r.Name, func() error {
		m := d.machines[r.Name]
		if m == nil || m.Down {
			return cloud.ErrBroken
		}
		m.HostKey = "the key of " + r.Name
		made = m.Machine
		return nil
	})
	return made, err
}

func (d *driver) buy(r cloud.Request) error {
	w := d.w
	switch {
	case d.machines[r.Name] != nil:
		return nil
	case d.firewall == nil:
		return errors.New("the district has no network")
	case slices.Contains(w.SoldOut, r.Offer.Offer):
		return cloud.ErrNoCapacity
	case w.bought[r.Name]:
		w.fault("the name %q is used again after its machine was deleted", r.Name)
	}
	m := w.newMachine(r.Name, &w.Spec.Offers[slices.IndexFunc(w.Spec.Offers, func(o model.Offer) bool { return o.Name == r.Offer.Offer })])
	m.district, m.User, m.Private = d.district, cloud.DefaultUser, w.newAddress(10)
	if m.Zone = r.Offer.Labels[model.ZoneLabel]; m.Zone == "" {
		m.Zone = fmt.Sprint("zone-", len(w.bought)%2)
	}
	if w.Broken > 0 {
		m.Down, m.faulty, w.Broken = w.Broken%2 == 0, true, w.Broken-1
	}
	d.machines[r.Name], w.machines[m.User+"@"+m.Public.String()], w.bought[r.Name] = m, m, true
	if w.rented++; w.rented > w.limit {
		w.fault("%q makes %d rented machines, and the limit is %d", r.Name, w.rented, w.limit)
	}
	return nil
}

func (d *driver) Delete(ctx context.Context, name string) error {
	return d.change(ctx, "Delete", name, func() error {
		if m := d.machines[name]; m != nil {
			d.w.deleteMachine(m)
		}
		return nil
	})
}

func (w *World) deleteMachine(m *machine) {
	d := m.district
	w.mayRunNothing(m, "deleted")
	delete(d.machines, m.Name)
	delete(w.machines, m.User+"@"+m.Public.String())
	for _, k := range d.disks {
		if k.Machine == m.Name {
			k.Machine = ""
		}
	}
	if w.rented--; d.pointed == m.Name {
		d.pointed = ""
	}
	for _, v := range m.volumes {
		w.mayDelete(v.Stored, v.data)
	}
}

func (d *driver) CreateDisk(ctx context.Context, want cloud.Disk, name string) (made cloud.Disk, err error) {
	err = d.on(ctx, "CreateDisk", name, func(m *machine) error {
		if d.disks[want.Name] == nil {
			want.Zone, want.Devices = m.Zone, []string{want.Name}
			d.disks[want.Name] = &disk{Disk: want}
		}
		made = d.disks[want.Name].Disk
		return nil
	})
	return made, err
}

func (d *driver) Attach(ctx context.Context, disk, name string) (attached cloud.Disk, err error) {
	err = d.on(ctx, "Attach", name, func(m *machine) error {
		k := d.disks[disk]
		if k == nil || k.Zone != m.Zone {
			return fmt.Errorf("there is no disk %q in %s", disk, m.Zone)
		} else if k.Machine != name {
			d.detach(k)
		}
		k.Machine = name
		attached = k.Disk
		return nil
	})
	return attached, err
}

func (d *driver) detach(k *disk) {
	if m := d.machines[k.Machine]; m != nil && m.volumes[k.Volume] != nil && m.volumes[k.Volume].disk == k {
		d.w.fault("the disk %q is taken from %q while it is mounted", k.Name, m.Name)
	}
}

func (d *driver) DeleteDisk(ctx context.Context, name string) error {
	return d.change(ctx, "DeleteDisk", name, func() error {
		if k := d.disks[name]; k != nil {
			d.detach(k)
			delete(d.disks, name)
			d.w.mayDelete(work.Stored{Volume: work.Volume{Name: k.Volume}, Instance: k.Instance}, k.data)
		}
		return nil
	})
}

func (d *driver) Spare(ctx context.Context, name string) (spare netip.Addr, err error) {
	err = d.on(ctx, "Spare", name, func(m *machine) error {
		if !m.spare.IsValid() {
			m.spare = d.w.newAddress(10)
		}
		spare = m.spare
		return nil
	})
	return spare, err
}

func (d *driver) Point(ctx context.Context, name string) (address netip.Addr, err error) {
	err = d.on(ctx, "Point", name, func(*machine) error {
		if !d.address.IsValid() {
			d.address = d.w.newAddress(101)
		}
		d.pointed, address = name, d.address
		return nil
	})
	return address, err
}

func (d *driver) Release(ctx context.Context) error {
	return d.change(ctx, "Release", "", func() error {
		d.address, d.pointed = netip.Addr{}, ""
		return nil
	})
}

func (d *driver) Clear(ctx context.Context) error {
	return d.change(ctx, "Clear", "", func() error {
		if len(d.machines) > 0 {
			return errors.New("the network is in use")
		}
		d.address, d.pointed, d.firewall = netip.Addr{}, "", nil
		return nil
	})
}
