package plan

import (
	"cmp"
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
	try := func() bool {
		return p.forRoom(p.roll, park) || p.forLimit(park, p.roll) || p.forRoom(spare) || p.startEarly() || p.endRing() ||
			p.forRoom(p.interrupt) || p.forLimit(p.interrupt)
	}
	if p.effort += glance; try() {
		return true
	}
	p.effort += glance * (len(p.machines) + len(p.tasks))
	return try() || slices.ContainsFunc(p.olds, func(o *old) bool { return o.Runs() && p.interrupt(o) })
}

// glance is how many places a search for relief may always look at.
const glance = 32

// search tries the items of a queue in turn. Those that fail go to its end, and those that are over leave it.
// Where the mild ways fail again and again, searching all for each would make planning quadratic. So
// each failure costs effort, of which there is much at first and some more for each relief.
func search[T any](p *planner, queue *[]T, over, try func(T) bool) bool {
	for left, failed := len(*queue), 0; left > 0 && (failed < glance || p.effort > 0); left-- {
		item := (*queue)[0]
		if over(item) {
			*queue = (*queue)[1:]
			continue
		} else if try(item) {
			return true
		}
		*queue, failed, p.effort = append((*queue)[1:], item), failed+1, max(0, p.effort-1)
	}
	return false
}

func anyWay(olds []*old, ways []func(*old) bool) bool {
	return slices.ContainsFunc(ways, func(way func(*old) bool) bool { return slices.ContainsFunc(olds, way) })
}

// forRoom tries the ways on the old copies that hold what a task lacks.
func (p *planner) forRoom(ways ...func(*old) bool) bool {
	over := func(m *machine) bool {
		m.blocked = slices.ContainsFunc(m.tasks, (*task).ready)
		return !m.blocked
	}
	return search(p, &p.blocked, over, func(m *machine) bool { return anyWay(m.inTheWay(), ways) })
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
	over := func(m *machine) bool { return m.gone || m.District() == "" }
	return search(p, &p.toEmpty, over, func(m *machine) bool {
		was := m.emptying
		m.emptying = true
		helped := anyWay(slices.DeleteFunc(slices.Clone(m.olds), (*old).removed), ways)
		m.emptying = was || helped
		return helped
	})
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
	if t == nil || t.Software != nil || t.started() || t.exists != nil || t.waiting > 0 || t.up != o.born || t.parked == most || !o.Runs() || t.stopsFirst() || publishes(t.Ports) {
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
	step := p.add(s, slices.Concat(p.providers(t), []int{p.fetch(t, m)}, p.occupy(m, t))...)
	p.addOld(&old{Copy: c, on: m, next: t, gates: p.backs[t.Instance], born: step})
	p.isUp(t, step)
	return true
}

// vacancies are the machines that may have room for one kind of stand-in.
type vacancies struct {
	machines []*machine
	read     int // how many of roomy it has taken in
}

// roomFor finds a machine to park on. One that waits for no room itself is better.
func (p *planner) roomFor(t *task, o *old) (second *machine) {
	key := fmt.Sprint(t.Needs, t.Arch, t.on.kind, o.on.kind)
	v := p.vacancies[key]
	if v == nil {
		v = &vacancies{}
		p.vacancies[key] = v
	}
	v.machines, v.read = append(v.machines, p.roomy[v.read:]...), len(p.roomy)
	for i, seen := len(v.machines)-1, 0; i >= 0 && seen < glance; i-- {
		m := v.machines[i]
		switch {
		case m.gone || !m.usable || !m.fits(t.Needs, nil) || !suits(m, t, o) || slices.Contains(v.machines[i+1:], m):
			v.machines = slices.Delete(v.machines, i, i+1) // it is in roomy again once that changes
		case m == o.on || m == t.on || m.emptying:
			seen++
		case !slices.ContainsFunc(m.tasks, func(t *task) bool { return !t.started() }):
			return m
		default:
			second, seen = cmp.Or(second, m), seen+1
		}
	}
	return second
}

// kindOf spells the labels that say where a machine is, and what it is.
func kindOf(m *work.Machine) string {
	labels := maps.Clone(m.Labels)
	for _, own := range []string{model.SSHLabel, model.HostKeyLabel, model.PublicLabel, model.PrivateLabel, model.ZoneLabel, model.RootDiskLabel} {
		delete(labels, own)
	}
	return fmt.Sprintf("%q", labels)
}

// suits reports whether a machine is of the kind that an instance leaves or goes to. So a stand-in keeps to
// rules about regions, architectures and the user's own labels.
func suits(m *machine, t *task, o *old) bool {
	arch, stated := m.Labels[model.ArchLabel]
	return (!stated || t.Arch == "" || arch == t.Arch) && (m.kind == t.on.kind || m.kind == o.on.kind)
}

// spareFor adds the cheapest machine that the task can be parked on.
func (p *planner) spareFor(t *task, o *old) *machine {
	if p.offered == nil {
		p.offered = []*machine{}
		for _, offer := range p.Spares() {
			p.offered = append(p.offered, newMachine(&Machine{Machine: offer}))
		}
	}
	for _, like := range p.offered {
		rented := like.ID == ""
		if rented && len(p.slots) == 0 || p.byID[like.ID] != nil || !suits(like, t, o) || !like.fits(t.Needs, nil) {
			continue
		}
		offer := like.Machine.Machine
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
	return search(p, &p.waiting, func(t *task) bool { return t.waiting <= 0 }, func(t *task) bool {
		if slices.ContainsFunc(slices.Concat(p.lookUp(t.After, false), p.lookUp(t.Follows, true)), func(g *group) bool { return g.left > 0 && slices.Contains(t.waits, g) }) ||
			slices.ContainsFunc(slices.Concat(t.Links, t.Uses), func(name string) bool { return p.bearers[name] > 0 && p.serving(name) == 0 }) {
			return false
		}
		t.waiting = 0
		p.wake(func() { p.tryStart(t) })
		return true
	})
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
