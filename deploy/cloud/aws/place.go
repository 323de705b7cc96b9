package aws

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"consolas/deploy/cloud"
	"consolas/model"
)

// place is where in the network a zone's machines go.
type place struct{ subnet, group string }

// zone is the offer's own, or else the first that has its type. It must be the same at each attempt, since a
// token buys a machine in every zone that it is tried in.
func (d *driver) zone(ctx context.Context, offer model.Machine) (string, error) {
	zones, err := d.zones.Get(ctx, offer.Offer, func() ([]string, error) { return d.zonesOffering(ctx, offer.Offer) })
	if err != nil {
		return "", err
	}
	zone := offer.Labels[model.ZoneLabel]
	if len(zone) == 1 {
		zone = d.region + zone
	}
	switch {
	case zone == "" && len(zones) > 0:
		return zones[0], nil
	case slices.Contains(zones, zone):
		return zone, nil
	}
	within := cmp.Or(zone, d.region)
	if d.district.Network != "" {
		within += " where " + d.district.Network + " has a public subnet"
	}
	return "", fmt.Errorf("%w: %q is not offered in %s", cloud.ErrNoCapacity, offer.Offer, within)
}

// zonesOffering lists the zones that have a type, and in a borrowed network also a subnet.
func (d *driver) zonesOffering(ctx context.Context, kind string) ([]string, error) {
	in := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{filter("instance-type", kind)}}
	zones, err := pages(ctx, d.api.DescribeInstanceTypeOfferings, in, &in.NextToken, func(o *ec2.DescribeInstanceTypeOfferingsOutput) (zones []string, _ *string) {
		for _, offering := range o.InstanceTypeOfferings {
			zones = append(zones, text(offering.Location))
		}
		return zones, o.NextToken
	})
	// A region's own zones come before its Local Zones, whose names are longer.
	slices.SortFunc(zones, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	if err != nil || d.district.Network == "" {
		return zones, err
	}
	subnets, err := d.borrowed(ctx)
	return where(zones, func(zone string) bool { return slices.ContainsFunc(subnets, inZone(zone)) }), err
}

func inZone(zone string) func(types.Subnet) bool {
	return func(s types.Subnet) bool { return text(s.AvailabilityZone) == zone }
}

// borrowed gives the public subnets of the district's own network: at least one, in the order of their ids.
func (d *driver) borrowed(ctx context.Context) ([]types.Subnet, error) {
	name := d.district.Network
	subnets, err := d.subnetsNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(subnets) == 0 {
		return nil, fmt.Errorf("%s has no subnet %q, nor a VPC %[2]q with a subnet", d.region, name)
	}
	tables, err := d.tables(ctx, filter("vpc-id", text(subnets[0].VpcId)))
	if err != nil {
		return nil, err
	}
	subnets = where(subnets, func(s types.Subnet) bool {
		table := prefer(tables, routes(s), func(t types.RouteTable) bool {
			return slices.ContainsFunc(t.Associations, func(a types.RouteTableAssociation) bool { return aws.ToBool(a.Main) })
		})
		return table != nil && wayOut(*table) != ""
	})
	if len(subnets) == 0 {
		return nil, fmt.Errorf("the network %q has no default route to an internet gateway, so its machines could not be reached", name)
	}
	slices.SortFunc(subnets, func(a, b types.Subnet) int { return cmp.Compare(text(a.SubnetId), text(b.SubnetId)) })
	return subnets, nil
}

// subnetsNamed reads an id, or else the Name of a VPC, or else that of subnets.
func (d *driver) subnetsNamed(ctx context.Context, name string) ([]types.Subnet, error) {
	if kind, digits, _ := strings.Cut(name, "-"); (kind == "vpc" || kind == "subnet") && len(digits) >= 8 && strings.Trim(digits, "0123456789abcdef") == "" {
		return d.subnets(ctx, filter(kind+"-id", name))
	}
	vpcs, err := d.vpcs(ctx, filter("tag:Name", name))
	if err != nil {
		return nil, err
	}
	which := filter("tag:Name", name)
	if len(vpcs) > 0 {
		which = filter("vpc-id", text(vpcs[0].VpcId))
	}
	subnets, err := d.subnets(ctx, which)
	if len(vpcs) > 1 || slices.ContainsFunc(subnets, func(s types.Subnet) bool { return text(s.VpcId) != text(subnets[0].VpcId) }) {
		return nil, fmt.Errorf("several networks in %s are named %q: give an id", d.region, name)
	}
	return subnets, err
}

