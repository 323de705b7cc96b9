package gce

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
)

// A network's rules add up, and the usual ones admit SSH from anywhere. Ours therefore come before the default
// priority of 1000, and end with one that denies the rest. They apply only to machines with our network tag.
const (
	allowPriority = 900
	denyPriority  = 901

	innerRule = "inner"
	denyRule  = "deny"
)

// wanted gives the two rules that every district has, and one for each port and family of addresses. One of
// Compute Engine's rules admits each of its ports from each of its sources, and cannot mix families.
func (d *driver) wanted(network string, rules []cloud.Rule) map[string]*compute.Firewall {
	all := map[string]*compute.Firewall{}
	named := func(thing string) *compute.Firewall {
		name := d.name(thing)
		if all[name] == nil {
			all[name] = &compute.Firewall{
				Name: name, Description: d.shared(), Network: network, Direction: "INGRESS", Priority: allowPriority, TargetTags: []string{d.base},
			}
		}
		return all[name]
	}
	inner, deny := named(innerRule), named(denyRule)
	inner.SourceTags, inner.Allowed = []string{d.base}, []*compute.FirewallAllowed{{IPProtocol: "all"}}
	deny.SourceRanges, deny.Denied, deny.Priority = []string{"0.0.0.0/0"}, []*compute.FirewallDenied{{IPProtocol: "all"}}, denyPriority
	for _, r := range rules {
		if r.Port == 0 {
			continue // List's word for a rule that was changed by hand
		}
		thing := fmt.Sprintf("%s-%d", r.Protocol, r.Port)
		if r.From.Addr().Is6() {
			thing += "-v6"
		}
		f := named(thing)
		f.SourceRanges = append(f.SourceRanges, r.From.String())
		f.Allowed = []*compute.FirewallAllowed{{IPProtocol: r.Protocol, Ports: []string{strconv.Itoa(r.Port)}}}
	}
	return all
}

// alike reports whether a rule acts as the wanted one, which may be nil.
func alike(have, want *compute.Firewall) bool {
	effect := func(f *compute.Firewall) compute.Firewall {
		return compute.Firewall{
			Allowed: f.Allowed, Denied: f.Denied, Direction: f.Direction, Disabled: f.Disabled, Priority: f.Priority,
			SourceRanges: slices.Sorted(slices.Values(f.SourceRanges)), SourceTags: f.SourceTags, SourceServiceAccounts: f.SourceServiceAccounts,
			DestinationRanges: f.DestinationRanges, TargetTags: f.TargetTags, TargetServiceAccounts: f.TargetServiceAccounts,
		}
	}
	return want != nil && reflect.DeepEqual(effect(have), effect(want))
}

// admit changes rules in place, so that what stays admitted is so throughout.
func (d *driver) admit(ctx context.Context, have []*compute.Firewall, want map[string]*compute.Firewall) error {
	var group errgroup.Group
	for _, f := range have {
		if want[f.Name] == nil {
			group.Go(func() error { return undo(ctx, d, d.api.Firewalls.Delete(d.project, f.Name)) })
		}
	}
	for name, wanted := range want {
		if slices.ContainsFunc(have, func(f *compute.Firewall) bool { return f.Name == name && alike(f, wanted) }) {
			continue
		}
		group.Go(func() error {
			f, err := ensure(ctx, d, func() (*compute.Firewall, error) { return find(ctx, d, d.api.Firewalls.Get(d.project, name)) },
				func() error { return change(ctx, d, d.api.Firewalls.Insert(d.project, wanted)) })
			if err != nil || alike(f, wanted) {
				return err
			}
			return change(ctx, d, d.api.Firewalls.Update(d.project, name, wanted))
		})
	}
	return group.Wait()
}

// readFirewall is nil without the two rules that every district has. A rule that was changed by hand shows as one
// for port 0, which no wanted firewall has.
func (d *driver) readFirewall(have []*compute.Firewall) *cloud.Firewall {
	var rules []cloud.Rule
	always, found := d.wanted("", nil), 0
	for _, f := range have {
		if always[f.Name] != nil {
			found++
		}
		own := rulesOf(f)
		if !alike(f, d.wanted("", own)[f.Name]) {
			own = []cloud.Rule{{Protocol: f.Name}}
		}
		rules = append(rules, own...)
	}
	if found < len(always) {
		return nil
	}
	return &cloud.Firewall{Rules: cloud.SortRules(rules)}
}

func rulesOf(f *compute.Firewall) (rules []cloud.Rule) {
	if len(f.Allowed) != 1 || len(f.Allowed[0].Ports) != 1 {
		return nil
	}
	port, _ := strconv.Atoi(f.Allowed[0].Ports[0]) // a range is 0
	for _, source := range f.SourceRanges {
		if from, err := netip.ParsePrefix(source); err == nil {
			rules = append(rules, cloud.Rule{Protocol: f.Allowed[0].IPProtocol, Port: port, From: from})
		}
	}
	return rules
}
