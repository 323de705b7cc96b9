//go:build e2e

package openstacktest

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/netip"
	"slices"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
)

// mirror is what the Backing must know of the cloud. It is read off the replies to changes, which costs the
// services nothing, and is never set back by a slow list.
type mirror struct {
	machines map[string]*machine
	bought   int
	subnets  map[string]Object
	ports    map[string]Object
	rules    map[string]Object
	floating map[string]*floating
	disks    map[string]*disk
}

type machine struct {
	port     string
	private  netip.Prefix
	userData []byte
	booted   bool
	broken   bool
	hidden   int // for how many more calls
}

type floating struct {
	public      netip.Addr
	port, fixed string
}

type disk struct {
	gib     int
	machine string
}

func newMirror() mirror {
	return mirror{
		machines: map[string]*machine{}, subnets: map[string]Object{}, ports: map[string]Object{},
		rules: map[string]Object{}, floating: map[string]*floating{}, disks: map[string]*disk{},
	}
}

// follow takes in a call that has succeeded, and puts the Backing's facts into the reply.
func (s *Service) follow(r *request, reply Object) error {
	var errs []error
	if r.method != http.MethodGet {
		errs = append(errs, s.followNetwork(r, reply), s.followMachines(r, reply))
	}
	for _, ip := range reply.each("floatingip") {
		ip["floating_ip_address"] = ""
		if f := s.floating[ip.Text("id")]; f != nil {
			ip["floating_ip_address"] = f.public.String()
		}
	}
	for _, server := range reply.each("server") {
		delete(server, "addresses")
		errs = append(errs, s.present(server))
	}
	return errors.Join(errs...)
}

func (s *Service) followNetwork(r *request, reply Object) error {
	keep := func(things map[string]Object, kind string) {
		for _, thing := range reply.each(kind) {
			things[thing.Text("id")] = thing
		}
	}
	switch r.name {
	case "POST /subnets":
		keep(s.subnets, "subnet")
	case "POST /ports", "PUT /ports/{id}":
		keep(s.ports, "port")
	case "POST /security-group-rules":
		keep(s.rules, "security_group_rule")
		return s.admitAll()
	case "DELETE /security-group-rules/{id}":
		delete(s.rules, r.ids[0])
		return s.admitAll()
	case "POST /floatingips", "PUT /floatingips/{id}":
		ip := reply.Child("floatingip")
		if r.method == http.MethodPost {
			s.floating[ip.Text("id")] = &floating{public: s.backing.Address()}
		}
		f := s.floating[ip.Text("id")]
		f.port, f.fixed = ip.Text("port_id"), ip.Text("fixed_ip_address")
		return s.lead(f)
	case "DELETE /floatingips/{id}":
		if f := s.floating[r.ids[0]]; f != nil {
			delete(s.floating, r.ids[0])
			return s.backing.Lead(f.public, "", netip.Addr{})
		}
	}
	return nil
}

func (s *Service) followMachines(r *request, reply Object) error {
	switch r.name {
	case "POST /servers":
		s.bought++
		return s.record(reply.Child("server").Text("id"), r.body.Child("server"))
	case "DELETE /servers/{id}":
		return s.halt(r.ids[0])
	case "POST /volumes":
		volume := reply.Child("volume")
		s.disks[volume.Text("id")] = &disk{gib: volume.number("size")}
	case "POST /servers/{id}/os-volume_attachments":
		id := reply.Child("volumeAttachment").Text("volumeId")
		s.disks[id].machine = r.ids[0]
		return s.backing.Plug(id, s.disks[id].gib, r.ids[0], "/dev/disk/by-id/virtio-"+id[:20])
	case "DELETE /servers/{id}/os-volume_attachments/{id}":
		s.disks[r.ids[1]].machine = ""
		return s.backing.Unplug(r.ids[1])
	case "DELETE /volumes/{id}":
		delete(s.disks, r.ids[0])
		return s.backing.Discard(r.ids[0])
	}
	return nil
}

// record notes a server that has a port. A stranger's has none, and no machine stands behind it.
func (s *Service) record(id string, order Object) error {
	for _, network := range order.All("networks") {
		ip := s.ports[network.Text("port")].All("fixed_ips")[0]
		subnet, badSubnet := netip.ParsePrefix(s.subnets[ip.Text("subnet_id")].Text("cidr"))
		private, badAddress := netip.ParseAddr(ip.Text("ip_address"))
		userData, badData := base64.StdEncoding.DecodeString(order.Text("user_data"))
		s.machines[id] = &machine{port: network.Text("port"), private: netip.PrefixFrom(private, subnet.Bits()), userData: userData}
		if err := errors.Join(badSubnet, badAddress, badData); err != nil {
			return err
		}
	}
	return nil
}

// present boots a machine when its server is first seen to be active, and afterwards tells how it does.
func (s *Service) present(server Object) error {
	id := server.Text("id")
	m := s.machines[id]
	switch {
	case m == nil || server.Text("status") != "ACTIVE":
	case m.broken:
		server["status"] = "ERROR"
		server["fault"] = Object{"code": 500, "created": server["created"], "message": "Build of instance " + id + " aborted: Failed to allocate the network(s), not rescheduling."}
	case !m.booted:
		m.booted = true
		boot := cloudtest.Boot{Machine: id, Network: s.ports[m.port].Text("network_id"), Private: m.private, UserData: m.userData}
		return errors.Join(s.backing.Boot(boot), s.admit(id), s.leadAll(m.port))
	case !s.backing.Running(id):
		server["status"] = "SHUTOFF"
	}
	return nil
}

func (s *Service) halt(id string) error {
	m := s.machines[id]
	if m == nil {
		return nil
	}
	delete(s.machines, id)
	var errs []error
	for volume, d := range s.disks {
		if d.machine == id {
			d.machine, errs = "", append(errs, s.backing.Unplug(volume))
		}
	}
	return errors.Join(append(errs, s.leadAll(m.port), s.backing.Halt(id))...)
}

func (s *Service) leadAll(port string) error {
	var errs []error
	for _, f := range s.floating {
		if f.port == port {
			errs = append(errs, s.lead(f))
		}
	}
	return errors.Join(errs...)
}

func (s *Service) lead(f *floating) error {
	for id, m := range s.machines {
		if m.booted && m.port == f.port {
			return s.backing.Lead(f.public, id, netip.MustParseAddr(f.fixed))
		}
	}
	return s.backing.Lead(f.public, "", netip.Addr{})
}

func (s *Service) admitAll() error {
	var errs []error
	for id, m := range s.machines {
		if m.booted {
			errs = append(errs, s.admit(id))
		}
	}
	return errors.Join(errs...)
}

// admit passes on the rules of a machine's groups that name a prefix.
func (s *Service) admit(id string) error {
	groups, _ := s.ports[s.machines[id].port]["security_groups"].([]any)
	var rules []cloud.Rule
	for _, rule := range s.rules {
		from, err := netip.ParsePrefix(rule.Text("remote_ip_prefix"))
		if err == nil && rule.Text("direction") == "ingress" && slices.Contains(groups, rule["security_group_id"]) {
			rules = append(rules, cloud.Rule{Protocol: rule.Text("protocol"), Port: rule.number("port_range_min"), From: from})
		}
	}
	return s.backing.Admit(id, cloud.SortRules(rules))
}
