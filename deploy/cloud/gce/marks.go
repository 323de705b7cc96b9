package gce

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
	"consolas/deploy/work"
	"consolas/model"
)

const (
	longestName   = 63 // of a thing, and of a label's value
	anyDeployment = "name eq consolas-.*"
)

func digest(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:bytes])
}

func baseName(owner work.Deployment, d model.District) string {
	return "consolas-" + owner.ID + "-" + digest(d.Name, 3)
}

// tame keeps what names and labels may hold.
func tame(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.TrimRight(text[:min(len(text), limit)], "-")
}

// name ends with a digest where it had to be changed, so that two things stay two.
func (d *driver) name(thing string) string {
	name := d.base + "-" + thing
	if tame(name, longestName) != name {
		return tame(name, longestName-9) + "-" + digest(thing, 4)
	}
	return name
}

// machineName is also that of the machine's root disk and target instance.
func (d *driver) machineName(machine string) string { return d.name("m-" + machine) }

func (d *driver) diskName(disk string) string { return d.name("d-" + disk) }

// describe writes tags as a description. Unlike labels, every kind of thing has one from its making, of any text.
func (d *driver) describe(tags cloud.Tags) string {
	tags[cloud.TagDistrict] = d.district.Name
	text, _ := json.Marshal(tags) // texts always can be
	return string(text)
}

// shared describes what belongs to no one machine or disk.
func (d *driver) shared() string { return d.describe(cloud.OwnerTags(d.owner)) }

// labels are for bills. Nothing reads them back.
func (d *driver) labels(tags cloud.Tags) map[string]string {
	labels := map[string]string{cloud.TagDistrict: tame(d.district.Name, longestName)}
	for key, value := range tags {
		labels[key] = tame(value, longestName)
	}
	return labels
}

// tagsOf gives none for a description that is not ours.
func tagsOf(description string) (tags cloud.Tags) {
	if json.Unmarshal([]byte(description), &tags) != nil {
		return nil
	}
	return tags
}

// resource is a kind of thing that the driver makes.
type resource interface {
	*compute.Instance | *compute.Disk | *compute.TargetInstance | *compute.Address | *compute.ForwardingRule |
		*compute.Firewall | *compute.Subnetwork | *compute.Network
}

func markOf[R resource](thing R) (name string, tags cloud.Tags) {
	switch r := any(thing).(type) {
	case *compute.Instance:
		return r.Name, tagsOf(r.Description)
	case *compute.Disk:
		return r.Name, tagsOf(r.Description)
	case *compute.TargetInstance:
		return r.Name, tagsOf(r.Description)
	case *compute.Address:
		return r.Name, tagsOf(r.Description)
	case *compute.ForwardingRule:
		return r.Name, tagsOf(r.Description)
	case *compute.Firewall:
		return r.Name, tagsOf(r.Description)
	case *compute.Subnetwork:
		return r.Name, tagsOf(r.Description)
	case *compute.Network:
		return r.Name, tagsOf(r.Description)
	}
	return "", nil
}

// owns also goes by the name, since a copy that somebody makes of a thing keeps its description.
func (d *driver) owns(name string, tags cloud.Tags) bool {
	switch {
	case !tags.Of(d.owner) || tags[cloud.TagDistrict] != d.district.Name:
		return false
	case tags[cloud.TagDisk] != "":
		return name == d.diskName(tags[cloud.TagDisk])
	case tags[cloud.TagMachine] != "":
		return name == d.machineName(tags[cloud.TagMachine])
	}
	return strings.HasPrefix(name, d.base)
}

// same compares links, which come whole or in part, and with one of several hosts.
func same(a, b string) bool {
	return a[max(0, strings.Index(a, "projects/")):] == b[max(0, strings.Index(b, "projects/")):]
}
