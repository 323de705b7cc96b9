package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"consolas/deploy/cloud"
)

const (
	theNetwork = "the network" // for turns
	anywhere   = "0.0.0.0/0"
	subnetBits = 3 // a range is cut in eight, and no region has more zones
)

func (d *driver) Prepare(ctx context.Context, f cloud.Firewall) error {
	defer d.places.Clear()
	a := awaited{}
	return d.alone(ctx, theNetwork, "the network and firewall in "+d.region, func() error {
		e, err := d.survey(ctx)
		if err != nil {
			return err
		}
		vpc, err := d.home(ctx, e, a)
		if err != nil {
			return err
		}
		if doubles := e.doubles(vpc); len(doubles.words()) > 0 {
			return cmp.Or(d.remove(ctx, doubles), error(unseen))
		}
		if d.district.Network == "" {
			if err := d.connect(ctx, e, vpc, a); err != nil {
				return err
			}
		}
		if err := d.admit(ctx, e, vpc, f, a); err != nil || d.prepared(e) {
			return err
		}
		return unseen
	})
}

// home gives the id of the VPC to use, which it makes if need be.
func (d *driver) home(ctx context.Context, e *estate, a awaited) (vpc string, err error) {
	if d.district.Network != "" {
		subnets, err := d.borrowed(ctx)
		if err != nil {
			return "", err
		}
		vpc = text(subnets[0].VpcId)
	} else if best := prefer(e.vpcs, e.hasMachine, e.hasGroup); best != nil {
		vpc = text(best.VpcId)
	}
	for _, i := range e.instances {
		if in := text(i.VpcId); in != "" && in != vpc {
			return "", fmt.Errorf("machine %s is in the network %s, which cannot change under it: move to a new district instead", machineOf(i).Name, in)
		}
	}
	if vpc != "" {
		return vpc, nil
	}
	block, err := d.block()
	if err != nil {
		return "", err
	}
	out, err := create(ctx, a, "the VPC", d.api.CreateVpc, &ec2.CreateVpcInput{
		CidrBlock: new(block.String()), TagSpecifications: d.shared(types.ResourceTypeVpc),
	})
	if err != nil {
		return "", err
	}
	return text(out.Vpc.VpcId), nil
}

// block is the district's range, if EC2 takes it and its eighths.
func (d *driver) block() (netip.Prefix, error) {
	block, err := netip.ParsePrefix(d.district.Range)
	if err != nil || !block.Addr().Is4() || block.Bits() < 16 || block.Bits() > 28-subnetBits {
		return block, fmt.Errorf("the range %q does not suit a VPC: give an IPv4 prefix from /16 to /%d", d.district.Range, 28-subnetBits)
	}
	return block.Masked(), nil
}

func (e *estate) hasMachine(v types.Vpc) bool {
	return slices.ContainsFunc(e.instances, func(i types.Instance) bool { return text(i.VpcId) == text(v.VpcId) })
}

func (e *estate) hasGroup(v types.Vpc) bool {
	return slices.ContainsFunc(e.groups, func(g types.SecurityGroup) bool { return text(g.VpcId) == text(v.VpcId) })
}

// doubles is what is not needed beside the given VPC and the best gateway and route table for it.
func (e *estate) doubles(vpc string) *estate {
	var gateway, table *string
	attached := func(to string) func(types.InternetGateway) bool {
		return func(g types.InternetGateway) bool { return attachedTo(g) == to }
	}
	ownVPC := len(e.vpcs) == 0 || slices.ContainsFunc(e.vpcs, func(v types.Vpc) bool { return text(v.VpcId) == vpc })
	if g := prefer(e.gateways, attached(vpc), attached("")); g != nil && ownVPC && (attached(vpc)(*g) || attached("")(*g)) {
		gateway = g.InternetGatewayId
	}
	within := where(e.tables, func(t types.RouteTable) bool { return text(t.VpcId) == vpc })
	if t := prefer(within, func(t types.RouteTable) bool { return len(t.Associations) > 0 }); t != nil {
		table = t.RouteTableId
	}
	return &estate{
		vpcs:     where(e.vpcs, func(x types.Vpc) bool { return text(x.VpcId) != vpc }),
		subnets:  where(e.subnets, func(x types.Subnet) bool { return text(x.VpcId) != vpc }),
		groups:   where(e.groups, func(x types.SecurityGroup) bool { return text(x.VpcId) != vpc }),
		gateways: where(e.gateways, func(x types.InternetGateway) bool { return x.InternetGatewayId != gateway }),
		tables:   where(e.tables, func(x types.RouteTable) bool { return x.RouteTableId != table }),
	}
}

func attachedTo(g types.InternetGateway) (vpc string) {
	if len(g.Attachments) == 0 {
		return ""
	}
	return text(g.Attachments[0].VpcId)
}

