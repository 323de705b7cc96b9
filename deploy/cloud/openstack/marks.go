package openstack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"consolas/deploy/cloud"
)

// The tags that only this driver needs.
const (
	tagPrivate = "consolas-private" // a server's first address, since Neutron keeps no order among a port's
	tagLasting = "consolas-lasting" // on the lasting address
	tagZone    = "consolas-zone"    // of the machine that a volume was made for; Cinder's zones may be others
	tagSelf    = "consolas-self"    // a volume's own id, once it may hold data
)

// describe puts tags in a description, which Neutron takes in the creating call. Its own tags come only after.
func describe(tags cloud.Tags) string {
	values := url.Values{}
	for key, value := range tags {
		values.Set(key, value)
	}
	return values.Encode()
}

func described(description string) cloud.Tags {
	values, _ := url.ParseQuery(description) // what does not parse is a stranger's
	tags := cloud.Tags{}
	for key := range values {
		tags[key] = values.Get(key)
	}
	return tags
}

// here adds the district to tags.
func (d *driver) here(tags cloud.Tags) cloud.Tags {
	tags[cloud.TagDistrict] = d.district.Name
	return tags
}

func (d *driver) owns(tags cloud.Tags) bool {
	return tags.Of(d.owner) && tags[cloud.TagDistrict] == d.district.Name
}

func (d *driver) sharedMark() string { return describe(d.here(cloud.OwnerTags(d.owner))) }

// machineMark leaves out the app and the name, as a description holds only 255 characters.
func (d *driver) machineMark(machine string) string {
	return describe(d.here(cloud.Tags{cloud.TagID: d.owner.ID, cloud.TagMachine: machine}))
}

func (d *driver) lastingMark() string {
	return describe(d.here(cloud.Tags{cloud.TagID: d.owner.ID, tagLasting: "yes"}))
}

// thing is what all of Neutron's resources have.
type thing struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Project     string    `json:"project_id"`
	Created     time.Time `json:"created_at"`
}

func (t thing) common() thing    { return t }
func (t thing) tags() cloud.Tags { return described(t.Description) }

type resource interface{ common() thing }

type (
	port struct {
		thing
		Network string    `json:"network_id"`
		Device  string    `json:"device_id"`
		Fixed   []fixedIP `json:"fixed_ips"`
	}
	fixedIP struct {
		Subnet  string `json:"subnet_id"`
		Address string `json:"ip_address,omitempty"`
	}
	floatingIP struct {
		thing
		Address string `json:"floating_ip_address"`
		Port    string `json:"port_id"`
		Fixed   string `json:"fixed_ip_address"`
	}
	network struct {
		thing
		External bool `json:"router:external"`
		Default  bool `json:"is_default"`
	}
	subnet struct {
		thing
		Network   string   `json:"network_id"`
		Version   int      `json:"ip_version"`
		Resolvers []string `json:"dns_nameservers"`
	}
)

// inProject lists the project's own of a Neutron collection, the oldest first. Anyone can write our mark on
// a network of theirs and share it with us.
func inProject[T resource](ctx context.Context, d *driver, collection string, query url.Values) ([]T, error) {
	query.Set("project_id", d.project)
	all, err := list[T](ctx, d.neutron, collection, query)
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(a.common().Created.Compare(b.common().Created), cmp.Compare(a.common().ID, b.common().ID))
	})
	return only(all, func(t T) bool { return t.common().Project == d.project }), err
}

// owned lists the deployment's things in a Neutron collection.
func owned[T resource](ctx context.Context, d *driver, collection string) ([]T, error) {
	all, err := inProject[T](ctx, d, collection, url.Values{})
	return only(all, func(t T) bool { return d.owns(t.common().tags()) }), err
}

// marked lists the things that have exactly one of our marks.
func marked[T resource](ctx context.Context, d *driver, collection, mark string) ([]T, error) {
	all, err := inProject[T](ctx, d, collection, url.Values{"description": {mark}})
	return only(all, func(t T) bool { return t.common().Description == mark && d.owner.ID != "" }), err
}

// discard deletes things of a Neutron collection.
func discard[T resource](ctx context.Context, d *driver, collection string, things []T) error {
	for _, t := range things {
		id := t.common().ID
		err := remove(ctx, collection+"/"+id, func() error {
			_, err := d.neutron.Delete(ctx, d.neutron.ServiceURL(collection, id), nil) //nolint:bodyclose // the library does
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep deletes all of a Neutron collection that has a mark.
func (d *driver) sweep(ctx context.Context, collection, mark string) error {
	things, err := marked[thing](ctx, d, collection, mark)
	if err != nil {
		return err
	}
	return discard(ctx, d, collection, things)
}

// extract reads Neutron's reply, which has one key, into one of our types.
func extract[T resource](r gophercloud.Result) (*T, error) {
	var body map[string]T
	err := r.ExtractInto(&body)
	for _, t := range body {
		return &t, err
	}
	return nil, cmp.Or(err, errEmptyReply)
}
