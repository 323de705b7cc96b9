package openstack

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"

	"consolas/deploy/cloud"
)

type group struct {
	thing
	Rules []rule `json:"security_group_rules"`
}

type rule struct {
	thing
	Direction string `json:"direction"`
	Family    string `json:"ethertype"`
	Protocol  string `json:"protocol"`
	Low       int    `json:"port_range_min"`
	High      int    `json:"port_range_max"`
	Prefix    string `json:"remote_ip_prefix"`
	Group     string `json:"remote_group_id"`
	Addresses string `json:"remote_address_group_id"`
}

// mutual reports whether this is the rule by which the machines reach each other.
func (r rule) mutual(g *group) bool {
	return r.Direction == "ingress" && r.Family == "IPv4" && r.Group == g.ID && r.Protocol == ""
}

// admits gives an inbound rule in our terms. One that we could not have made gets port 0, so it is never wanted.
func (r rule) admits() cloud.Rule {
	all := netip.IPv4Unspecified()
	if r.Family == "IPv6" {
		all = netip.IPv6Unspecified()
	}
	from, _ := netip.ParsePrefix(r.Prefix) // none is all
	admitted := cloud.Rule{Protocol: cmp.Or(r.Protocol, "any"), From: cmp.Or(from, netip.PrefixFrom(all, 0)).Masked()}
	if r.Low == r.High && r.Group == "" && r.Addresses == "" {
		admitted.Port = r.Low
	}
	return admitted
}

// inbound gives the rules for what comes from outside, and whether the machines reach each other.
func (g *group) inbound() (outside []rule, mutual bool) {
	outside = only(slices.Clone(g.Rules), func(r rule) bool { return r.Direction == "ingress" && !r.mutual(g) })
	return outside, slices.ContainsFunc(g.Rules, func(r rule) bool { return r.mutual(g) })
}

// firewall is nil until the group has had its first rules, which come in one call.
func (g *group) firewall() *cloud.Firewall {
	outside, mutual := g.inbound()
	if !mutual {
		return nil
	}
	return &cloud.Firewall{Rules: admitted(outside)}
}

func admitted(inbound []rule) (all []cloud.Rule) {
	for _, r := range inbound {
		all = append(all, r.admits())
	}
	return cloud.SortRules(all)
}

// admit makes the security group, and gives it exactly these rules.
func (d *driver) admit(ctx context.Context, want []cloud.Rule) error {
	return try(ctx, func() error {
		g, err := ensureShared[group](ctx, d, "the security group", "security-groups", func() gophercloud.Result {
			return groups.Create(ctx, d.neutron, groups.CreateOpts{Name: d.title(""), Description: d.sharedMark()}).Result
		})
		if err != nil {
			return err
		}
		have, mutual := g.inbound()
		add, drop := cloud.DiffRules(admitted(have), want)
		stale := only(have, func(r rule) bool { return slices.Contains(drop, r.admits()) })

		// Adding comes first, so that a prefix that changes shuts nobody out in between. But the stale rules
		// may be what fills the quota, or what Neutron takes for the same.
		err = plain(d.addRules(ctx, g.ID, add, !mutual))
		conflict := refused(err).status == http.StatusConflict
		if err == nil || conflict {
			if err := discard(ctx, d, "security-group-rules", stale); err != nil {
				return err
			}
		}
		if conflict && len(stale) > 0 {
			err = again(err, http.StatusConflict)
		}
		return failed("adding rules to the security group", err)
	})
}

// addRules makes all or none.
func (d *driver) addRules(ctx context.Context, group string, add []cloud.Rule, mutual bool) error {
	var all []rules.CreateOpts
	inbound := rules.CreateOpts{SecGroupID: group, Direction: rules.DirIngress, EtherType: rules.EtherType4}
	for _, r := range add {
		one := inbound
		one.Protocol, one.PortRangeMin, one.PortRangeMax = rules.RuleProtocol(r.Protocol), r.Port, r.Port
		if one.RemoteIPPrefix = r.From.String(); r.From.Addr().Is6() {
			one.EtherType = rules.EtherType6
		}
		all = append(all, one)
	}
	if mutual {
		inbound.RemoteGroupID = group
		all = append(all, inbound)
	}
	if len(all) == 0 {
		return nil
	}
	return rules.CreateBulk(ctx, d.neutron, all).Err
}
