package tosca

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
	"consolas/model"
)

// demands is what a node asks of its machine.
type demands struct {
	conditions []string          // on the offer's own figures, not on what its reserve leaves
	least      map[string]string // by resource
	system     map[string]string // by property of the os capability
}

func resourceOf(property string) string {
	return map[string]string{"num_cpus": "cpu", "mem_size": "memory", "disk_size": "disk"}[property]
}

func (t *importer) demandsOf(n *node) demands {
	d, s := demands{least: map[string]string{}, system: map[string]string{}}, scope{node: n}
	host, os := t.capability(n, "host"), t.capability(n, "os")
	for _, name := range []string{"num_cpus", "mem_size", "disk_size", "cpu_frequency"} {
		if text, at := t.setting(host, name, s); text != "" {
			t.demand(&d, name, clause{at, "greater_or_equal", []string{text}})
		}
	}
	for _, name := range []string{"architecture", "type", "distribution", "version"} {
		d.system[name], _ = t.setting(os, name, s)
	}
	for _, filter := range n.filters {
		lists := []yaml{filter.Get("properties")}
		for _, capability := range t.pairs(filter.Get("capabilities")) {
			lists = append(lists, capability.Get("properties"))
		}
		for _, list := range lists {
			for name, written := range t.pairs(list) {
				for _, c := range t.clauses(written, s) {
					t.demand(&d, name, c)
				}
			}
		}
	}
	return d
}

func (t *importer) demand(d *demands, property string, c clause) {
	resource := resourceOf(property)
	_, ofSystem := d.system[property]
	operator := map[string]string{"equal": "==", "greater_than": ">", "greater_or_equal": ">=", "less_than": "<", "less_or_equal": "<="}[c.operator]
	switch {
	case ofSystem && (c.operator == "equal" || c.operator == "valid_values"):
		if d.system[property] = c.operands[0]; len(c.operands) > 1 {
			t.doc.Approximate(c.at.Place(), strconv.Quote(property), "the first of the valid values is taken")
		}
	case resource == "":
		t.doc.Drop(c.at.Place(), strconv.Quote(property)+" "+c.operator, "offers are not chosen by it")
	case c.operator == "in_range":
		t.demand(d, property, clause{c.at, "greater_or_equal", c.operands[:1]})
		if c.operands[1] != "UNBOUNDED" {
			t.demand(d, property, clause{c.at, "less_or_equal", c.operands[1:]})
		}
	case c.operator == "valid_values":
		amounts := make([]string, len(c.operands))
		for i, operand := range c.operands {
			amounts[i] = t.amount(c.at, resource, operand)
		}
		d.conditions = append(d.conditions, resource+" in ["+strings.Join(amounts, ", ")+"]")
	case operator == "":
		t.fail(c.at, "the constraint %q does not apply to %s", c.operator, property)
	default:
		amount := t.amount(c.at, resource, c.operands[0])
		if d.conditions = append(d.conditions, resource+" "+operator+" "+amount); operator[0] != '<' {
			d.least[resource] = amount
		}
	}
}

func (t *importer) amount(at yaml, resource, text string) string {
	const most = 1 << 53 // what a float holds exactly
	n, hasUnit, ok := number("scalar-unit.size", text)
	if !ok || hasUnit == (resource == "cpu") || n < 0 || n > most {
		t.fail(at, "expected a number of cores, or a size with a unit such as 4 GB")
	} else if resource == "cpu" {
		return foreign.Cores(int64(math.Ceil(n * 1000)))
	}
	return foreign.Bytes(int64(math.Round(n)))
}

