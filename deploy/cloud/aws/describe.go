package aws

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"consolas/deploy/cloud"
)

// pages follows a list to its end, which an empty page is not. The token is the field of in.
func pages[I, O, T any](ctx context.Context, op operation[I, O], in *I, token **string, page func(*O) ([]T, *string)) (all []T, err error) {
	for {
		out, err := call(ctx, op, in)
		if err != nil {
			return nil, err
		}
		items, next := page(out)
		all = append(all, items...)
		if *token = next; text(next) == "" {
			return all, nil
		}
	}
}

func (d *driver) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	in := &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(1000))}
	return pages(ctx, d.api.DescribeInstances, in, &in.NextToken, func(o *ec2.DescribeInstancesOutput) (all []types.Instance, _ *string) {
		for _, r := range o.Reservations {
			all = append(all, r.Instances...)
		}
		return all, o.NextToken
	})
}

// volumes leaves out deleted ones, which EC2 lists for a while.
func (d *driver) volumes(ctx context.Context, filters ...types.Filter) ([]types.Volume, error) {
	in := &ec2.DescribeVolumesInput{Filters: filters, MaxResults: new(int32(500))}
	return pages(ctx, d.api.DescribeVolumes, in, &in.NextToken, func(o *ec2.DescribeVolumesOutput) ([]types.Volume, *string) {
		return where(o.Volumes, func(v types.Volume) bool { return v.State != types.VolumeStateDeleted }), o.NextToken
	})
}

func (d *driver) vpcs(ctx context.Context, filters ...types.Filter) ([]types.Vpc, error) {
	in := &ec2.DescribeVpcsInput{Filters: filters}
	return pages(ctx, d.api.DescribeVpcs, in, &in.NextToken, func(o *ec2.DescribeVpcsOutput) ([]types.Vpc, *string) {
		return o.Vpcs, o.NextToken
	})
}

func (d *driver) subnets(ctx context.Context, filters ...types.Filter) ([]types.Subnet, error) {
	in := &ec2.DescribeSubnetsInput{Filters: filters}
	return pages(ctx, d.api.DescribeSubnets, in, &in.NextToken, func(o *ec2.DescribeSubnetsOutput) ([]types.Subnet, *string) {
		return o.Subnets, o.NextToken
	})
}

func (d *driver) gateways(ctx context.Context, filters ...types.Filter) ([]types.InternetGateway, error) {
	in := &ec2.DescribeInternetGatewaysInput{Filters: filters}
	return pages(ctx, d.api.DescribeInternetGateways, in, &in.NextToken, func(o *ec2.DescribeInternetGatewaysOutput) ([]types.InternetGateway, *string) {
		return o.InternetGateways, o.NextToken
	})
}

func (d *driver) tables(ctx context.Context, filters ...types.Filter) ([]types.RouteTable, error) {
	in := &ec2.DescribeRouteTablesInput{Filters: filters}
	return pages(ctx, d.api.DescribeRouteTables, in, &in.NextToken, func(o *ec2.DescribeRouteTablesOutput) ([]types.RouteTable, *string) {
		return o.RouteTables, o.NextToken
	})
}

func (d *driver) groups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	in := &ec2.DescribeSecurityGroupsInput{Filters: filters}
	return pages(ctx, d.api.DescribeSecurityGroups, in, &in.NextToken, func(o *ec2.DescribeSecurityGroupsOutput) ([]types.SecurityGroup, *string) {
		return o.SecurityGroups, o.NextToken
	})
}

func (d *driver) addresses(ctx context.Context, filters ...types.Filter) ([]types.Address, error) {
	out, err := call(ctx, d.api.DescribeAddresses, &ec2.DescribeAddressesInput{Filters: filters})
	if err != nil {
		return nil, err
	}
	return out.Addresses, nil
}

// ours asks EC2 for the deployment's things. Filters take wildcards, so what comes back is checked with owns.
func (d *driver) ours() types.Filter { return filter("tag:"+cloud.TagID, d.owner.ID) }

// estate is what the deployment has in the district, each kind in the order of its ids.
type estate struct {
	instances []types.Instance // but for terminated ones
	volumes   []types.Volume
	addresses []types.Address
	vpcs      []types.Vpc
	subnets   []types.Subnet
	gateways  []types.InternetGateway
	tables    []types.RouteTable
	groups    []types.SecurityGroup
	others    []string // the ids of namesakes
}

// survey reads the whole estate, and on the way the namesakes, in one round of calls.
func (d *driver) survey(ctx context.Context) (*estate, error) {
	e := &estate{}
	group, ctx := errgroup.WithContext(ctx)
	s := &surveyor{driver: d, group: group, estate: e}
	living := func(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
		all, err := d.instances(ctx, filters...)
		return slices.DeleteFunc(all, terminated), err
	}
	gather(ctx, s, &e.instances, living, func(x types.Instance) (*string, []types.Tag) { return x.InstanceId, x.Tags })
	gather(ctx, s, &e.volumes, d.volumes, func(x types.Volume) (*string, []types.Tag) { return x.VolumeId, x.Tags })
	gather(ctx, s, &e.addresses, d.addresses, func(x types.Address) (*string, []types.Tag) { return x.AllocationId, x.Tags })
	gather(ctx, s, &e.vpcs, d.vpcs, func(x types.Vpc) (*string, []types.Tag) { return x.VpcId, x.Tags })
	gather(ctx, s, &e.subnets, d.subnets, func(x types.Subnet) (*string, []types.Tag) { return x.SubnetId, x.Tags })
	gather(ctx, s, &e.gateways, d.gateways, func(x types.InternetGateway) (*string, []types.Tag) { return x.InternetGatewayId, x.Tags })
	gather(ctx, s, &e.tables, d.tables, func(x types.RouteTable) (*string, []types.Tag) { return x.RouteTableId, x.Tags })
	gather(ctx, s, &e.groups, d.groups, func(x types.SecurityGroup) (*string, []types.Tag) { return x.GroupId, x.Tags })
	err := group.Wait()
	slices.Sort(e.others)
	e.others = slices.Compact(e.others)
	return e, err
}

type surveyor struct {
	driver *driver
	group  *errgroup.Group
	mu     sync.Mutex
	estate *estate
}

func gather[T any](ctx context.Context, s *surveyor, into *[]T,
	list func(context.Context, ...types.Filter) ([]T, error), identify func(T) (*string, []types.Tag),
) {
	s.group.Go(func() error {
		all, err := list(ctx, filter("tag-key", cloud.TagID))
		s.mu.Lock()
		defer s.mu.Unlock()
		byID := map[string]T{}
		for _, thing := range all {
			id, tags := identify(thing)
			if s.driver.owns(tags) {
				byID[text(id)] = thing
			} else if other, ok := tagsOf(tags).Namesake(s.driver.owner); ok {
				s.estate.others = append(s.estate.others, other)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(byID)) {
			*into = append(*into, byID[id])
		}
		return err
	})
}

// where gives the things that pass, in a new slice.
func where[T any](things []T, pass func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(things), func(thing T) bool { return !pass(thing) })
}

// prefer gives the first thing that meets the earliest wish that any meets, or else the first, or else nil.
func prefer[T any](things []T, wishes ...func(T) bool) *T {
	for _, wish := range wishes {
		if i := slices.IndexFunc(things, wish); i >= 0 {
			return &things[i]
		}
	}
	if len(things) == 0 {
		return nil
	}
	return &things[0]
}
