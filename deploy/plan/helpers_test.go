package plan

import (
	"fmt"
	"slices"
	"strings"

	"consolas/deploy/work"
	"consolas/model"
)

// host is an own server or, if its ID starts with "east" or "west", a machine of that district.
func host(id string, room int64) work.Machine {
	m := work.Machine{ID: id, Room: work.Amounts{"cpu": room}}
	if m.Name, m.Offer = id, "server"; strings.HasPrefix(id, "east") || strings.HasPrefix(id, "west") {
		m.Offer, m.Price, m.Labels = "small", 10, map[string]string{model.DistrictLabel: id[:4]}
	}
	return m
}

// unit takes one of a machine's room. Its component is its name up to the dash.
func unit(instance, machine, image string, changes ...func(*work.Unit)) work.Unit {
	component, _, _ := strings.Cut(instance, "-")
	u := work.Unit{
		Instance: instance, Label: instance, Component: component, Machine: machine, Names: []string{instance, component},
		Needs: work.Amounts{"cpu": 1}, Prints: work.Prints{"image": image},
	}
	for _, change := range changes {
		change(&u)
	}
	return u
}

func links(names ...string) func(*work.Unit) { return func(u *work.Unit) { u.Links = names } }
func uses(names ...string) func(*work.Unit)  { return func(u *work.Unit) { u.Uses = names } }
func keeps(u *work.Unit)                     { u.Volumes = []work.Volume{{Name: u.Instance + "-data"}} }
func job(u *work.Unit)                       { u.Job = true }

func binds(name string) func(*work.Unit) {
	return func(u *work.Unit) { u.Volumes = []work.Volume{{Name: name, Path: "/srv"}} }
}

func target(machines []work.Machine, units ...work.Unit) *work.Target {
	return &work.Target{Config: &model.Config{}, Deploy: model.DefaultDeploy(), Machines: machines, Units: units}
}

func exposed(t *work.Target, component string) *work.Target {
	g := work.Gate{Name: "port-80", Port: 80, Of: component + ".http", Backends: map[string]int{}}
	for _, u := range t.Units {
		if u.Component == component {
			g.Backends[u.Instance] = 80
		}
	}
	t.Gates = append(t.Gates, g)
	return t
}

// running gives the world in which a target was applied.
func running(t *work.Target) *World {
	w := &World{Homes: map[string]Home{}}
	for _, name := range []string{"east", "west"} {
		w.Districts = append(w.Districts, District{District: model.District{Name: name, DiskPrice: 1, AddressPrice: 3}})
	}
	index := map[string]int{}
	district := func(m *Machine) *District {
		return &w.Districts[slices.IndexFunc(w.Districts, func(d District) bool { return d.Name == m.District() })]
	}
	for i, m := range t.Machines {
		index[m.ID], w.Machines = i, append(w.Machines, Machine{Machine: m, Node: work.Node{Joined: true}, Member: true, Up: true})
		if m.District() != "" {
			district(&w.Machines[i]).Used, w.Machines[i].Zone, w.Rented = true, "a", w.Rented+1
		}
	}
	for i := range t.Units {
		u := &t.Units[i]
		m, c := &w.Machines[index[u.Machine]], work.CopyOf(u, u.Label+"-r1", u.Machine)
		if c.Phase = work.Healthy; u.Job {
			c.Phase = work.Done
		}
		m.Copies = append(m.Copies, c)
		for _, v := range u.Volumes {
			home := Home{Volume: v, Instance: u.Instance, Place: Place{Machine: m.ID}}
			if m.District() != "" && v.Path == "" {
				home.District, home.Disk = m.District(), v.Name+"-r1"
				district(m).Disks = append(district(m).Disks, Disk{home.Disk, v.Name, u.Instance, GiB(v), m.Zone, m.ID})
			}
			w.Homes[v.Name], m.Volumes = home, append(m.Volumes, work.Stored{Volume: v, Instance: u.Instance})
		}
	}
	for _, g := range t.Gates {
		m, served := &w.Machines[0], work.Served{Gate: g, Copies: map[string]int{}}
		for instance, port := range g.Backends {
			served.Copies[instance+"-r1"] = port
		}
		served.Gate.Backends = nil
		if m.Gates, w.Entry = append(m.Gates, served), Address(&m.Machine); m.District() != "" {
			district(m).Address, district(m).Pointed = true, m.ID
		}
	}
	return w
}

func request(t *work.Target, consent Consent, spares ...work.Machine) Request {
	return Request{Deployment: work.Deployment{App: "shop", Name: "default", ID: "0badcafe"}, Serial: 1, Target: t, Consent: consent, Spares: func() []work.Machine { return spares }}
}

// brief lists the steps that are shown, but for those of firewalls and the cluster. A ! marks an interruption.
func brief(p *Plan) string {
	var steps []string
	for _, s := range p.Steps {
		if s.Shown() && s.Do != Guard && s.Do != Settle {
			mark := map[bool]string{true: "!"}[s.Interrupts]
			steps = append(steps, strings.Join(strings.Fields(fmt.Sprint(s.Do, mark, " ", s.Instance, " ", s.Machine)), " "))
		}
	}
	return strings.Join(steps, ", ")
}

// waitsFor reports whether one step comes after another in every order that the plan allows.
func waitsFor(p *Plan, later, earlier int) bool {
	return later == earlier || slices.ContainsFunc(p.Steps[later].After, func(step int) bool { return waitsFor(p, step, earlier) })
}
