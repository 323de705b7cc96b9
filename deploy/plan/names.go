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
	serving  map[string]int      // how many copies answer to it, as the play goes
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
		serving: map[string]int{}, groups: map[groupKey]*group{}, dialled: map[string]*dialled{},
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

func (n *names) count(names []string, by int) {
	for _, name := range names {
		n.serving[name] += by
	}
}
