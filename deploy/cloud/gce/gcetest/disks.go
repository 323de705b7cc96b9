package gcetest

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
)

func diskID(d *compute.Disk) string { return strconv.FormatUint(d.Id, 10) }

func checkDisk(c *call, d *compute.Disk) *refusal {
	name := path.Base(d.Type)
	switch hyper := name == "hyperdisk-balanced"; {
	case whole(d.Type) != c.in("diskTypes", name) || !hyper && name != "pd-balanced":
		return invalid("Invalid value for field 'resource.type': '%s'.", d.Type)
	case d.SizeGb < 1 || hyper && d.SizeGb < 4:
		return invalid("Disk size cannot be %d GB for disk type %s.", d.SizeGb, name)
	case !hyper && d.ProvisionedIops+d.ProvisionedThroughput > 0, d.ProvisionedIops > 500*d.SizeGb:
		return invalid("Requested provisioned IOPS or throughput is not supported for this %s disk.", name)
	}
	return checkLabels(d.Labels, d.Description)
}

func (s *Service) putDisk(c *call, link string, d *compute.Disk) {
	d.Id, d.SelfLink, d.Zone, d.Type, d.Status = cmp.Or(d.Id, s.newID()), link, project+"zones/"+c.values["zone"], whole(d.Type), "READY"
	s.disks[link] = d
}

func (s *Service) insertDisk(c *call, link string) (func() *refusal, *refusal) {
	d := decode[compute.Disk](c)
	return func() *refusal { s.putDisk(c, link, d); return nil }, checkDisk(c, d)
}

func (s *Service) deleteDisk(_ *call, link string) (func() *refusal, *refusal) {
	if users := s.disks[link].Users; len(users) > 0 {
		return nil, inUse(link, users[0])
	}
	return func() *refusal { s.discard(link); return nil }, nil
}

func (s *Service) discard(link string) {
	if d := s.disks[link]; d.SourceImage == "" {
		s.note(s.backing.Discard(diskID(d)))
	}
	delete(s.disks, link)
}

func (s *Service) attach(c *call, link string) (func() *refusal, *refusal) {
	i, a := s.instances[link], decode[compute.AttachedDisk](c)
	a.Source, a.DeviceName = whole(a.Source), cmp.Or(a.DeviceName, "persistent-disk-"+strconv.Itoa(len(i.Disks)))
	d := s.disks[a.Source]
	switch {
	case d == nil:
		return nil, notFound(a.Source)
	case len(d.Users) > 0:
		return nil, inUse(a.Source, d.Users[0])
	case !strings.HasPrefix(a.Source, i.Zone+"/"):
		return nil, invalid("The disk must be in the zone of the instance.")
	case slices.ContainsFunc(i.Disks, func(b *compute.AttachedDisk) bool { return b.DeviceName == a.DeviceName }):
		return nil, invalid("Duplicate device name '%s'.", a.DeviceName)
	}
	k, _ := kindAt(i.MachineType)
	return func() *refusal {
		i.Disks, d.Users = append(i.Disks, a), []string{link}
		if m := s.machines[link]; m != nil && s.backing.Running(m.id) {
			s.note(s.backing.Plug(diskID(d), int(d.SizeGb), m.id, "/dev/disk/by-id/google-"+a.DeviceName))
		}
		return nil
	}, k.takes(d)
}

func (s *Service) detach(c *call, link string) (func() *refusal, *refusal) {
	i := s.instances[link]
	at := slices.IndexFunc(i.Disks, func(a *compute.AttachedDisk) bool { return a.DeviceName == c.values["deviceName"] })
	if at < 0 {
		return nil, invalid("No attached disk found with device name '%s'", c.values["deviceName"])
	}
	return func() *refusal {
		s.unplug(s.disks[i.Disks[at].Source])
		i.Disks = slices.Delete(i.Disks, at, at+1)
		return nil
	}, nil
}

func (s *Service) unplug(d *compute.Disk) {
	if d.Users = nil; d.SourceImage == "" {
		s.note(s.backing.Unplug(diskID(d)))
	}
}