// writeMachine writes what the node asks of its machine.
func (t *importer) writeMachine(n *node, software bool) {
	d := t.demandsOf(n)
	if root := n.root(); root != n {
		d.system["architecture"] = t.demandsOf(root).system["architecture"]
	}
	if n.isCompute() {
		t.doc.MakeServer(n.Component)
		t.bindNetwork(n)
		d.conditions = append(d.conditions, t.bindOffer(n, d)...)
	}
	if arch := d.system["architecture"]; arch != "" {
		n.Field(n.At, "arch = %s", foreign.Text(cmp.Or(map[string]string{"x86_32": "386", "i386": "386", "x86": "386"}[strings.ToLower(arch)], arch)))
	}
	if name := cmp.Or(d.system["distribution"], d.system["type"]); name != "" && software {
		if d.system["distribution"] != "" {
			name += " " + d.system["version"]
		}
		n.Field(n.At, "os = %s", foreign.Text(model.ParseOS(name).String()))
	}
	if disk := d.least["disk"]; disk != "" { // price lists size their root disks by what components need
		n.Field(n.At, "disk = %s", disk)
	}
	for _, label := range slices.Sorted(maps.Keys(n.places)) {
		if places := n.places[label]; len(places) == 1 {
			d.conditions = append(d.conditions, label+" == "+foreign.Text(places[0]))
		} else {
			d.conditions = append(d.conditions, label+" in "+foreign.List(places))
		}
	}
	t.doc.Demand(n.At, n.Component, d.conditions...)
}

// bindOffer is the conditions of a Compute node that names its offer. If nothing else gives offers,
// one that also states a price declares it.
func (t *importer) bindOffer(n *node, d demands) []string {
	name := n.own.get("metadata", "offer").Text()
	for _, property := range []string{"instance_type", "flavor", "flavor_name"} {
		text, _ := t.setting(&n.entity, property, scope{node: n})
		name = cmp.Or(name, text)
	}
	if name == "" {
		return nil
	}
	conditions, written := []string{"offer == " + foreign.Text(name)}, n.own.get("metadata", "price")
	if !written.Given() || !t.NoOffers {
		return conditions
	}
	price := t.price(written)
	body := "price = " + price
	for _, resource := range slices.Sorted(maps.Keys(d.least)) {
		body += "  " + resource + " = " + d.least[resource]
	}
	for _, label := range slices.Sorted(maps.Keys(n.places)) {
		body += "  " + label + " = " + foreign.Text(n.places[label][0])
	}
	if others := t.offers[name]; !slices.Contains(others, body) {
		if t.offers[name] = append(others, body); len(others) > 0 { // a name recurs only with other labels
			body += fmt.Sprintf(`  variant = "%d"`, len(others)+1)
		}
		t.doc.Statement(written.Place(), "machine %s { %s }", foreign.Name(name), body)
	}
	return append(conditions, "price == "+price)
}

// bindNetwork puts a Compute node on the existing network that it, or a port that is bound to it, links to.
func (t *importer) bindNetwork(n *node) {
	links := slices.Clone(n.links)
	for _, p := range n.nics {
		if isDefault, _ := t.setting(&p.entity, "is_default", scope{node: p}); strings.EqualFold(isDefault, "true") {
			links = slices.Concat(p.links, links)
		} else {
			links = append(links, p.links...)
		}
		if fixed := p.own.get("properties", "ip_address"); fixed.Given() {
			t.doc.Drop(fixed.Place(), `"ip_address"`, "the network gives a machine its address")
		}
	}
	bound := ""
	for _, l := range links {
		if !l.target.typ.is("network.Network") {
			continue
		}
		id, _ := t.setting(&l.target.entity, "network_id", scope{node: l.target})
		name, _ := t.setting(&l.target.entity, "network_name", scope{node: l.target})
		switch name = cmp.Or(id, name); {
		case name == "" || id == "" && l.target.member("properties", "cidr").Given():
			t.doc.Approximate(l.target.At, "the network "+strconv.Quote(l.target.name), "it is to be made, and the deployment's own network stands for it")
		case bound == "":
			bound = name
			n.Field(l.at.Place(), "network = %s", foreign.Text(name))
		case name != bound:
			t.doc.Drop(l.at.Place(), "a second network", "a machine is on one")
		}
	}
}
