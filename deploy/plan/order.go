package plan

import (
	"slices"

	"consolas/deploy/work"
)

// groupKey names the tasks that bear a name. Those that only move count if all is set.
type groupKey struct {
	name string
	all  bool
}

// group is tasks that others wait for.
type group struct {
	tasks   []*task
	left    int   // not up yet
	ups     []int // of the others
	waiters []func()
}

// dialled is a name that old copies dial, and that no new copy will answer for them.
type dialled struct {
	left    int   // old copies that still run
	firm    int   // those of them that link to it or follow it
	stops   []int // of the others
	step    int
	waiters []func()
}

// order works out who waits for whom.
func (p *planner) order() {
	for _, t := range p.tasks {
		for _, name := range p.namesOf(t) {
			p.enter(t, groupKey{name, true})
			if !t.moves {
				p.enter(t, groupKey{name, false})
			}
		}
	}
	for _, t := range p.tasks {
		t.waits = slices.Concat(p.awaited(t)...)
	}
	// What dials in a ring cannot all wait, so the weakest kind of wait gives way first.
	for kinds, rings := 3, true; kinds >= 0 && rings; kinds-- {
		rings = p.cutRings(kinds)
	}
	p.waiting, p.effort = slices.Clone(p.tasks), glance*(glance*glance+len(p.tasks))
	for _, t := range p.tasks {
		t.waiting = len(t.waits)
		for _, g := range t.waits {
			g.waiters = append(g.waiters, func() {
				t.waiting--
				p.tryStart(t)
			})
		}
	}
	for _, o := range p.olds {
		p.watch(o)
	}
	for _, o := range p.olds {
		p.awaitUsers(o)
	}
}

// awaited lists what a task waits for by kind, the firmest first.
func (p *planner) awaited(t *task) [][]*group {
	return [][]*group{p.lookUp(t.After, false), p.lookUp(t.Follows, true), p.lookUp(t.Links, false), p.lookUp(t.Uses, false)}
}

func (p *planner) namesOf(t *task) []string { return bears(t.Names, t.Component, p.backs[t.Instance]) }

func (p *planner) enter(t *task, key groupKey) {
	g := p.groups[key]
	if g == nil {
		g = &group{}
		p.groups[key] = g
	}
	g.tasks, g.left, t.joins = append(g.tasks, t), g.left+1, append(t.joins, g)
}

func (p *planner) lookUp(names []string, all bool) (groups []*group) {
	for _, name := range names {
		if g := p.groups[groupKey{name, all}]; g != nil {
			groups = append(groups, g)
		}
	}
	return groups
}

// standsFor returns a step after which those of the group that are up so far are so.
func (p *planner) standsFor(g *group) int {
	g.ups = []int{p.gather(g.ups)}
	return g.ups[0]
}

// isUp notes that a copy of the task's revision serves after the step.
func (p *planner) isUp(t *task, step int) {
	p.answer(p.namesOf(t), step)
	if first := t.up == none; first {
		for _, g := range t.joins {
			if g.left, g.ups = g.left-1, append(g.ups, step); g.left == 0 {
				p.woken = append(p.woken, g.waiters...)
			}
		}
	}
	t.up = step
	for _, o := range t.olds {
		p.wake(func() { p.tryRemove(o) })
	}
}

// clings lists the names for which an old copy needs other old ones: those that go, and those that
// it looked up only once.
func (p *planner) clings(o *old) []string {
	if !o.Runs() || o.born != none {
		return nil
	}
	names := slices.DeleteFunc(slices.Concat(o.Links, o.Uses), func(name string) bool { return p.bearers[name] > 0 })
	return slices.DeleteFunc(append(names, o.Follows...), func(name string) bool { return slices.Contains(o.Names, name) })
}

func (p *planner) watch(o *old) {
	for _, name := range o.Links {
		p.needed[name] = p.needed[name] || o.Runs() && p.bearers[name] > 0
	}
	for _, name := range p.clings(o) {
		if p.dialled[name] == nil {
			p.dialled[name] = &dialled{step: none}
		}
		p.dialled[name].count(o, name, 1)
	}
}

func (d *dialled) count(o *old, name string, by int) {
	if d.left += by; slices.Contains(o.Links, name) || slices.Contains(o.Follows, name) {
		d.firm += by
	}
}

func (p *planner) awaitUsers(o *old) {
	retry := func() { p.tryRemove(o) }
	for _, name := range o.Names {
		if d := p.dialled[name]; d != nil {
			d.waiters = append(d.waiters, retry)
		}
	}
	for _, g := range slices.Concat(p.heirs(o), p.lookUp(slices.Concat(o.Names, o.gates), true)) {
		g.waiters = append(g.waiters, retry)
	}
}

// heirs lists the tasks that take over those names of a copy that its instance gives up.
func (p *planner) heirs(o *old) []*group {
	names := slices.Concat(o.Names, o.gates)
	if o.next != nil {
		kept := p.namesOf(o.next)
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(kept, name) })
	} else if o.stays {
		return nil
	}
	return p.lookUp(names, false)
}

// isLast reports whether only the copy answers to a name whose other bearers are still on their way.
func (p *planner) isLast(o *old) bool {
	return o.Phase == work.Healthy && slices.ContainsFunc(slices.Concat(o.Names, o.gates), func(name string) bool {
		g := p.groups[groupKey{name, true}]
		return g != nil && g.left > 0 && p.serving(name) == 1
	})
}

// usersGone returns the steps after which no old copy clings to this one, and whether that is all of them.
func (p *planner) usersGone(o *old) (steps []int, all bool) {
	all = true
	for _, name := range o.Names {
		switch d := p.dialled[name]; {
		case d == nil:
		case d.left > 0:
			all = false
		default:
			if d.step == none {
				d.step = p.gather(d.stops)
			}
			steps = append(steps, d.step)
		}
	}
	return steps, all
}

// cutRings drops each wait that lies on a ring and is not of the firmest so many kinds, and reports whether there
// was a ring. It finds the strongly connected parts of the graph of tasks and groups, as Tarjan does.
func (p *planner) cutRings(kinds int) (found bool) {
	type node struct {
		t *task
		g *group
	}
	index, part := map[node]int{}, map[node]int{}
	var stack []node
	var visit func(node) int
	visit = func(n node) int {
		if _, done := part[n]; done {
			return len(index) + 1
		} else if i, open := index[n]; open {
			return i
		}
		own, depth := len(index), len(stack)
		low := own
		index[n], stack = own, append(stack, n)
		if n.t != nil {
			for _, g := range n.t.waits {
				low = min(low, visit(node{g: g}))
			}
		} else {
			for _, t := range n.g.tasks {
				low = min(low, visit(node{t: t}))
			}
		}
		if low == own {
			for _, member := range stack[depth:] {
				part[member] = own
			}
			stack = stack[:depth]
		}
		return low
	}
	for _, t := range p.tasks {
		visit(node{t: t})
	}
	for _, t := range p.tasks {
		t.waits = slices.DeleteFunc(t.waits, func(g *group) bool {
			onRing := part[node{g: g}] == part[node{t: t}]
			found = found || onRing
			return onRing && !slices.Contains(slices.Concat(p.awaited(t)[:kinds]...), g)
		})
	}
	return found
}
