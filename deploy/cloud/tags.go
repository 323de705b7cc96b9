package cloud

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"consolas/deploy/work"
	"consolas/model"
)

// The keys of tags, spelt so that every cloud takes them.
const (
	TagID       = "consolas-id"
	TagApp      = "consolas-app"
	TagName     = "consolas-deployment"
	TagDistrict = "consolas-district" // since two districts may be one account and region
	TagMachine  = "consolas-machine"  // on a machine, and on all that was made for it alone
	TagUser     = "consolas-user"
	TagHostKey  = "consolas-host-key"
	TagDisk     = "consolas-disk"
	TagVolume   = "consolas-volume"
	TagInstance = "consolas-instance"
)

// Tags are what a cloud keeps with a thing, by key.
type Tags map[string]string

// OwnerTags are those of everything that a deployment makes.
func OwnerTags(owner work.Deployment) Tags {
	return Tags{TagID: owner.ID, TagApp: owner.App, TagName: owner.Name}
}

// MachineTags are those of a machine and its parts.
func MachineTags(owner work.Deployment, r Request) Tags {
	tags := OwnerTags(owner)
	tags[TagMachine], tags[TagUser] = r.Name, cmp.Or(r.User, DefaultUser)
	return tags
}

// DiskTags are those of a disk.
func DiskTags(owner work.Deployment, d Disk) Tags {
	tags := OwnerTags(owner)
	tags[TagDisk], tags[TagVolume], tags[TagInstance] = d.Name, d.Volume, d.Instance
	return tags
}

// Of reports whether the thing is the deployment's, which alone allows changing it.
func (t Tags) Of(owner work.Deployment) bool { return owner.ID != "" && t[TagID] == owner.ID }

// Namesake gives the id of the thing's deployment, if that is another with the owner's app and name.
func (t Tags) Namesake(owner work.Deployment) (id string, ok bool) {
	id = t[TagID]
	return id, id != "" && id != owner.ID && t[TagApp] == owner.App && t[TagName] == owner.Name
}

// Disk gives what DiskTags recorded.
func (t Tags) Disk() Disk {
	return Disk{Name: t[TagDisk], Volume: t[TagVolume], Instance: t[TagInstance]}
}

// Title is what a cloud's console shows for a thing of the deployment, or with no thing for its network
// and firewall. It is for people: ownership goes by tags.
func Title(owner work.Deployment, thing string) string {
	return strings.TrimSuffix(owner.App+"-"+owner.Name+"-"+owner.ID+"-"+thing, "-")
}

// Arch is the architecture of an offer, by Go's name for it.
func Arch(offer model.Machine) string { return cmp.Or(offer.Labels[model.ArchLabel], "amd64") }

// RootGiB is the size of an offer's root disk.
func RootGiB(offer model.Machine) (int, error) {
	label := cmp.Or(offer.Labels[model.RootDiskLabel], "20GiB")
	number, unit := strings.TrimSuffix(strings.ToLower(label), "gib"), 1
	if tebibytes, ok := strings.CutSuffix(number, "tib"); ok {
		number, unit = tebibytes, 1024
	}
	size, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
	if err != nil || size == 0 {
		return 0, fmt.Errorf("offer %q has the %s %q: give whole GiB, such as 40GiB", offer.Offer, model.RootDiskLabel, label)
	}
	return int(size) * unit, nil
}
