package plan

// Software changes in place: its copy on a machine is never an old one, and its task is a chain of steps in
// place of one start. The machines' journals say which scripts have run, and with what. A script that reads an
// output which an earlier step gives anew is planned too, and passed over when the output turns out the same.
// Only software that goes or moves has an old copy, which is taken down with the scripts that its machine keeps.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"consolas/deploy/work"
	"consolas/model"
)

// The actions on software. It is stopped and removed as any copy is.
const (
	Prepare Action = "prepare" // upload Instance's files, and close its private ports
	Operate Action = "operate" // run Operation of Copy on Machine, unless the journal says that it has run so
	Unlink  Action = "unlink"  // forget the link of Operation, whose scripts have run
	Await   Action = "await"   // wait until Instance is healthy, and note that it is as planned
)

// How says when an Operate step runs its script.
type How string

// The ways. The empty one runs the target's script, if that is due.
const (
	AsKept  How = "kept"    // the script that the machine keeps, unless it has finished
	Perhaps How = "perhaps" // likewise, if a later step of the instance turns out to need that
	Again   How = "again"   // even if it has finished
	ByHand  How = "by hand" // the same, outside an apply
)

func (s *Step) softwareString() string {
	o := s.Operation
	switch {
	case s.Do == Prepare:
		return fmt.Sprintf("prepare %q on %q", s.Instance, s.Machine)
	case s.Do == Await:
		return fmt.Sprintf("wait for %q on %q", s.Instance, s.Machine)
	case s.Do == DeleteData:
		return fmt.Sprintf("delete %q with its data on %q", s.Instance, s.Machine)
	case s.Do == Unlink:
		return fmt.Sprintf("forget the link of %q to %q", s.Instance, o.Target)
	case o.Link != "":
		return fmt.Sprintf("run %s of %q for its link to %q, on %q", o.Name, s.Instance, o.Target, s.Machine)
	}
	return fmt.Sprintf("run %s of %q on %q", o.Name, s.Instance, s.Machine)
}

// installs is the play's knowledge of software.
type installs struct {
	facts    *work.Facts
	agendas  map[string][]Step  // by instance: the scripts to run
	readers  map[string][]*task // by machine: those that wait to learn its address
	users    map[string][]user  // by name
	orphaned int                // the step after which the links of lost software are dropped, or none
}

// user is software that knows of others, which must stay until it is changed or gone.
type user struct {
	*work.Copy
	task    *task
	old     *old
	waiters *[]*old
}

// readJournals gathers the facts, and refuses what would run on the wrong system or part from its data.
func (p *planner) readJournals() {
	p.installs = installs{facts: work.NewFacts(p.Target), agendas: map[string][]Step{}, readers: map[string][]*task{}, orphaned: none}
	for _, m := range p.machines {
		p.facts.Systems[m.ID] = m.System
		p.facts.Enter(m.Journal)
	}
	homes := map[string][]Home{}
	for _, name := range slices.Sorted(maps.Keys(p.data)) {
		if d := p.data[name]; d.Volume.Software {
			homes[d.Instance] = append(homes[d.Instance], d.Home)
		}
	}
	for _, instance := range slices.Sorted(maps.Keys(p.facts.Units)) {
		u := p.facts.Units[instance]
		if has := p.facts.Systems[u.Machine].OS; !u.Software.OS.Agrees(has) {
			p.refuse("%q needs %v, and %q has %v; give that server the label os = %q, so that nothing else is placed there", instance, u.Software.OS, u.Machine, has, has.String())
		}
		for _, home := range homes[instance] {
			if home.Machine != u.Machine && !slices.Contains(p.Consent.DeleteData, instance) {
				p.refuse("%q keeps data on %q, which cannot follow it to %q, since only its scripts know it; keep it there, or back it up and let it start empty with --delete-data",
					instance, home.Machine, u.Machine)
			}
		}
	}
}

