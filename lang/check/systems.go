package check

import (
	"maps"
	"slices"
	"strings"

	"consolas/lang/syntax"
	"consolas/model"
)

// suitSoftware adds the rules that keep software on machines with its operating system and network.
// An offer that says nothing of either suits all.
func (c *checker) suitSoftware() {
	systems, networks := map[string][]model.TypeID{}, map[string][]model.TypeID{}
	for id := range model.TypeID(len(c.Spec.Components)) {
		if t := &c.Spec.Components[id]; t.Run.Software != nil && !t.Abstract {
			os, network := t.Run.Software.OS.String(), t.Run.Software.Network
			systems[os], networks[network] = append(systems[os], id), append(networks[network], id)
		}
	}
	delete(systems, "")
	delete(networks, "")
	agree := func(a, b string) bool { return model.ParseOS(a).Agrees(model.ParseOS(b)) }
	same := func(a, b string) bool { return a == b }
	for _, os := range slices.Sorted(maps.Keys(systems)) {
		c.keepOff(systems, os, "the system "+os, agree, c.labelled(model.OSLabel, func(other string) bool { return !agree(os, other) }))
	}
	for _, network := range slices.Sorted(maps.Keys(networks)) {
		otherDistrict := func(name string) bool { d := c.Spec.Deploy.District(name); return d != nil && d.Network != network }
		c.keepOff(networks, network, "the network "+network, same, slices.Concat(
			c.labelled(model.NetworkLabel, func(other string) bool { return other != network }),
			c.labelled(model.DistrictLabel, otherDistrict)))
	}
}

// labelled tests the host of variable 0 for each wanted value of a label.
func (c *checker) labelled(label string, wanted func(string) bool) (tests []model.Expr) {
	if c.labels[label] == nil {
		return nil
	}
	for _, text := range c.labels[label].values {
		if wanted(text) {
			tests = append(tests, model.Equal{A: model.Field{Of: hostOf(0), Kind: model.LabelField, Name: label}, B: model.Text(text)})
		}
	}
	return tests
}

func hostOf(v model.Var) model.Expr { return model.Field{Of: v, Kind: model.HostField} }

// keepOff keeps the types that have one need off unfit machines, and apart from those whose need disagrees.
func (c *checker) keepOff(byNeed map[string][]model.TypeID, need, what string, agree func(a, b string) bool, unfit []model.Expr) {
	types := byNeed[need]
	rule := &model.Rule{Kind: model.Must, Implied: true, At: c.Spec.Components[types[0]].At}
	a := c.exactly(0, types)
	if len(unfit) > 0 {
		rule.Cases = append(rule.Cases, model.Case{Expr: model.Quantify(model.ForAll, a.binders, a.where, not(or(unfit...))), Each: 1})
	}
	for _, other := range slices.Sorted(maps.Keys(byNeed)) {
		if other < need && !agree(need, other) {
			b, apart := c.exactly(1, byNeed[other]), not(model.Equal{A: hostOf(0), B: hostOf(1)})
			rule.Cases = append(rule.Cases, model.Case{
				Expr: model.Quantify(model.ForAll, slices.Concat(a.binders, b.binders), and(a.where, b.where), apart), Each: 2,
			})
		}
	}
	if len(rule.Cases) == 0 {
		return
	}
	names := make([]string, len(types))
	for i, id := range types {
		names[i] = syntax.Quote(c.Spec.Components[id].Name)
	}
	rule.Name, rule.Text = "software needs "+what, "the machines of "+strings.Join(names, ", ")+" have "+what
	renumber(rule.Cases)
	c.Spec.Rules = append(c.Spec.Rules, rule)
}
