package awstest

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
)

// address is an Elastic IP. The proxy alone keeps its association, since moto knows only primary addresses.
type address struct {
	public      netip.Addr
	association string
	machine     *machine
	private     netip.Addr
}

// readdress takes out every public address that moto has invented, and puts in the Backing's.
func (s *Service) readdress(reply *node) {
	reply.walk(func(n *node) { n.drop("ipAddress", "publicIp", "dnsName", "publicDnsName") })
	for _, instance := range reply.all("instancesSet", "item") {
		if m := s.machines[instance.get("instanceId")]; m != nil && m.public.IsValid() && instance.get("instanceState", "name") == "running" {
			instance.set("ipAddress", m.public.String())
		}
	}
	if a := s.addresses[reply.get("allocationId")]; a != nil {
		reply.set("publicIp", a.public.String())
		if m := a.machine; m != nil {
			reply.set("associationId", a.association).set("instanceId", m.id).set("networkInterfaceId", m.card).set("privateIpAddress", a.private.String())
		}
	}
}

func (s *Service) holder(form url.Values) (*machine, error) {
	for _, m := range s.machines {
		if m.card == form.Get("NetworkInterfaceId") && !m.ended {
			return m, nil
		}
	}
	return nil, refuse("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", form.Get("NetworkInterfaceId"))
}

// assign counts down from the end of the subnet. moto would draw an address that another machine may have.
func (s *Service) assign(form url.Values) (*node, error) {
	m, err := s.holder(form)
	if err != nil {
		return nil, err
	}
	taken := 0
	for _, other := range s.machines {
		if other.subnet == m.subnet {
			taken += len(other.spares)
		}
	}
	bytes := m.block.Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])+1<<(32-m.block.Bits())-uint32(3+taken))
	m.spares = append(m.spares, netip.AddrFrom4(bytes))
	return s.moto.ask("AssignPrivateIpAddresses", "NetworkInterfaceId", m.card, "PrivateIpAddress.1", netip.AddrFrom4(bytes).String())
}

func (s *Service) allocate(form url.Values) (*node, error) {
	reply, err := s.moto.send(form)
	if err == nil {
		s.addresses[reply.get("allocationId")] = &address{public: s.backing.Address()}
	}
	return reply, err
}

func (s *Service) allocated(form url.Values) (*address, error) {
	if a := s.addresses[form.Get("AllocationId")]; a != nil {
		return a, nil
	}
	return nil, refuse(unknown["eipalloc"], "The allocation ID '%s' does not exist", form.Get("AllocationId"))
}

func (s *Service) associate(form url.Values) (*node, error) {
	a, err := s.allocated(form)
	if err != nil {
		return nil, err
	}
	m, err := s.holder(form)
	if err != nil {
		return nil, err
	}
	private, _ := netip.ParseAddr(form.Get("PrivateIpAddress"))
	switch {
	case !slices.Contains(m.spares, private):
		return nil, fmt.Errorf("%s is no secondary address of %s, so the machine would lose its own public one", private, m.id)
	case a.machine != nil && form.Get("AllowReassociation") != "true":
		return nil, refuse("Resource.AlreadyAssociated", "resource %s is already associated", form.Get("AllocationId"))
	}
	s.serial++
	a.association = fmt.Sprintf("eipassoc-%017x", s.serial)
	return element("AssociateAddressResponse").set("associationId", a.association), s.lead(a, m, private)
}

// lead points an address at a machine, or at none.
func (s *Service) lead(a *address, m *machine, private netip.Addr) error {
	a.machine, a.private = m, private
	if m == nil || !s.backing.Running(m.id) {
		return s.backing.Lead(a.public, "", netip.Addr{})
	}
	return s.backing.Lead(a.public, m.id, private)
}

func (s *Service) disassociate(form url.Values) (*node, error) {
	for _, a := range s.addresses {
		if a.machine != nil && a.association == form.Get("AssociationId") {
			return element("DisassociateAddressResponse"), s.lead(a, nil, netip.Addr{})
		}
	}
	return nil, refuse("InvalidAssociationID.NotFound", "The association ID '%s' does not exist", form.Get("AssociationId"))
}

func (s *Service) release(form url.Values) (*node, error) {
	if a := s.addresses[form.Get("AllocationId")]; a != nil && a.machine != nil {
		return nil, refuse("InvalidIPAddress.InUse", "Address %s is in use.", a.public)
	}
	delete(s.addresses, form.Get("AllocationId"))
	return s.moto.send(form)
}
