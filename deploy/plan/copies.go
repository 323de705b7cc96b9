package plan

import (
	"fmt"
	"slices"

	"consolas/deploy/work"
)

// ready reports whether only room keeps the task from starting.
func (t *task) ready() bool { return !t.started() && t.waiting <= 0 && t.on.usable }

// inTheWay lists the running copies that must stop before the task starts, wherever there is room.
func (t *task) inTheWay() (olds []*old) {
	if t.stopsFirst() {
		olds = slices.Clone(t.olds)
	}
	for _, d := range t.data {
		if d.moves() {
			olds = append(olds, d.users...)
		}
	}
	seen := map[*old]bool{}
	return slices.DeleteFunc(olds, func(o *old) bool {
		repeated := seen[o]
		seen[o] = true
		return repeated || !o.Runs()
	})
}

func (p *planner) tryStart(t *task) {
	if !t.ready() {
		return
	}
	joins, located := p.located(t)
	if !located {
		return
	}
	first := t.inTheWay()
	here := slices.DeleteFunc(slices.Clone(first), func(o *old) bool { return o.on != t.on })
	placed := t.exists != nil && t.exists.Runs()
	if !placed && !t.on.fits(t.Needs, t.Ports, here...) {
		p.block(t.on)
		return
	}
	// All that can be done while the old copy serves is done before it stops.
	after := slices.Concat(joins, p.providers(t), p.addDisks(t), []int{p.fetch(t, t.on), t.on.portsFree})
	if len(first) > 0 {
		if before := p.rolling[t.Component]; before != nil {
			after = append(after, before.up)
		}
		p.rolling[t.Component] = t
		for _, o := range first {
			p.stopOld(o, Step{Do: Stop, Reason: whyFirst(t, o), Interrupts: o.Phase == work.Healthy && !o.Job}, slices.Concat(after, t.on.spent)...)
		}
	}
	for _, o := range t.olds {
		after = append(after, o.stop)
	}
	after = append(after, p.moveData(t, after)...)
	if !placed {
		after = append(after, p.occupy(t.on, t)...)
	}
	if t.Software != nil {
		t.start = p.install(t, after)
	} else {
		t.start = p.add(Step{Do: Start, Instance: t.Instance, Machine: t.on.ID, Copy: t.id, Followed: t.followed, Reason: t.reason}, after...)
	}
	p.isUp(t, t.start)
	p.settleAll(t.Volumes)
}

// occupy takes room for the task, and returns the steps that make it.
func (p *planner) occupy(m *machine, t *task) []int {
	const few = 8
	if m.take(t.Needs, t.Ports); len(m.spent) > few {
		m.spent = []int{p.gather(m.spent)}
	}
	return m.spent
}

func whyFirst(t *task, o *old) string {
	switch {
	case o.Instance != t.Instance:
		return fmt.Sprintf("it shares data with %q, which moves", t.Instance)
	case o.Job:
		return "two runs of a job must not overlap"
	}
	return "it keeps data, so it stops before its successor starts"
}

func (p *planner) providers(t *task) (steps []int) {
	for _, g := range t.waits {
		steps = append(steps, p.standsFor(g))
	}
	return steps
}

func (p *planner) fetch(t *task, m *machine) int {
	return p.add(Step{Do: Fetch, Instance: t.Instance, Machine: m.ID}, m.joined, p.fenced)
}

// tryRemove removes an old copy once nothing needs it.
func (p *planner) tryRemove(o *old) {
	if o.removed() {
		return
	}
	after, unused := p.usersDone(o)
	if after = append(after, o.stop); !unused {
		return
	}
	if t := o.next; t != nil {
		// A copy that does not run is kept as the way back.
		if t.up == none || t.up == o.born || !o.Runs() && !t.started() {
			return
		}
		after = append(after, t.up)
	}
	if o.Runs() {
		steps, all := p.usersGone(o)
		heirs := p.heirs(o)
		if !all || p.isLast(o) || slices.ContainsFunc(heirs, func(g *group) bool { return g.left > 0 }) {
			return
		}
		after = append(after, steps...)
		for _, g := range heirs {
			after = append(after, p.standsFor(g))
		}
	}
	p.stopOld(o, Step{Do: Remove, Reason: whyRemoved(o)}, after...)
}

func whyRemoved(o *old) string {
	switch {
	case o.born != none:
		return "it only stood in"
	case o.next != nil:
		return "its successor is healthy"
	case o.stays:
		return "it is left from an earlier apply"
	}
	return "the configuration no longer has it"
}

// stopOld adds a Stop or a Remove, and wakes what waited for it.
func (p *planner) stopOld(o *old, s Step, after ...int) {
	s.Instance, s.Machine, s.Copy = o.Instance, o.on.ID, o.ID
	if o.Phase == work.Healthy {
		after = append(after, p.withdraw(o.bears())...)
	}
	step := p.add(s, p.takeDown(o, s, append(after, o.born, o.on.joined))...)
	if o.Runs() {
		for _, name := range p.clings(o) {
			d := p.dialled[name]
			d.count(o, name, -1)
			if d.stops = append(d.stops, step); d.left == 0 {
				p.woken = append(p.woken, d.waiters...)
			}
		}
		o.Phase, o.stop = work.Stopped, step
		o.on.give(step, o.Needs, o.Ports)
		p.roomy = append(p.roomy, o.on)
		p.wakeTasks(o.on)
	}
	if s.Do == Remove {
		o.remove = step
		p.letGo(o.on, step)
		p.settleAll(o.Volumes)
	} else {
		p.wake(func() { p.tryRemove(o) })
	}
}

func (p *planner) wakeTasks(m *machine) {
	if m.awake {
		return
	}
	m.awake = true
	p.wake(func() {
		m.awake, m.tasks = false, slices.DeleteFunc(m.tasks, (*task).started)
		for _, t := range m.tasks {
			p.tryStart(t)
		}
	})
}
