package deploy

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"consolas/deploy/plan"
	"consolas/deploy/work"
)

// routes knows which copies serve while steps run, and has the platform lead names and gates to them.
// Of an instance's healthy copies that bear a name, only the latest gets new connections.
type routes struct {
	*sight
	target  *work.Target
	steered map[string]bool
	// followed names are looked up only once, so they lead to copies that go only while there are no others.
	// Each has the number of the target's units that bear it.
	followed map[string]int
	syncing  batch

	mu     sync.Mutex
	copies map[string]*live
	starts int
	open   map[string][]work.Gate    // by machine
	before map[string]map[string]int // by gate: the copies that it had, and their ports
	forced map[string]bool           // the machines that must be told their gates
	served map[string][]work.Served  // by machine, as last set; only syncing changes it
	names  map[string][]work.Copy    // likewise
}

type live struct {
	work.Copy
	rank    int  // higher for later copies of an instance
	retired bool // it gets no new connections
	unsure  bool // stopping it has failed
	unmade  bool // its containers were deleted ahead of its step
}

func newRoutes(s *sight, p *plan.Plan) *routes {
	r := &routes{
		sight: s, target: p.Target, copies: map[string]*live{}, open: map[string][]work.Gate{},
		before: map[string]map[string]int{}, served: map[string][]work.Served{}, forced: map[string]bool{},
	}
	r.followed = followedIn(p.Target)
	going := map[string]bool{}
	for _, step := range p.Steps {
		going[step.Copy] = going[step.Copy] || step.Do == plan.Remove || step.Do == plan.Stop
	}
	for _, m := range s.world.Machines {
		for _, c := range m.Copies {
			if r.copies[c.ID] = (&live{Copy: c}); !going[c.ID] {
				r.copies[c.ID].rank = 1
			}
		}
		for _, g := range m.Gates {
			r.open[m.ID] = append(r.open[m.ID], g.Gate)
			if r.before[g.Gate.Name] == nil {
				r.before[g.Gate.Name] = map[string]int{}
			}
			maps.Copy(r.before[g.Gate.Name], g.Copies)
		}
		r.served[m.ID] = m.Gates
	}
	r.starts, r.steered = 1, r.toSteer(p)
	return r
}

func followedIn(t *work.Target) map[string]int {
	bearers, followed := map[string]int{}, map[string]int{}
	for i := range t.Units {
		for j := 0; !t.Units[i].Job && j < len(t.Units[i].Names); j++ {
			bearers[t.Units[i].Names[j]]++
		}
	}
	for i := range t.Units {
		for _, name := range t.Units[i].Follows {
			followed[name] = bearers[name]
		}
	}
	return followed
}

// addresses gives the print of where some followed names lead, or nothing while their copies are not all there.
func (r *routes) addresses(names []string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var prints []string
	for _, name := range names {
		var addresses []string
		for _, c := range r.copies {
			if c.rank > 0 && c.Runs() && !c.Job && slices.Contains(c.Names, name) {
				addresses = append(addresses, c.Address)
			}
		}
		if len(addresses) != r.followed[name] {
			return ""
		}
		prints = append(prints, plan.Addresses(addresses))
	}
	return plan.Addresses(prints)
}

// toSteer lists the names that a healthy copy bears while another that bears them comes or goes.
func (r *routes) toSteer(p *plan.Plan) map[string]bool {
	if len(p.Target.Units) == 0 {
		return nil
	}
	units := map[string]*work.Unit{}
	for i := range p.Target.Units {
		units[p.Target.Units[i].Instance] = &p.Target.Units[i]
	}
	healthy, bearers, changing := map[string]bool{}, map[string]int{}, map[string]bool{}
	for _, c := range r.copies {
		for i := 0; c.Runs() && i < len(c.Names); i++ {
			healthy[c.Names[i]] = healthy[c.Names[i]] || c.Phase == work.Healthy
			bearers[c.Names[i]]++
		}
	}
	stopped := map[string]bool{}
	for _, s := range p.Steps {
		switch c := r.copies[s.Copy]; {
		case s.Do == plan.Start && !units[s.Instance].Job:
			for _, name := range units[s.Instance].Names {
				if changing[name] = true; !stopped[s.Instance] {
					bearers[name]++
				}
			}
		case s.Do != plan.Start && c != nil && c.Runs():
			stopped[s.Instance] = true
			for _, name := range c.Names {
				changing[name] = true
			}
		}
	}
	maps.DeleteFunc(changing, func(name string, _ bool) bool { return !healthy[name] || bearers[name] < 2 })
	return changing
}

func (r *routes) get(id string) (work.Copy, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.copies[id]; c != nil {
		return c.Copy, true
	}
	return work.Copy{}, false
}

// put notes how a copy is now. One that has just become healthy is its instance's latest.
func (r *routes) put(c work.Copy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.starts++
	r.copies[c.ID] = &live{Copy: c, rank: r.starts}
}

