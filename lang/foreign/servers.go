package foreign

import (
	"slices"
	"strings"

	"consolas/lang/diag"
)

// Server is the ancestor of the components that each stand for a whole machine.
const Server = "OwnMachine"

// MakeServer lets each instance of c hold a machine that no other server shares.
func (d *Document) MakeServer(c *Component) {
	d.Servers, c.Parent, c.Sizeless = true, Server, true
}

// Demand asks something of c's machines. Each condition starts with a field of a machine, as "cpu >= 2" does.
func (d *Document) Demand(at diag.Place, c *Component, conditions ...string) {
	if len(conditions) == 0 {
		return
	}
	m := FreeName("m", c.Name)
	d.Statement(at, "rule %s: forall %s in Machine where count(%s on %[2]s) >= 1: %[2]s.%[4]s",
		Text("the machine of "+c.Name+" has "+strings.Join(conditions, ", ")), m, Name(c.Name), strings.Join(conditions, " and "+m+"."))
}

// OnEach puts one instance of c with each instance of host.
func (d *Document) OnEach(at diag.Place, c, host *Component) {
	m := FreeName("m", c.Name, host.Name)
	d.Statement(at, "rule %s: forall %s in Machine: count(%s on %[2]s) == count(%[4]s on %[2]s)",
		Text(c.Name+" is hosted on "+host.Name), m, Name(c.Name), Name(host.Name))
}

// FreeName is a name like the wanted one that is not taken.
func FreeName(wanted string, taken ...string) string {
	for slices.Contains(taken, wanted) {
		wanted += "_"
	}
	return wanted
}

// Wait says that one component starts after another.
type Wait struct {
	Who, For *Component
	At       diag.Place
}

// Order adds the waits, but for those that would close a cycle.
func (d *Document) Order(waits []Wait) {
	own, added := map[*Component][]Wait{}, map[[2]*Component]bool{}
	for _, w := range waits {
		if pair := [2]*Component{w.Who, w.For}; !added[pair] && !w.Who.External && !w.For.External {
			added[pair], own[w.Who] = true, append(own[w.Who], w)
		}
	}
	const open, done = 1, 2
	state := map[*Component]uint8{}
	var visit func(*Component)
	visit = func(c *Component) {
		if state[c] != 0 {
			return
		}
		state[c] = open
		for _, w := range own[c] {
			if visit(w.For); state[w.For] == open {
				d.Approximate(w.At, "the start order", "these relationships close a cycle, so their sources do not wait")
			} else {
				c.Field(w.At, `after %s = "started"`, Name(w.For.Name))
			}
		}
		state[c] = done
	}
	for _, c := range d.Components {
		visit(c)
	}
}
