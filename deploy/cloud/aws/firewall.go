package aws

import (
	"cmp"
	"context"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"consolas/deploy/cloud"
)

const (
	allProtocols = "-1"
	ruleQuota    = 60 // of a group, by default
)

// ruleSet is what a security group admits.
type ruleSet struct {
	fromItself bool
	plain      []cloud.Rule
	odd        []types.IpPermission // what no Rule can say, so somebody else has added it
}

func readRules(g types.SecurityGroup) (set ruleSet) {
	for _, p := range g.IpPermissions {
		protocol, port := text(p.IpProtocol), aws.ToInt32(p.FromPort)
		if (protocol == "tcp" || protocol == "udp") && port == aws.ToInt32(p.ToPort) {
			for _, from := range sources(p) {
				set.plain = append(set.plain, cloud.Rule{Protocol: protocol, Port: int(port), From: from})
			}
			p.IpRanges, p.Ipv6Ranges = nil, nil
		}
		pairs := p.UserIdGroupPairs
		p.UserIdGroupPairs = where(pairs, func(pair types.UserIdGroupPair) bool {
			return protocol != allProtocols || text(pair.GroupId) != text(g.GroupId)
		})
		set.fromItself = set.fromItself || len(p.UserIdGroupPairs) < len(pairs)
		if len(p.IpRanges)+len(p.Ipv6Ranges)+len(p.UserIdGroupPairs)+len(p.PrefixListIds) > 0 {
			set.odd = append(set.odd, p)
		}
	}
	return set
}

func sources(p types.IpPermission) (prefixes []netip.Prefix) {
	add := func(cidr *string) {
		if prefix, err := netip.ParsePrefix(text(cidr)); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, r := range p.IpRanges {
		add(r.CidrIp)
	}
	for _, r := range p.Ipv6Ranges {
		add(r.CidrIpv6)
	}
	return prefixes
}

// oddAsRules shows the odd permissions as rules for port 0, which no wanted firewall has.
func (s ruleSet) oddAsRules() (rules []cloud.Rule) {
	for _, p := range s.odd {
		rule := cloud.Rule{Protocol: text(p.IpProtocol)}
		if from := prefer(sources(p)); from != nil {
			rule.From = *from
		}
		rules = append(rules, rule)
	}
	return rules
}

func permissions(rules []cloud.Rule) (all []types.IpPermission) {
	for _, r := range rules {
		p := types.IpPermission{IpProtocol: &r.Protocol, FromPort: new(int32(r.Port)), ToPort: new(int32(r.Port))}
		if r.From.Addr().Is4() {
			p.IpRanges = []types.IpRange{{CidrIp: new(r.From.String())}}
		} else {
			p.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: new(r.From.String())}}
		}
		all = append(all, p)
	}
	return all
}

// admit makes the security group, and gives it exactly the rules. It is nil only if the group had them.
// Changes of rules are throttled hardest, so each kind is one batch.
func (d *driver) admit(ctx context.Context, e *estate, vpc string, f cloud.Firewall, a awaited) error {
	group := prefer(e.groups)
	if group == nil {
		out, err := create(ctx, a, "the security group of "+vpc, d.api.CreateSecurityGroup, d.newGroup(vpc))
		if err != nil {
			return err
		}
		group = &types.SecurityGroup{GroupId: out.GroupId}
	}
	have := readRules(*group)
	missing, surplus := cloud.DiffRules(have.plain, f.Rules)
	add, remove := permissions(missing), append(permissions(surplus), have.odd...)
	if !have.fromItself {
		add = append(add, types.IpPermission{IpProtocol: new(allProtocols), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: group.GroupId}}})
	}
	// Adding comes first where the quota has room, so that what stays admitted is so throughout.
	if len(add) > 0 && (len(remove) == 0 || len(have.odd) == 0 && len(have.plain)+len(add) < ruleQuota) {
		err := do(ctx, d.api.AuthorizeSecurityGroupIngress, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: add})
		if err != nil || len(remove) == 0 {
			return cmp.Or(err, error(unseen))
		}
	}
	if len(remove) > 0 {
		return cmp.Or(do(ctx, d.api.RevokeSecurityGroupIngress, &ec2.RevokeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: remove}), error(unseen))
	}
	return nil
}

// newGroup has a name that is unique in a VPC, so EC2 refuses a second.
func (d *driver) newGroup(vpc string) *ec2.CreateSecurityGroupInput {
	return &ec2.CreateSecurityGroupInput{
		VpcId: &vpc, GroupName: new("consolas-" + d.owner.ID + "-" + text(d.token())[:8]),
		Description: new("Kept by consolas, which undoes other changes"), TagSpecifications: d.shared(types.ResourceTypeSecurityGroup),
	}
}