// findInstalled returns the unit's software on its machine, whatever its revision, or nil.
func (p *planner) findInstalled(u *work.Unit, copies []*work.Copy) *work.Copy {
	p.final[u.Instance] = u.InPlace()
	if i := slices.IndexFunc(copies, func(c *work.Copy) bool { return c.ID == u.InPlace() }); i >= 0 {
		return copies[i]
	}
	return nil
}

// softwareTask returns nil if the software is as it should be.
func (p *planner) softwareTask(t *task, copies []*work.Copy) *task {
	c, scripts := t.exists, p.agenda(t.Unit)
	p.noteCreate(t.Unit)
	switch stale := slices.ContainsFunc(p.facts.Calls(t.Unit), func(c work.Call) bool { return c.Undoes() && !p.facts.Ready(c) }); {
	case c == nil && len(copies) > 0:
		t.reason = fmt.Sprintf("it moves from %q", copies[0].Machine)
	case c == nil:
		t.reason = "it is not installed"
	case c.Prints == nil || c.Prints[work.Unwell] != "":
		t.reason = "an earlier apply has not finished with it"
	case len(changed(c.Prints, t.Prints)) > 0:
		t.reason, _ = reasonFor(t.Unit, []*work.Copy{c})
	case c.Phase != work.Healthy:
		t.reason = fmt.Sprintf("it is %s: %s", c.Phase, c.Detail)
	case len(scripts) > 0:
		t.reason = "its scripts run"
	case stale:
		t.reason = "an input of the scripts that take it down has changed"
	default:
		return nil
	}
	return t
}

// noteCreate tells of a change that only a new installation would get.
func (p *planner) noteCreate(u *work.Unit) {
	calls := p.facts.Calls(u)
	if len(calls) == 0 || calls[0].Name != model.Create {
		return
	}
	if e, _ := p.facts.Entry(calls[0]); e.Progress == work.Finished {
		fields := slices.DeleteFunc(changed(e.Prints, p.facts.Prints(calls[0])), func(field string) bool {
			name, isInput := strings.CutPrefix(field, "input ")
			return isInput && slices.ContainsFunc(calls[1:], func(c work.Call) bool { return c.Inputs[name] != nil && !c.Undoes() })
		})
		if len(fields) > 0 {
			p.note("Create of %q runs only once, so it does not run for this change: %s.", u.Instance, strings.Join(fields, ", "))
		}
	}
}

func (p *planner) installed(u *work.Unit) work.Copy {
	copies := p.byID[u.Machine].Copies
	if i := slices.IndexFunc(copies, func(c work.Copy) bool { return c.ID == u.InPlace() }); i >= 0 {
		return copies[i]
	}
	return work.Copy{}
}

// parts yields all that a unit's calls read.
func (p *planner) parts(u *work.Unit) (parts []work.Part) {
	for _, c := range p.facts.Calls(u) {
		for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
			parts = append(parts, c.Inputs[name]...)
		}
	}
	return parts
}

// agenda lists the steps that run a unit's scripts, once it knows which of the outputs that they read will be new.
func (p *planner) agenda(u *work.Unit) []Step {
	if steps, known := p.agendas[u.Instance]; known {
		return steps
	}
	p.agendas[u.Instance] = nil
	for _, part := range p.parts(u) {
		if part.Fact == work.OutputFact {
			p.agenda(p.facts.Units[part.Instance])
		}
	}
	calls, seen := p.facts.Calls(u), p.installed(u)
	drops := p.dropLinks(u.InPlace(), calls, "the link is dropped")
	var runs []Step
	stop := Step{Do: Operate, Instance: u.Instance, Machine: u.Machine, Copy: u.InPlace(), Operation: work.Operation{Name: model.Stop}, Interrupts: seen.Phase == work.Healthy}
	for _, c := range slices.DeleteFunc(calls, work.Call.Undoes) {
		s := Step{Do: Operate, Instance: u.Instance, Machine: c.Machine, Copy: u.InPlace(), Operation: c.Operation}
		reason, sure := p.facts.Due(c)
		switch {
		case c.Name != model.Start || sure:
		case stop.How == AsKept:
			reason, sure = "it is configured again", true
		case seen.Phase == work.Unhealthy && seen.Prints != nil:
			reason, sure, s.How = "it is unhealthy: "+seen.Detail, true, Again
		case stop.How == Perhaps:
			reason = cmp.Or(reason, "only if it is configured again")
		}
		if s.Reason = reason; reason == "" {
			continue
		}
		if p.facts.Restarts(c) && stop.How != AsKept && (sure || stop.How == "") {
			if stop.How, stop.Reason = AsKept, fmt.Sprintf("%s runs again", c.Name); !sure {
				stop.How, stop.Reason = Perhaps, "only if "+stop.Reason
			}
		}
		runs, p.facts.Coming[[2]string{u.Instance, c.Name}] = append(runs, s), true
	}
	journal := p.facts.Journals[u.InPlace()]
	if _, stops := journal[stop.Operation]; stops && stop.How != "" && journal[work.Operation{Name: model.Start}].Progress == work.Finished {
		drops = append(drops, stop)
	}
	p.agendas[u.Instance] = append(drops, runs...)
	return p.agendas[u.Instance]
}

