package plan

import (
	"cmp"
	"fmt"
	"slices"

	"consolas/deploy/work"
)

// Status is how a deployment stands against the target that was last applied.
type Status struct {
	Deployment work.Deployment `json:"deployment"`
	Serial     int             `json:"serial"`
	Unfinished bool            `json:"unfinished,omitempty"` // the last apply did not end well, or is under way
	Address    string          `json:"address,omitempty"`
	Public     []Public        `json:"public,omitempty"`
	Machines   []Standing      `json:"machines"`
	Instances  []Standing      `json:"instances"`
	Faults     []string        `json:"faults,omitempty"` // of neither a machine nor an instance
	Outputs    []Output        `json:"outputs,omitempty"`
	Drift      bool            `json:"drift"`
}

// Output is a value that the spec shows.
type Output struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Standing is how one machine or instance is.
type Standing struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"` // its offer or its component
	Machine string `json:"machine,omitempty"`
	State   string `json:"state"`
	Detail  string `json:"detail,omitempty"`
	Well    bool   `json:"well"`

	Software bool `json:"software,omitempty"`
}

// Survey compares a world with a target. Faults says why some machines could not be observed.
func Survey(w *World, t *work.Target, faults map[string]error) *Status {
	s := &Status{Machines: []Standing{}, Instances: []Standing{}}
	seen, copies, served := map[string]*Machine{}, map[string][]work.Copy{}, map[string]bool{}
	for i := range w.Machines {
		m := &w.Machines[i]
		seen[m.ID] = m
		for _, c := range m.Copies {
			copies[c.Instance] = append(copies[c.Instance], c)
		}
		for _, g := range m.Gates {
			for _, port := range g.Gate.Ports() {
				s.Public, served[g.Gate.Name] = append(s.Public, Public{"tcp", port, g.Gate.Domain, m.ID, g.Gate.Of}), true
			}
		}
	}
	for i := range t.Machines {
		want := &t.Machines[i]
		s.Machines = append(s.Machines, standing(want, cmp.Or(seen[want.ID], &Machine{}), faults[want.ID]))
		delete(seen, want.ID)
	}
	for i := range w.Machines {
		if m := &w.Machines[i]; seen[m.ID] != nil && m.Member {
			extra := Standing{Name: m.ID, Kind: m.Offer, State: "extra", Detail: "the configuration does not have it"}
			if extra.Well = len(m.Gates) > 0 && Address(&m.Machine) == w.Entry && len(t.Gates) > 0; extra.Well {
				extra.State, extra.Detail = "forwarding", "until an apply with --dns-switched"
			}
			s.Machines = append(s.Machines, extra)
		}
	}
	for i := range t.Units {
		u := &t.Units[i]
		s.Instances = append(s.Instances, take(u, copies, w.Jobs[u.Instance] != "", faults[u.Machine] != nil))
		for _, port := range u.Ports {
			if port.Public {
				s.Public = append(s.Public, Public{port.Protocol, port.Published, "", u.Machine, u.Component + "." + port.Name})
			}
		}
	}
	for _, left := range copies {
		for _, c := range left {
			s.Instances = append(s.Instances, Standing{Name: c.Instance, Kind: c.Component, Machine: c.Machine, State: "extra", Detail: "a further copy, " + string(c.Phase)})
		}
	}
	slices.SortStableFunc(s.Instances[len(t.Units):], func(a, b Standing) int { return cmp.Compare(a.Name, b.Name) })
	for _, g := range t.Gates {
		if !served[g.Name] && len(faults) == 0 {
			s.Faults = append(s.Faults, fmt.Sprintf("%q is exposed, but no proxy serves it", g.Of))
		}
	}
	for _, d := range w.Districts {
		if d.Fault != "" && d.Used {
			s.Faults = append(s.Faults, fmt.Sprintf("the firewall of %q: %s", d.Name, d.Fault))
		}
	}
	s.Drift = len(s.Faults) > 0 || slices.ContainsFunc(slices.Concat(s.Machines, s.Instances), func(x Standing) bool { return !x.Well })
	return s
}

func standing(want *work.Machine, m *Machine, fault error) Standing {
	s := Standing{Name: want.ID, Kind: want.Offer}
	switch {
	case fault != nil:
		s.State, s.Detail = "unknown", fault.Error()
	case m.Lost:
		s.State, s.Detail = "lost", "its cloud reports it stopped or gone"
	case !m.Joined:
		s.State = "not joined"
	default:
		s.State, s.Detail = "joined", cmp.Or(m.Fault, m.GateFault)
		s.Well = s.Detail == ""
	}
	return s
}

// take removes from copies the one that stands for the unit, and says how that is.
func take(u *work.Unit, copies map[string][]work.Copy, ran, unseen bool) Standing {
	s := Standing{Name: u.Instance, Kind: u.Component, Machine: u.Machine, Software: u.Software != nil}
	all, best := copies[u.Instance], -1
	for i := range all {
		if (all[i].Machine == u.Machine || u.Job && ran) && (best < 0 || newer(&all[i], &all[best])) {
			best = i
		}
	}
	switch {
	case best >= 0:
		c := all[best]
		s.State, s.Detail, s.Well = string(c.Phase), c.Detail, c.Phase == work.Healthy || c.Phase == work.Done
		copies[u.Instance] = slices.Delete(all, best, best+1)
	case u.Job && ran:
		s.State, s.Well = string(work.Done), true
	case unseen:
		s.State = "unknown"
	default:
		s.State = "missing"
	}
	return s
}
