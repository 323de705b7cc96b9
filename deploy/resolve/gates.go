package resolve

import (
	"slices"
	"strconv"

	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

// socket is a port that a unit holds on its machine.
type socket struct {
	machine, protocol string
	number            int
}

func (r *resolver) addPorts(x *view.Instance, u *work.Unit) {
	for _, p := range x.Listens {
		r.checkPort(x, p)
		for _, protocol := range p.Protocols {
			made := work.Port{Name: p.Name, Protocol: protocol, Target: p.Target}
			if p.Dialled != p.Target {
				made.Dialled = p.Dialled
			}
			switch {
			case x.HostNetwork:
				made.Published, made.Public = p.Target, p.Public
			case p.Public && protocol == "tcp":
				r.addBackend(x, p)
			case p.Public, x.Bindings[p.Name].Loopback:
				made.Published, made.Public = x.PublicNumber(p), p.Public
			}
			if u.Ports = append(u.Ports, made); made.Published != 0 {
				r.hold(x, socket{u.Machine, protocol, made.Published})
			}
		}
	}
}

func (r *resolver) checkPort(x *view.Instance, p view.Port) {
	switch h := healthAt(x, p); {
	case p.Domain != "" && x.HostNetwork:
		r.Refuse(x, "no proxy serves %q on the machine's own network; expose %q with true, or take host_network away", p.Domain, p.Name)
	case p.Domain != "" && (h.TLS || !slices.Contains(p.Protocols, "tcp")):
		r.Refuse(x, "%q is served from a port that speaks plain HTTP, which %q does not; expose it with true", p.Domain, p.Name)
	case p.Public && x.HostNetwork && x.PublicNumber(p) != p.Target:
		r.Warn(x, "on the machine's own network %q is public as %d, not %d", p.Name, p.Target, x.PublicNumber(p))
	}
}

// healthAt is the check of the port, or the zero one.
func healthAt(x *view.Instance, p view.Port) model.Health {
	for _, c := range slices.Backward(x.Programs) {
		if h := c.Check(); h != nil && !c.Init && h.Port != "" && x.Port(h.Port).Target == p.Target {
			return *h
		}
	}
	return model.Health{}
}

func (r *resolver) hold(x *view.Instance, s socket) {
	switch holder := r.held[s]; {
	case holder == nil || holder == x:
		r.held[s] = x
	case r.Local:
		r.Refuse(x, "%q and %q both take %s port %d, and here all machines are one; give the port a range, or run fewer instances", holder.Name, x.Name, s.protocol, s.number)
	default:
		r.Refuse(x, "%q and %q both take %s port %d on machine %q; make it a port, which the solver keeps free", holder.Name, x.Name, s.protocol, s.number, x.On.Name)
	}
}

func (r *resolver) addBackend(x *view.Instance, p view.Port) {
	wanted := work.Gate{Domain: p.Domain, Of: r.exposer(x, p) + "." + p.Name, Sticky: p.Balance == "client"}
	if wanted.Name = view.Digested(p.Domain, view.LongestInstance, p.Domain); p.Domain == "" {
		wanted.Port = x.PublicNumber(p)
		wanted.Name = portGate(wanted.Port)
	}
	if h := healthAt(x, p); !h.TLS {
		wanted.HTTP, wanted.Path = p.Domain != "" || h.Path != "", h.Path
	}
	i, known := r.gates[wanted.Name]
	if !known {
		i, wanted.Backends = len(r.target.Gates), map[string]int{}
		r.gates[wanted.Name], r.target.Gates = i, append(r.target.Gates, wanted)
	}
	g := &r.target.Gates[i]
	if g.Of != wanted.Of {
		r.Refuse(x, "%q and %q are both exposed at %s, and a deployment has one address; expose one of them elsewhere", g.Of, wanted.Of, where(g))
	}
	// Subtypes may differ, and the proxy assumes only what holds for all.
	if g.HTTP, g.Sticky = g.HTTP && wanted.HTTP, g.Sticky || wanted.Sticky; g.Path != wanted.Path {
		g.Path = ""
	}
	g.Backends[x.Name] = p.Target
}

func portGate(number int) string { return "port-" + strconv.Itoa(number) }

func where(g *work.Gate) string {
	if g.Domain != "" {
		return strconv.Quote(g.Domain)
	}
	return "port " + strconv.Itoa(g.Port)
}

// exposer names the topmost ancestor from which the instance has the exposure, so that subtypes share a gate.
func (r *resolver) exposer(x *view.Instance, p view.Port) (name string) {
	for _, t := range r.Lineage(x) {
		if e, exposed := t.Run.Expose[p.Name]; !exposed || e != x.Expose[p.Name] {
			break
		}
		name = t.Name
	}
	return name
}

// checkGates refuses the numbers that the proxy could not open.
func (r *resolver) checkGates() {
	opened := map[int]*work.Gate{}
	for i := range r.target.Gates {
		if g := &r.target.Gates[i]; g.Domain != "" && opened[443] == nil {
			opened[80], opened[443] = g, g
		}
	}
	for i := range r.target.Gates {
		g := &r.target.Gates[i]
		if g.Domain != "" {
			continue
		}
		x := r.ByName[sortedKeys(g.Backends)[0]]
		if domain := opened[g.Port]; domain != nil {
			r.Refuse(x, "%q is exposed at port %d, which serves the domain %q; give it a domain too, or another number", g.Of, g.Port, domain.Domain)
		} else if g.Port == 22 && !r.Local && x.On.Offered.Labels[model.SSHLabel] == "" {
			r.Refuse(x, "%q is exposed at port 22, which SSH has on a rented machine; expose another number", g.Of)
		}
		opened[g.Port] = g
	}
	for i, x := range r.Instances {
		for _, p := range r.target.Units[i].Ports {
			if g := opened[p.Published]; g != nil && p.Protocol == "tcp" && r.mayBeEntry(x.On) {
				r.Refuse(x, "its port %q takes %d on its machine, where the proxy may need that number for %q; give one of them another", p.Name, p.Published, g.Of)
			}
		}
	}
}

func (r *resolver) mayBeEntry(m *view.Machine) bool {
	entry := r.Spec.Deploy.Entry
	return r.Local || entry == "" || entry == m.Offer || entry == m.Offered.Labels[model.DistrictLabel]
}
