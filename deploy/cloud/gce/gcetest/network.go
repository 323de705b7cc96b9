package gcetest

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"

	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud"
)

// remove deletes what nothing uses.
func remove[T json.Marshaler](s *Service, t table[T]) changer {
	return func(_ *call, link string) (func() *refusal, *refusal) {
		if user := s.user(link); user != "" {
			return nil, inUse(link, user)
		}
		return func() *refusal { delete(t, link); return nil }, nil
	}
}

// user is something that needs a thing, or empty.
func (s *Service) user(link string) string {
	for _, i := range s.instances {
		if i.NetworkInterfaces[0].Subnetwork == link {
			return i.SelfLink
		}
	}
	for _, subnet := range s.subnets {
		if subnet.Network == link {
			return subnet.SelfLink
		}
	}
	for _, f := range s.firewalls {
		if f.Network == link {
			return f.SelfLink
		}
	}
	for _, rule := range s.rules {
		if a := s.addresses[link]; rule.Target == link || a != nil && a.Address == rule.IPAddress {
			return rule.SelfLink
		}
	}
	return ""
}

func (s *Service) insertNetwork(c *call, link string) (func() *refusal, *refusal) {
	n := decode[compute.Network](c)
	if auto := decode[struct{ AutoCreateSubnetworks *bool }](c).AutoCreateSubnetworks; auto == nil || *auto {
		return nil, invalid("The service has no legacy or auto mode networks.")
	}
	return func() *refusal {
		n.Id, n.SelfLink, n.Mtu = s.newID(), link, cmp.Or(n.Mtu, 1460)
		s.networks[link] = n
		return nil
	}, nil
}

func (s *Service) insertSubnet(c *call, link string) (func() *refusal, *refusal) {
	subnet := decode[compute.Subnetwork](c)
	if subnet.Network = whole(subnet.Network); s.networks[subnet.Network] == nil {
		return nil, notFound(subnet.Network)
	} else if block, err := netip.ParsePrefix(subnet.IpCidrRange); err != nil || block != block.Masked() {
		return nil, invalid("Invalid value for field 'resource.ipCidrRange': '%s'.", subnet.IpCidrRange)
	}
	return func() *refusal {
		subnet.Id, subnet.SelfLink, subnet.Purpose = s.newID(), link, cmp.Or(subnet.Purpose, "PRIVATE")
		s.subnets[link] = subnet
		return nil
	}, nil
}

func (s *Service) putFirewall(c *call, link string) (func() *refusal, *refusal) {
	f, families := decode[compute.Firewall](c), map[bool]bool{}
	for _, source := range f.SourceRanges {
		from, err := netip.ParsePrefix(source)
		if families[from.Addr().Is4()] = true; err != nil || len(families) > 1 {
			return nil, invalid("Invalid value for field 'resource.sourceRanges': '%s'. Must be CIDR ranges of one family.", source)
		}
	}
	switch f.Network = whole(f.Network); {
	case s.networks[f.Network] == nil:
		return nil, notFound(f.Network)
	case cmp.Or(s.firewalls[link], f).Network != f.Network:
		return nil, invalid("The network of a firewall rule cannot change.")
	case (len(f.Allowed) == 0) == (len(f.Denied) == 0):
		return nil, invalid("Exactly one of allowed and denied must be given.")
	}
	return func() *refusal {
		f.Id, f.SelfLink, f.Direction, f.Priority = s.newID(), link, cmp.Or(f.Direction, "INGRESS"), cmp.Or(f.Priority, 1000)
		s.firewalls[link] = f
		return nil
	}, nil
}

func (s *Service) insertAddress(c *call, link string) (func() *refusal, *refusal) {
	return func() *refusal {
		a := decode[compute.Address](c)
		a.Id, a.SelfLink, a.Address = s.newID(), link, s.backing.Address().String()
		s.addresses[link] = a
		return nil
	}, nil
}