// dropLinks lists the steps that drop a copy's links but for those of some calls. One that is half dropped is
// dropped too, to be made again. The facts then forget them.
func (p *planner) dropLinks(id string, staying []work.Call, reason string) (steps []Step) {
	journal, stays, going := p.facts.Journals[id], map[work.Tie]bool{{}: true}, map[work.Tie]work.Entry{}
	for _, c := range staying {
		stays[c.Tie] = true
	}
	for o, e := range journal {
		if !stays[o.Tie] || o.Link != "" && o.Undoes() && e.Progress != work.Waiting {
			going[o.Tie] = e
		}
	}
	for _, tie := range slices.SortedFunc(maps.Keys(going), func(a, b work.Tie) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		for _, name := range []string{model.RemoveTarget, model.RemoveSource} {
			steps = append(steps, keptStep(journal, work.Operation{Name: name, Tie: tie}, reason)...)
		}
		steps = append(steps, Step{Do: Unlink, Instance: going[tie].Instance, Copy: id, Operation: work.Operation{Tie: tie}, Reason: reason})
	}
	maps.DeleteFunc(journal, func(o work.Operation, _ work.Entry) bool { return going[o.Tie].Copy != "" })
	return steps
}

// keptStep runs a script that a machine keeps, if there is one that has not finished.
func keptStep(journal map[work.Operation]work.Entry, o work.Operation, reason string) []Step {
	e, kept := journal[o]
	if !kept || e.Progress == work.Finished {
		return nil
	}
	return []Step{{Do: Operate, How: AsKept, Instance: e.Instance, Machine: e.Machine, Copy: e.Copy, Operation: o, Reason: reason}}
}

// chain adds steps that run one after another, and returns what the next must wait for.
func (p *planner) chain(steps []Step, after []int) []int {
	for _, s := range steps {
		after = []int{p.add(s, after...)}
		// A link's script may run on another machine than its instance's, which must not leave before.
		for _, id := range []string{s.Machine, s.Operation.Far} {
			if m := p.byID[id]; m != nil && !m.stays {
				m.freed = append(m.freed, after[0])
			}
		}
	}
	return after
}

// beginSoftware drops the links of software that was lost with its machine, and finds who knows of whom.
func (p *planner) beginSoftware() {
	p.users = map[string][]user{}
	living := map[string]bool{}
	use := func(u user) {
		u.waiters, living[u.ID] = new([]*old), true
		for _, name := range slices.Concat(u.Links, u.Uses) {
			p.users[name] = append(p.users[name], u)
		}
	}
	for _, t := range p.tasks {
		if t.Software != nil && t.exists != nil {
			use(user{Copy: t.exists, task: t})
		}
	}
	for _, o := range p.olds {
		if o.Software {
			use(user{Copy: &o.Copy, old: o})
		}
	}
	for _, u := range p.facts.Units {
		living[u.InPlace()] = true
	}
	var last []int
	for _, id := range slices.Sorted(maps.Keys(p.facts.Journals)) {
		if !living[id] {
			last = append(last, p.chain(p.dropLinks(id, nil, "the instance was lost"), nil)...)
		}
	}
	p.orphaned = p.gather(last)
}

