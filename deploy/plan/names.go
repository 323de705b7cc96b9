package plan

import (
	"slices"

	"consolas/deploy/work"
)

// names is who answers to what, and who dials it. Gates and components count as names too.
type names struct {
	bearers  map[string]int      // how many of the target's units have it
	needed   map[string]bool     // one of them links to it or follows it
	followed map[string]bool     // one of them follows it
	backs    map[string][]string // instance to its gates
	stocks   map[string]*stock
	groups   map[groupKey]*group
	dialled  map[string]*dialled
}

func gateName(gate string) string           { return "gate " + gate }
func componentName(component string) string { return "component " + component }

func bears(own []string, component string, gates []string) []string {
	return slices.Concat(own, gates, []string{componentName(component)})
}

func (o *old) bears() []string { return bears(o.Names, o.Component, o.gates) }

func newNames(t *work.Target) names {
	n := names{
		bearers: map[string]int{}, needed: map[string]bool{}, followed: map[string]bool{}, backs: map[string][]string{},
		stocks: map[string]*stock{}, groups: map[groupKey]*group{}, dialled: map[string]*dialled{},
	}
	for _, g := range t.Gates {
		for instance := range g.Backends {
			n.backs[instance] = append(n.backs[instance], gateName(g.Name))
		}
	}
	for i := range t.Units {
		u := &t.Units[i]
		for _, name := range bears(u.Names, u.Component, n.backs[u.Instance]) {
			n.bearers[name]++
		}
		for _, name := range u.Links {
			n.needed[name] = true
		}
		for _, name := range u.Follows {
			n.needed[name], n.followed[name] = true, true
		}
	}
	return n
}

// stock keeps a name answered, as room keeps a machine from being overfilled. A stop waits for as few of the
// earlier starts as leave one copy after all earlier stops.
type stock struct {
	sure  int   // copies, counting only the starts that spent stands for
	ups   []int // the other starts
	spent int   // a step, or none
}

// serving says how many copies answer to a name, as the play goes.
func (n *names) serving(name string) int {
	if s := n.stocks[name]; s != nil {
		return s.sure + len(s.ups)
	}
	return 0
}

// answer notes that one more copy bears the names after the step, or does already.
func (n *names) answer(names []string, step int) {
	for _, name := range names {
		if n.stocks[name] == nil {
			n.stocks[name] = &stock{spent: none}
		}
		if s := n.stocks[name]; step == none {
			s.sure++
		} else {
			s.ups = append(s.ups, step)
		}
	}
}

// withdraw notes that one copy fewer bears the names, and returns the steps that have to come first.
func (p *planner) withdraw(names []string) (after []int) {
	for _, name := range names {
		s := p.stocks[name]
		for s.sure--; s.sure < 1 && len(s.ups) > 0; s.sure++ {
			s.spent, s.ups = p.gather([]int{s.spent, s.ups[0]}), s.ups[1:]
		}
		after = append(after, s.spent)
	}
	return after
}