func routes(s types.Subnet) func(types.RouteTable) bool {
	return func(t types.RouteTable) bool {
		return slices.ContainsFunc(t.Associations, func(a types.RouteTableAssociation) bool { return text(a.SubnetId) == text(s.SubnetId) })
	}
}

// place finds a zone's subnet, which in our own VPC it makes at first use.
func (d *driver) place(ctx context.Context, zone string) (place, error) {
	return d.places.Get(ctx, zone, func() (p place, err error) {
		a := awaited{}
		err = d.alone(ctx, theNetwork, "the subnet of "+zone, func() error {
			e, err := d.survey(ctx)
			if err != nil {
				return err
			}
			p, err = d.placeIn(ctx, e, zone, a)
			return err
		})
		return p, err
	})
}

func (d *driver) placeIn(ctx context.Context, e *estate, zone string, a awaited) (place, error) {
	group := prefer(e.groups)
	if group == nil {
		return place{}, absent("the district has no firewall yet")
	}
	if d.district.Network != "" {
		subnets, err := d.borrowed(ctx)
		if err != nil {
			return place{}, err
		}
		i := slices.IndexFunc(subnets, inZone(zone))
		if i < 0 {
			return place{}, fmt.Errorf("the network %q has no public subnet there", d.district.Network)
		}
		return place{text(subnets[i].SubnetId), text(group.GroupId)}, nil
	}
	// A double whose making was never answered may show only now. It holds nothing, and the next Prepare deletes it.
	vpc := prefer(e.vpcs, e.hasGroup)
	table := prefer(where(e.tables, func(t types.RouteTable) bool { return text(t.VpcId) == text(group.VpcId) && wayOut(t) != "" }))
	if vpc == nil || table == nil {
		return place{}, absent("the district has no network yet")
	}
	subnet := prefer(where(e.subnets, inZone(zone)))
	if subnet == nil {
		block, err := freeBlock(*vpc, e.subnets)
		if err != nil {
			return place{}, err
		}
		out, err := create(ctx, a, "the subnet", d.api.CreateSubnet, &ec2.CreateSubnetInput{
			VpcId: vpc.VpcId, AvailabilityZone: &zone, CidrBlock: &block, TagSpecifications: d.shared(types.ResourceTypeSubnet),
		})
		if err != nil {
			return place{}, err
		}
		subnet = out.Subnet
	}
	p := place{text(subnet.SubnetId), text(group.GroupId)}
	if routes(*subnet)(*table) {
		return p, nil
	}
	return p, do(ctx, d.api.AssociateRouteTable, &ec2.AssociateRouteTableInput{RouteTableId: table.RouteTableId, SubnetId: subnet.SubnetId})
}

// freeBlock is the first eighth of a VPC that no subnet has. Two who ask at once get the same, which EC2 gives to one.
func freeBlock(vpc types.Vpc, subnets []types.Subnet) (string, error) {
	whole, err := netip.ParsePrefix(text(vpc.CidrBlock))
	if err != nil {
		return "", err
	}
	bits := whole.Bits() + subnetBits
	for i := range uint32(1 << subnetBits) {
		address := whole.Addr().As4()
		binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])+i<<(32-bits))
		block := netip.PrefixFrom(netip.AddrFrom4(address), bits).String()
		if !slices.ContainsFunc(subnets, func(s types.Subnet) bool { return text(s.CidrBlock) == block }) {
			return block, nil
		}
	}
	return "", fmt.Errorf("the range %s has no room for another zone", whole)
}