func (r *routes) alter(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// vacate forgets all on a machine that leaves.
func (r *routes) vacate(machine string) { r.alter(func() { delete(r.open, machine) }) }

// edit changes what is known of a copy, unless that is gone.
func (r *routes) edit(id string, change func(*live)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.copies[id]; c != nil {
		change(c)
	}
}

// find lists some of the copies, in order.
func (r *routes) find(wanted func(*work.Copy) bool) (copies []work.Copy) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.copies {
		if wanted(&c.Copy) {
			copies = append(copies, c.Copy)
		}
	}
	slices.SortFunc(copies, func(a, b work.Copy) int { return cmp.Compare(a.ID, b.ID) })
	return copies
}

// public gives the gates that are open and the ports that copies hold.
func (r *routes) public() (gates []work.Gate, ports []work.Port) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, open := range r.open {
		gates = append(gates, open...)
	}
	for _, c := range r.copies {
		for _, port := range c.Ports {
			if port.Public {
				ports = append(ports, port)
			}
		}
	}
	return gates, ports
}

// latest keeps, of each instance's serving copies, those of the highest rank.
func latest(copies []*live) []*live {
	best := map[string]int{}
	copies = slices.DeleteFunc(copies, func(c *live) bool { return c.retired || c.Phase != work.Healthy })
	for _, c := range copies {
		best[c.Instance] = max(best[c.Instance], c.rank)
	}
	copies = slices.DeleteFunc(copies, func(c *live) bool { return c.rank < best[c.Instance] })
	slices.SortFunc(copies, func(a, b *live) int { return cmp.Compare(a.ID, b.ID) })
	return copies
}

func (r *routes) wantedNames() map[string][]work.Copy {
	bearers := map[string][]*live{}
	for _, c := range r.copies {
		for _, name := range c.Names {
			if r.steered[name] && !c.Job {
				bearers[name] = append(bearers[name], c)
			}
		}
	}
	names := map[string][]work.Copy{}
	for name, copies := range bearers {
		copies = latest(copies)
		lasting := r.followed[name] > 0 && slices.ContainsFunc(copies, func(c *live) bool { return c.rank > 0 })
		for _, c := range copies {
			if c.rank > 0 || !lasting {
				names[name] = append(names[name], c.Copy)
			}
		}
	}
	return names
}

// wantedGates gives each open gate the new copies of its instances, and the old ones that have no successor yet.
func (r *routes) wantedGates() map[string][]work.Served {
	backends := map[string]map[string]int{}
	for _, g := range r.target.Gates {
		backends[g.Name] = g.Backends
	}
	behind := map[string]map[string]int{}
	gates := map[string][]work.Served{}
	for machine, open := range r.open {
		gates[machine] = []work.Served{}
		for _, g := range open {
			if behind[g.Name] == nil {
				behind[g.Name] = r.behind(backends[g.Name], r.before[g.Name])
			}
			gates[machine] = append(gates[machine], work.Served{Gate: g, Copies: behind[g.Name]})
		}
	}
	return gates
}

func (r *routes) behind(wanted, before map[string]int) map[string]int {
	var candidates []*live
	ports := map[string]int{}
	for _, c := range r.copies {
		port, is := wanted[c.Instance]
		if !is || c.rank == 0 {
			port, is = before[c.ID]
		}
		if is {
			candidates, ports[c.ID] = append(candidates, c), port
		}
	}
	serving := map[string]int{}
	for _, c := range latest(candidates) {
		serving[c.ID] = ports[c.ID]
	}
	return serving
}

// sync returns when names and gates lead where they should as of the call.
func (r *routes) sync(ctx context.Context) error {
	return r.syncing.do(func() error {
		r.mu.Lock()
		names, gates, forced := r.wantedNames(), r.wantedGates(), r.forced
		r.forced = map[string]bool{}
		r.mu.Unlock()
		var all errgroup.Group
		if len(names)+len(r.names) > 0 && !sameCopies(names, r.names) {
			all.Go(func() error { return r.platform.Steer(ctx, names) })
		}
		for machine, served := range gates {
			if forced[machine] || !reflect.DeepEqual(served, r.served[machine]) {
				all.Go(func() error { return r.platform.Serve(ctx, machine, served) })
			}
		}
		if err := all.Wait(); err != nil {
			r.names, r.served = map[string][]work.Copy{"": nil}, map[string][]work.Served{} // nothing is known any more
			return err
		}
		r.names, r.served = names, gates
		return nil
	})
}

func sameCopies(a, b map[string][]work.Copy) bool {
	return maps.EqualFunc(a, b, func(x, y []work.Copy) bool {
		return slices.EqualFunc(x, y, func(c, d work.Copy) bool { return c.ID == d.ID && c.Address == d.Address })
	})
}

// release lets names lead to all running copies again, and leaves the gates with those that serve.
func (r *routes) release(ctx context.Context) error {
	held := len(r.steered) > 0 || slices.ContainsFunc(r.world.Machines, func(m plan.Machine) bool { return m.Held })
	if r.steered = nil; held && len(r.members()) > 0 {
		r.names = map[string][]work.Copy{"": nil}
	}
	return r.sync(ctx)
}