// wayOut is the internet gateway to which a table's default route leads, if it does.
func wayOut(t types.RouteTable) string {
	for _, r := range t.Routes {
		if text(r.DestinationCidrBlock) == anywhere && r.State != types.RouteStateBlackhole && strings.HasPrefix(text(r.GatewayId), "igw-") {
			return text(r.GatewayId)
		}
	}
	return ""
}

// connect gives our VPC a gateway and a route to it. The table is not the VPC's main one, which has no tags.
func (d *driver) connect(ctx context.Context, e *estate, vpc string, a awaited) error {
	gateway, table := prefer(e.gateways), prefer(e.tables)
	if gateway == nil {
		out, err := create(ctx, a, "the gateway of "+vpc, d.api.CreateInternetGateway, &ec2.CreateInternetGatewayInput{
			TagSpecifications: d.shared(types.ResourceTypeInternetGateway),
		})
		if err != nil {
			return err
		}
		gateway = out.InternetGateway
	}
	if attachedTo(*gateway) == "" {
		if err := do(ctx, d.api.AttachInternetGateway, &ec2.AttachInternetGatewayInput{InternetGatewayId: gateway.InternetGatewayId, VpcId: &vpc}); err != nil {
			return err
		}
	}
	if table == nil {
		out, err := create(ctx, a, "the route table of "+vpc, d.api.CreateRouteTable, &ec2.CreateRouteTableInput{
			VpcId: &vpc, TagSpecifications: d.shared(types.ResourceTypeRouteTable),
		})
		if err != nil {
			return err
		}
		table = out.RouteTable
	}
	if wayOut(*table) == text(gateway.InternetGatewayId) {
		return nil
	}
	if slices.ContainsFunc(table.Routes, func(r types.Route) bool { return text(r.DestinationCidrBlock) == anywhere }) {
		return do(ctx, d.api.ReplaceRoute, &ec2.ReplaceRouteInput{
			RouteTableId: table.RouteTableId, DestinationCidrBlock: new(anywhere), GatewayId: gateway.InternetGatewayId,
		})
	}
	return do(ctx, d.api.CreateRoute, &ec2.CreateRouteInput{
		RouteTableId: table.RouteTableId, DestinationCidrBlock: new(anywhere), GatewayId: gateway.InternetGatewayId,
	})
}

func (d *driver) Clear(ctx context.Context) error {
	defer d.places.Clear()
	return d.alone(ctx, theNetwork, "the deletion of the network and firewall in "+d.region, func() error {
		e, err := d.survey(ctx)
		if err != nil || len(e.words())+len(e.addresses) == 0 {
			return err
		}
		for _, i := range e.instances {
			if i.State.Name != types.InstanceStateNameShuttingDown {
				return fmt.Errorf("machine %s still uses them", machineOf(i).Name)
			}
		}
		return cmp.Or(d.remove(ctx, e), error(unseen))
	})
}

// remove deletes addresses, groups and the parts of networks, each before what it depends on.
func (d *driver) remove(ctx context.Context, e *estate) (err error) {
	// then makes a call unless an earlier one has failed.
	then := func(call func() error) {
		if err == nil {
			err = call()
		}
	}
	for _, x := range e.addresses {
		then(func() error { return d.release(ctx, x) })
	}
	for _, x := range e.groups {
		then(func() error {
			return undo(ctx, d.api.DeleteSecurityGroup, &ec2.DeleteSecurityGroupInput{GroupId: x.GroupId})
		})
	}
	for _, x := range e.tables {
		for _, a := range x.Associations {
			then(func() error {
				return undo(ctx, d.api.DisassociateRouteTable, &ec2.DisassociateRouteTableInput{AssociationId: a.RouteTableAssociationId})
			})
		}
		then(func() error {
			return undo(ctx, d.api.DeleteRouteTable, &ec2.DeleteRouteTableInput{RouteTableId: x.RouteTableId})
		})
	}
	for _, x := range e.subnets {
		then(func() error { return undo(ctx, d.api.DeleteSubnet, &ec2.DeleteSubnetInput{SubnetId: x.SubnetId}) })
	}
	for _, x := range e.gateways {
		for _, a := range x.Attachments {
			then(func() error {
				return undo(ctx, d.api.DetachInternetGateway, &ec2.DetachInternetGatewayInput{InternetGatewayId: x.InternetGatewayId, VpcId: a.VpcId})
			})
		}
		then(func() error {
			return undo(ctx, d.api.DeleteInternetGateway, &ec2.DeleteInternetGatewayInput{InternetGatewayId: x.InternetGatewayId})
		})
	}
	for _, x := range e.vpcs {
		then(func() error { return undo(ctx, d.api.DeleteVpc, &ec2.DeleteVpcInput{VpcId: x.VpcId}) })
	}
	return err
}
