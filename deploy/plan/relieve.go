package plan

import (
	"fmt"
	"maps"
	"slices"

	"consolas/deploy/work"
	"consolas/model"
)

// block notes a machine on which a task waits for room.
func (p *planner) block(m *machine) {
	if !m.blocked {
		m.blocked, p.blocked = true, append(p.blocked, m)
	}
}

// relieve gets a stuck play going again, in the mildest way that it finds.
func (p *planner) relieve() bool {
	park := func(o *old) bool { return p.park(o, p.roomFor) }
	spare := func(o *old) bool { return p.park(o, p.spareFor) }
	return p.forRoom(p.roll, park) || p.forLimit(park, p.roll) || p.forRoom(spare) || p.startEarly() || p.endRing() ||
		p.forRoom(p.interrupt) || p.forLimit(p.interrupt) || p.forAny(p.interrupt)
}

// forRoom tries the ways on the old copies that hold what a task lacks.
func (p *planner) forRoom(ways ...func(*old) bool) bool {
	for i := 0; i < len(p.blocked); i++ {
		m := p.blocked[i]
		olds := m.inTheWay()
		if !slices.ContainsFunc(m.tasks, (*task).ready) {
			m.blocked, p.blocked[i] = false, p.blocked[0]
			p.blocked, i = p.blocked[1:], i-1
		}
		for _, way := range ways {
			if slices.ContainsFunc(olds, way) {
				return true
			}
		}
	}
	return false
}

// inTheWay lists the old copies that use what a ready task lacks: its own first, so that it comes back at once.
func (m *machine) inTheWay() (olds []*old) {
	var others []*old
	wanting := map[string]bool{}
	for _, t := range m.tasks {
		if t.ready() {
			for _, resource := range lacks(m.soon, m.amounts(t.Needs, t.Ports)) {
				wanting[resource] = true
			}
		}
	}
	for _, o := range m.olds {
		helps := false
		for resource, amount := range m.amounts(o.Needs, o.Ports) {
			helps = helps || wanting[resource] && amount > 0
		}
		switch t := o.next; {
		case !helps || !o.Runs():
		case t == nil || t.on == m && t.ready() && m.fits(t.Needs, t.Ports, o):
			olds = append(olds, o)
		default:
			others = append(others, o)
		}
	}
	return append(olds, others...)
}

// forLimit tries the ways on the machines that must go before another may be rented.
func (p *planner) forLimit(ways ...func(*old) bool) bool {
	if p.toRent = dropWhile(p.toRent, func(m *machine) bool { return m.usable }); len(p.toRent) == 0 {
		return false
	}
	p.leaving = dropWhile(p.leaving, func(m *machine) bool { return m.gone })
	for _, m := range p.leaving {
		if m.gone || m.stays || m.District() == "" {
			continue
		}
		was := m.emptying
		m.emptying = true
		olds := slices.DeleteFunc(slices.Clone(m.olds), func(o *old) bool { return o.removed() })
		for _, way := range ways {
			if slices.ContainsFunc(olds, way) {
				return true
			}
		}
		m.emptying = was
	}
	return false
}

func (p *planner) forAny(way func(*old) bool) bool {
	return slices.ContainsFunc(p.olds, func(o *old) bool { return o.Runs() && way(o) })
}

// dispensable reports whether others answer for the copy while it is away.
func (p *planner) dispensable(o *old) bool {
	if _, all := p.usersGone(o); !all || len(o.Volumes) > 0 || o.Job {
		return false
	} else if o.Phase != work.Healthy {
		return true
	}
	for _, name := range o.bears() {
		switch {
		case p.serving(name) > 1:
		case p.needed[name], p.bearers[name] > 1, p.bearers[name] > 0 && (slices.Contains(o.gates, name) || o.next == nil):
			return false
		}
	}
	return o.next == nil || p.serving(componentName(o.Component)) > 1 && !publishes(o.Ports)
}

func publishes(ports []work.Port) bool {
	return slices.ContainsFunc(ports, func(port work.Port) bool { return port.Published != 0 })
}

// roll stops one replica ahead of its successor, while the others serve.
func (p *planner) roll(o *old) bool {
	before := p.rolling[o.Component]
	if o.removed() || before != nil && before.up == none || o.next != nil && o.next.waiting > 0 || !p.dispensable(o) {
		return false
	}
	after, _ := p.usersGone(o)
	// The copies that answer for it may be new ones.
	for _, g := range p.lookUp(o.bears(), true) {
		if g.left > 0 && len(g.ups) > 1 {
			g.ups = []int{p.gather(g.ups)}
		}
		after = append(after, p.standsFor(g))
	}
	s := Step{Do: Remove, Reason: whyRemoved(o)}
	if t := o.next; t != nil {
		s = Step{Do: o.wayOut(), Reason: "its successor needs the room; the other replicas serve meanwhile"}
		p.rolling[o.Component], after = t, append(after, p.providers(t)...)
	}
	p.stopOld(o, s, after...)
	return true
}

// wayOut keeps a copy as the way back, unless its machine has to go first.
func (o *old) wayOut() Action {
	if o.next == nil || o.on.emptying && len(o.Volumes) == 0 || o.born != none {
		return Remove
	}
	return Stop
}