// usersDone returns the steps after which no software knows of an old copy, and whether that is all of them.
func (p *planner) usersDone(o *old) (steps []int, all bool) {
	for _, name := range o.Names {
		for _, u := range p.users[name] {
			var step int
			switch {
			case slices.Contains(u.Names, name):
				continue
			case u.task != nil:
				step = u.task.start
			default:
				step = u.old.remove
			}
			if steps = append(steps, step); step == none {
				*u.waiters = append(*u.waiters, o)
				return steps, false
			}
		}
	}
	return steps, true
}

// wakeUsed lets the old copies go that have waited for some software.
func (p *planner) wakeUsed(c *work.Copy) {
	for _, name := range slices.Concat(c.Links, c.Uses) {
		if i := slices.IndexFunc(p.users[name], func(u user) bool { return u.ID == c.ID }); i >= 0 {
			waiters := p.users[name][i].waiters
			for _, o := range *waiters {
				p.wake(func() { p.tryRemove(o) })
			}
			*waiters = nil
		}
	}
}

// located returns the steps after which the machines that a task's scripts name have joined, and whether there are such yet.
func (p *planner) located(t *task) (steps []int, all bool) {
	if t.Software == nil {
		return nil, true
	}
	machines := []string{t.Machine}
	for _, c := range p.facts.Calls(t.Unit) {
		machines = append(machines, c.Machine)
	}
	for _, part := range p.parts(t.Unit) {
		if part.Fact != "" {
			machines = append(machines, p.facts.Units[part.Instance].Machine)
		}
	}
	for _, id := range machines {
		if steps = append(steps, p.byID[id].joined); !p.byID[id].usable {
			p.readers[id] = append(p.readers[id], t)
			return nil, false
		}
	}
	return append(steps, p.orphaned, p.fenced), true
}

func (p *planner) wakeReaders(m *machine) {
	for _, t := range p.readers[m.ID] {
		p.wake(func() { p.tryStart(t) })
	}
	delete(p.readers, m.ID)
}

// install adds the steps of a software's task, and returns the last. Replicas are interrupted one at a time.
func (p *planner) install(t *task, after []int) int {
	steps, s := p.agendas[t.Instance], Step{Do: Prepare, Instance: t.Instance, Machine: t.Machine, Copy: t.id, Reason: t.reason}
	if slices.ContainsFunc(steps, func(s Step) bool { return s.Interrupts }) {
		if before := p.rolling[t.Component]; before != nil {
			after = append(after, before.up)
		}
		p.rolling[t.Component] = t
	}
	if t.exists == nil || len(changed(t.exists.Prints, t.Prints)) > 0 {
		steps = slices.Insert(steps, 0, s)
	}
	if t.exists != nil {
		p.wakeUsed(t.exists)
	}
	if s.Do = Await; len(steps) > 0 {
		s.Reason = "it must be healthy"
	}
	return p.chain(append(steps, s), after)[0]
}

// takeDown adds the scripts that come before software is removed, and returns what that must wait for.
func (p *planner) takeDown(o *old, s Step, after []int) []int {
	if !o.Software || s.Do != Remove {
		return after
	}
	steps, journal := p.dropLinks(o.ID, nil, s.Reason), p.facts.Journals[o.ID]
	if o.stop == none {
		steps = append(steps, keptStep(journal, work.Operation{Name: model.Stop}, s.Reason)...)
	}
	// What keeps data is deleted only with that.
	if len(o.Volumes) == 0 || slices.Contains(p.Consent.DeleteData, o.Instance) {
		steps = append(steps, keptStep(journal, work.Operation{Name: model.Delete}, s.Reason)...)
	}
	p.wakeUsed(&o.Copy)
	return p.chain(steps, append(after, p.orphaned, o.stop))
}
