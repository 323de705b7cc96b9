package gce

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"

	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
)

// attachment is how an instance has a disk, or nil.
func attachment(i *compute.Instance, v *compute.Disk) *compute.AttachedDisk {
	if at := slices.IndexFunc(i.Disks, func(a *compute.AttachedDisk) bool { return same(a.Source, v.SelfLink) }); at >= 0 {
		return i.Disks[at]
	}
	return nil
}

// diskOf takes the machines that may have it.
func diskOf(v *compute.Disk, instances ...*compute.Instance) cloud.Disk {
	disk := tagsOf(v.Description).Disk()
	disk.ID, disk.Zone, disk.GiB = strconv.FormatUint(v.Id, 10), path.Base(v.Zone), int(v.SizeGb)
	for _, i := range instances {
		if a := attachment(i, v); a != nil {
			disk.Machine, disk.Devices = tagsOf(i.Description)[cloud.TagMachine], []string{"/dev/disk/by-id/google-" + a.DeviceName}
		}
	}
	return disk
}

// disk finds a disk, or gives nil.
func (d *driver) disk(ctx context.Context, name string) (*compute.Disk, error) {
	return findInZones(ctx, d, d.api.Disks.Get, d.diskName(name))
}

// holders gives the machines that have a disk. It fails if one is not ours, which we may not change.
func (d *driver) holders(ctx context.Context, v *compute.Disk) (holders []*compute.Instance, err error) {
	for _, user := range v.Users {
		switch i, err := call(ctx, d.api.Instances.Get(d.project, path.Base(v.Zone), path.Base(user))); {
		case status(err) == http.StatusNotFound:
		case err != nil:
			return nil, err
		case !d.owns(markOf(i)):
			return nil, fmt.Errorf("the instance %s has it, and is not the deployment's: detach %s from it", i.Name, v.Name)
		case attachment(i, v) != nil:
			holders = append(holders, i)
		}
	}
	return holders, nil
}

func (d *driver) CreateDisk(ctx context.Context, disk cloud.Disk, machine string) (made cloud.Disk, err error) {
	err = d.alone(ctx, "disk "+disk.Name, func() error {
		v, err := ensure(ctx, d, func() (*compute.Disk, error) { return d.disk(ctx, disk.Name) }, func() error {
			i, err := d.instance(ctx, machine)
			if err != nil {
				return err
			}
			zone, tags := path.Base(i.Zone), cloud.DiskTags(d.owner, disk)
			order := blankDisk(path.Base(i.MachineType), zone, disk.GiB)
			order.Name, order.Description, order.Labels = d.diskName(disk.Name), d.describe(tags), d.labels(tags)
			return change(ctx, d, d.api.Disks.Insert(d.project, zone, order))
		})
		if err != nil {
			return err
		} else if v.Status != "READY" {
			return fmt.Errorf("%s is %s", v.Name, v.Status)
		}
		holders, err := d.holders(ctx, v)
		made = diskOf(v, holders...)
		return err
	})
	return made, err
}

func (d *driver) Attach(ctx context.Context, name, machine string) (disk cloud.Disk, err error) {
	err = d.alone(ctx, "disk "+name, func() error {
		v, err := d.disk(ctx, name)
		if v == nil {
			return cmp.Or(err, fmt.Errorf("%s has no such disk", d.region))
		}
		i, err := d.instance(ctx, machine)
		if err != nil {
			return err
		}
		if disk = diskOf(v, i); disk.Machine != "" {
			return nil
		}
		if there := path.Base(i.Zone); there != disk.Zone {
			return fmt.Errorf("it is in %s and the machine in %s, and a disk cannot leave its zone", disk.Zone, there)
		}
		if err := d.detach(ctx, v); err != nil {
			return err
		}
		a := &compute.AttachedDisk{Source: v.SelfLink, DeviceName: v.Name}
		if err := change(ctx, d, d.api.Instances.AttachDisk(d.project, disk.Zone, i.Name, a)); err != nil {
			return fmt.Errorf("attaching it, a %s, to machine %s, a %s: %w", path.Base(v.Type), machine, path.Base(i.MachineType), err)
		}
		i.Disks = append(i.Disks, a)
		disk = diskOf(v, i)
		return nil
	})
	return disk, err
}

func (d *driver) detach(ctx context.Context, v *compute.Disk) error {
	holders, err := d.holders(ctx, v)
	for _, i := range holders {
		if err := undo(ctx, d, d.api.Instances.DetachDisk(d.project, path.Base(i.Zone), i.Name, attachment(i, v).DeviceName)); err != nil {
			return err
		}
	}
	return err
}

func (d *driver) DeleteDisk(ctx context.Context, name string) error {
	return d.alone(ctx, "disk "+name, func() error {
		v, err := d.disk(ctx, name)
		if v == nil {
			return err
		}
		if err := d.detach(ctx, v); err != nil {
			return err
		}
		return undo(ctx, d, d.api.Disks.Delete(d.project, path.Base(v.Zone), v.Name))
	})
}