// park starts an old copy's successor on another machine for a while, so that the old one can go.
func (p *planner) park(o *old, find func(*task, *old) *machine) bool {
	const most = 3
	t := o.next
	if t == nil || t.started() || t.exists != nil || t.waiting > 0 || t.up != o.born || t.parked == most || !o.Runs() || t.stopsFirst() || publishes(t.Ports) {
		return false
	}
	if slices.ContainsFunc(t.Names, func(name string) bool { return p.followed[name] }) {
		return false
	}
	m := find(t, o)
	if m == nil {
		return false
	}
	t.parked++
	c := work.CopyOf(t.Unit, fmt.Sprintf("%sp%d", t.id, t.parked), m.ID)
	c.Phase = work.Healthy
	s := Step{Do: Start, Instance: t.Instance, Machine: m.ID, Copy: c.ID, Followed: t.followed, Reason: fmt.Sprintf("it stands in here until %q has room", t.on.ID)}
	step := p.add(s, slices.Concat(p.providers(t), []int{p.fetch(t, m)}, m.take(t.Needs, t.Ports))...)
	p.addOld(&old{Copy: c, on: m, next: t, gates: p.backs[t.Instance], born: step})
	p.isUp(t, step)
	return true
}

// roomFor finds a machine to park on. One that waits for no room itself is better.
func (p *planner) roomFor(t *task, o *old) *machine {
	const enough = 64 // second-best machines, after which the search ends
	var second *machine
	for i, seen := len(p.roomy)-1, 0; i >= 0 && seen < enough; i-- {
		m := p.roomy[i]
		if m.gone || m.emptying {
			p.roomy = slices.Delete(p.roomy, i, i+1)
			continue
		}
		if m == o.on || m == t.on || !m.usable || !m.fits(t.Needs, t.Ports) || !suits(&m.Machine.Machine, t, o) {
			continue
		}
		if !slices.ContainsFunc(m.tasks, func(t *task) bool { return !t.started() }) {
			return m
		}
		if seen++; second == nil {
			second = m
		}
	}
	return second
}

// suits reports whether a machine is like the one that an instance leaves or goes to, in all that says where
// it is. So a stand-in keeps to rules about regions, architectures and the user's own labels.
func suits(m *work.Machine, t *task, o *old) bool {
	kind := func(m *work.Machine) map[string]string {
		labels := maps.Clone(m.Labels)
		for _, own := range []string{model.SSHLabel, model.HostKeyLabel, model.PublicLabel, model.PrivateLabel, model.ZoneLabel, model.RootDiskLabel} {
			delete(labels, own)
		}
		return labels
	}
	arch, stated := m.Labels[model.ArchLabel]
	return (!stated || t.Arch == "" || arch == t.Arch) &&
		(maps.Equal(kind(m), kind(&t.on.Machine.Machine)) || maps.Equal(kind(m), kind(&o.on.Machine.Machine)))
}

// spareFor adds the cheapest machine that the task can be parked on.
func (p *planner) spareFor(t *task, o *old) *machine {
	for _, offer := range p.Spares() {
		rented := offer.ID == ""
		if r := newRoom(&offer); p.byID[offer.ID] != nil || rented && len(p.slots) == 0 || !r.fits(t.Needs, nil) || !suits(&offer, t, o) {
			continue
		}
		if rented {
			offer.ID = p.name(fmt.Sprintf("spare%d", len(p.plan.Spares)+1))
		}
		p.plan.Spares = append(p.plan.Spares, offer)
		m := p.addMachine(&Machine{Machine: offer, Up: !rented})
		m.spare, m.holds = true, 1
		p.bringUp(m, fmt.Sprintf("a spare, for as long as the change takes: no other has room to replace %q without a gap", t.Instance))
		return m
	}
	return nil
}

// startEarly lets a task start before providers that themselves wait for it to make room, as long as an
// old copy of each serves.
func (p *planner) startEarly() bool {
	for _, t := range p.tasks {
		if t.started() || t.waiting <= 0 || slices.ContainsFunc(p.lookUp(t.After, false), func(g *group) bool { return g.left > 0 }) ||
			slices.ContainsFunc(p.lookUp(t.Follows, true), func(g *group) bool { return g.left > 0 }) ||
			slices.ContainsFunc(slices.Concat(t.Links, t.Uses), func(name string) bool { return p.bearers[name] > 0 && p.serving(name) == 0 }) {
			continue
		}
		t.waiting = 0
		p.wake(func() { p.tryStart(t) })
		return true
	}
	return false
}

// endRing removes one of some copies that only wait for each other: one that the others merely use, if it can.
func (p *planner) endRing() bool {
	if len(p.tasks) > 0 || len(p.olds) == 0 {
		return false
	}
	o := p.olds[max(0, slices.IndexFunc(p.olds, func(o *old) bool {
		return !o.removed() && !slices.ContainsFunc(o.Names, func(name string) bool { return p.dialled[name] != nil && p.dialled[name].firm > 0 })
	}))]
	after, _ := p.usersGone(o)
	for _, name := range o.Names {
		if d := p.dialled[name]; d != nil && d.left > 0 {
			after = append(after, d.stops...)
		}
	}
	for _, g := range p.heirs(o) {
		after = append(after, p.standsFor(g))
	}
	if o.next != nil {
		after = append(after, o.next.up)
	}
	p.stopOld(o, Step{Do: Remove, Reason: whyRemoved(o)}, after...)
	return true
}

// interrupt stops a copy that is still needed.
func (p *planner) interrupt(o *old) bool {
	way := o.wayOut()
	if o.removed() || !o.Runs() && way == Stop {
		return false
	}
	s := Step{Do: way, Reason: "no machine has room for a successor beside it", Interrupts: o.Phase == work.Healthy && !o.Job}
	after, _ := p.usersGone(o)
	if t := o.next; t != nil {
		if publishes(o.Ports) && t.on == o.on {
			s.Reason = "its successor needs its port on the machine"
		}
		if after = append(after, t.up); t.ready() {
			after = append(append(after, p.providers(t)...), p.fetch(t, t.on))
		}
	}
	p.stopOld(o, s, after...)
	return true
}
