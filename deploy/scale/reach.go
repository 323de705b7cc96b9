package scale

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"consolas/deploy/work"
	"consolas/model"
)

// Reach goes as far towards the wishes as fits allows, and gives the counts that change. The last that fits
// accepted are the ones returned. If not all can be had, those that shrink come first, since they make room,
// and then the busiest.
func Reach(wishes []Wish, fits func(counts map[string]int) (bool, error)) (map[string]int, error) {
	all := map[string]int{}
	for _, w := range wishes {
		all[w.Component] = w.To
	}
	if ok, err := fits(all); ok || err != nil {
		return all, err
	}
	wishes = slices.Clone(wishes)
	slices.SortStableFunc(wishes, func(a, b Wish) int {
		return cmp.Or(cmp.Compare(a.To, a.From)-cmp.Compare(b.To, b.From), b.Percent-a.Percent)
	})
	reached := map[string]int{}
	for _, w := range wishes {
		sign := cmp.Compare(w.To, w.From)
		good, bad := 0, sign*(w.To-w.From)
		if len(wishes) > 1 {
			bad++ // by itself it may yet fit
		}
		for good+1 < bad {
			step, counts := (good+bad)/2, maps.Clone(reached)
			counts[w.Component] = w.From + sign*step
			switch ok, err := fits(counts); {
			case err != nil:
				return nil, err
			case ok:
				good, reached = step, counts
			default:
				bad = step
			}
		}
	}
	return reached, nil
}

// Price is what a target's machines and priced instances cost a month.
func Price(t *work.Target) (price model.Money) {
	for i := range t.Machines {
		price += t.Machines[i].Price
	}
	for i := range t.Config.Instances {
		price += t.Config.Instances[i].Price
	}
	return price
}

// Tighter reports whether one answer runs the same as another on cheaper machines. Only what is on every
// machine may have fewer instances.
func Tighter(c, than *model.Config) bool {
	count := func(c *model.Config) map[string]int {
		n := map[string]int{}
		for i := range c.Instances {
			n[c.Instances[i].Type]++
		}
		return n
	}
	has := count(c)
	for component, n := range count(than) {
		if has[component] < n && (n != len(than.Machines) || has[component] != len(c.Machines) || !onEach(than, component)) {
			return false
		}
	}
	return c.Price < than.Price
}

func onEach(c *model.Config, component string) bool {
	hosts := map[string]bool{}
	for i := range c.Instances {
		if x := &c.Instances[i]; x.Type == component {
			hosts[x.Host] = true
		}
	}
	return len(hosts) == len(c.Machines)
}

// Edited names an instance that would run something else than in an earlier target, for another reason than
// the solver's choices: its component is new, or a mounted file or a variable of the operator's has changed.
// It is empty if none would.
func Edited(t, earlier *work.Target) string {
	was, ran := make(map[string]*work.Unit, len(earlier.Units)), map[string]bool{}
	for i := range earlier.Units {
		was[earlier.Units[i].Instance], ran[earlier.Units[i].Component] = &earlier.Units[i], true
	}
	for i := range t.Units {
		u := &t.Units[i]
		if old := was[u.Instance]; !ran[u.Component] || old != nil && old.Component == u.Component && essence(u) != essence(old) {
			return u.Instance
		}
	}
	return ""
}

func essence(u *work.Unit) string {
	containers := slices.Clone(u.Containers)
	for i := range containers {
		c := &containers[i]
		c.Env, c.Secrets, c.Reserved = unchosen(c.Env), unchosen(c.Secrets), nil
	}
	text, _ := json.Marshal(containers) // plain data
	return string(text)
}

func unchosen[V any](variables map[string]V) map[string]V {
	variables = maps.Clone(variables)
	maps.DeleteFunc(variables, func(name string, _ V) bool { return strings.HasPrefix(name, "CONSOLAS_") })
	return variables
}