func (s *Service) insertTarget(c *call, link string) (func() *refusal, *refusal) {
	target := decode[compute.TargetInstance](c)
	if target.Instance = whole(target.Instance); s.instances[target.Instance] == nil {
		return nil, notFound(target.Instance)
	}
	return func() *refusal {
		target.Id, target.SelfLink, target.Zone, target.NatPolicy = s.newID(), link, project+"zones/"+c.values["zone"], "NO_NAT"
		s.targets[link] = target
		return nil
	}, nil
}

func (s *Service) insertRule(c *call, link string) (func() *refusal, *refusal) {
	rule, free := decode[compute.ForwardingRule](c), false
	for _, a := range s.addresses {
		free = free || a.Address == rule.IPAddress && s.user(a.SelfLink) == ""
	}
	switch rule.Target = whole(rule.Target); {
	case s.targets[rule.Target] == nil:
		return nil, notFound(rule.Target)
	case !free:
		return nil, invalid("Invalid value for field 'resource.IPAddress': '%s'. It is not reserved, or is in use.", rule.IPAddress)
	case rule.IPProtocol != "L3_DEFAULT" || !rule.AllPorts || rule.LoadBalancingScheme != "EXTERNAL":
		return nil, invalid("The service knows only external forwarding of all protocols and ports.")
	}
	return func() *refusal {
		rule.Id, rule.SelfLink = s.newID(), link
		s.rules[link] = rule
		return nil
	}, nil
}

func (s *Service) setTarget(c *call, link string) (func() *refusal, *refusal) {
	target := whole(decode[compute.TargetReference](c).Target)
	if s.targets[target] == nil {
		return nil, notFound(target)
	}
	return func() *refusal { s.rules[link].Target = target; return nil }, nil
}

// connect tells the backing what has changed about what machines admit, and where addresses are forwarded.
func (s *Service) connect() {
	for link, m := range s.machines {
		if rules := s.admitted(s.instances[link]); !slices.Equal(rules, m.admits) {
			m.admits = rules
			s.note(s.backing.Admit(m.id, rules))
		}
	}
	leads := map[string]string{}
	for _, rule := range s.rules {
		if m := s.machines[s.targets[rule.Target].Instance]; m != nil {
			leads[rule.IPAddress] = m.id
		}
	}
	for _, some := range []map[string]string{s.leads, leads} {
		for text := range some {
			if address := netip.MustParseAddr(text); s.leads[text] != leads[text] {
				s.note(s.backing.Lead(address, leads[text], address))
				s.leads[text] = leads[text]
			}
		}
	}
}

// admitted knows rules that allow single ports, and those that deny everything.
func (s *Service) admitted(i *compute.Instance) (rules []cloud.Rule) {
	var applying []*compute.Firewall
	denied := int64(65535)
	for _, f := range s.firewalls {
		tagged := len(f.TargetTags) == 0 || slices.ContainsFunc(f.TargetTags, func(tag string) bool { return slices.Contains(i.Tags.Items, tag) })
		if f.Disabled || f.Direction != "INGRESS" || f.Network != i.NetworkInterfaces[0].Network || !tagged {
			continue
		}
		if applying = append(applying, f); len(f.Denied) > 0 && f.Denied[0].IPProtocol == "all" && slices.Contains(f.SourceRanges, "0.0.0.0/0") {
			denied = min(denied, f.Priority)
		}
	}
	for _, f := range slices.DeleteFunc(applying, func(f *compute.Firewall) bool { return f.Priority >= denied }) {
		for _, allowed := range f.Allowed {
			for _, text := range allowed.Ports {
				port, _ := strconv.Atoi(text)
				for _, source := range f.SourceRanges {
					rules = append(rules, cloud.Rule{Protocol: allowed.IPProtocol, Port: port, From: netip.MustParsePrefix(source)})
				}
			}
		}
	}
	return cloud.SortRules(rules)
}
