package tosca

import (
	"fmt"
	"maps"
	"slices"

	"consolas/lang/foreign"
	"consolas/model"
)

// node is a node template.
type node struct {
	entity
	*foreign.Component
	links      []*link // its requirements that have a target, that to its host too
	host       *node
	nics       []*node // the ports that are bound to it
	hosted     bool    // it needs a host, be that named or the solver's to choose
	filters    layers  // on the machine that the solver chooses
	count      *model.Range
	counted    yaml // where count is stated
	operations []*operation
	outputs    map[string]part     // by the attribute that an operation's output is mapped to
	places     map[string][]string // by label: the values that its machine may have
	ports      map[string]port     // of a root: those that are taken on its machine
	members    []string            // the names of its component's ports and links
}

// link is a requirement with its relationship.
type link struct {
	entity
	target         *node
	hosting        bool
	capability     string   // the name of the one that is asked for, or empty
	capabilityType *lineage // likewise
	field          string   // its name in the spec
}

func (n *node) root() *node {
	for n.host != nil {
		n = n.host
	}
	return n
}

func (n *node) isCompute() bool { return n.typ.is("Abstract.Compute") || n.typ.is("Compute") }

// isPassive reports whether the node only says something about a machine.
func (n *node) isPassive() bool {
	return n.typ.is("network.Network") || n.typ.is("network.Port") || n.typ.is("Storage.BlockStorage")
}

func (n *node) directed(directive string) bool {
	return slices.ContainsFunc(oneOrMore(n.own.get("directives")), func(d yaml) bool { return d.Text() == directive || d.Text() == directive+"able" })
}

func (n *node) requirement(name string) *link {
	if i := slices.IndexFunc(n.links, func(l *link) bool { return l.name == name }); i >= 0 {
		return n.links[i]
	}
	return nil
}

func (l *link) suits(name string, c *entity) bool {
	return name == l.capability || l.capability == "" && c.typ.derives(l.capabilityType)
}

func (t *importer) declareNodes() {
	templates := maps.Collect(t.entries(t.topology.Get("node_templates")))
	for name, template := range t.entries(t.topology.Get("node_templates")) {
		t.only(template, "type", "directives", "properties", "attributes", "requirements", "capabilities", "interfaces", "artifacts",
			"node_filter", "copy", "instance_count")
		own := layers{template}
		if copied := template.Get("copy"); copied.Given() {
			if own = append(own, templates[copied.Text()]); !own[1].Given() {
				t.unknown(copied, "node template", copied.Text(), maps.Keys(templates))
				continue
			}
		}
		if !own.get("type").IsScalar() {
			t.fail(template, "%q has no type", name)
		} else if name == "self" || name == foreign.Server {
			t.fail(template, "a node template cannot be called %q", name)
		}
		typ := t.typeOf(nodeKind, own.get("type"))
		n := &node{
			entity: entity{name, template, typ, own, typ.layers}, Component: t.doc.Component(name, template.Place()),
			outputs: map[string]part{}, places: map[string][]string{}, ports: map[string]port{},
		}
		t.nodes, t.byName[name] = append(t.nodes, n), n
		t.refuseSubstitution(n)
	}
}

// refuseSubstitution stops at a node that stands for a whole topology, whose machines would be missing from the price.
func (t *importer) refuseSubstitution(n *node) {
	if n.directed("substitute") || n.directed("substitut") {
		t.fail(n.own.get("directives"), "%q is to be replaced by another topology, and substitution is not supported", n.name)
	} else if len(n.typ.names) > 0 && t.nested[n.typ.names[0]].Given() && !n.own.get("interfaces").Given() {
		t.fail(n.at, "%q stands for the topology at %v, and substitution is not supported", n.name, t.nested[n.typ.names[0]].Place().At)
	}
}

func (t *importer) relateNodes() {
	for _, n := range t.nodes {
		t.relate(n)
	}
	for _, n := range t.nodes {
		depth := 0
		for host := n.host; host != nil && depth <= maxDepth; host = host.host {
			depth++
		}
		if depth > maxDepth {
			t.fail(n.at, "%q is hosted on itself, or more than %d deep", n.name, maxDepth)
			return
		}
	}
}

// relate fulfils the requirements that a template assigns, and then those that its type demands.
func (t *importer) relate(n *node) {
	definitions, assigned := map[string]layers{}, map[string]bool{}
	var names []string
	for _, list := range n.defs.in("requirements") {
		for name, d := range t.pairs(list) {
			if definitions[name] == nil {
				names = append(names, name)
			}
			definitions[name] = append(definitions[name], d)
		}
	}
	for name, assignment := range t.pairs(n.own.get("requirements")) {
		if assigned[name] = true; definitions[name] == nil && name != "host" && !assignment.Get("relationship").Given() {
			t.unknown(assignment, "requirement", name, slices.Values(names))
		} else {
			t.fulfil(n, name, assignment, definitions[name])
		}
	}
	for _, name := range names {
		if !assigned[name] && definitions[name].get("occurrences").Index(0).Text() != "0" && !n.directed("select") {
			t.fulfil(n, name, yaml{}, definitions[name])
		}
	}
	if n.own.get("node_filter").Given() && (n.isCompute() || n.hosted && n.host == nil) {
		n.filters = append(n.filters, n.own.get("node_filter"))
	} else if n.own.get("node_filter").Given() {
		t.doc.Drop(n.own.get("node_filter").Place(), "node_filter", "only machines are chosen by a filter of the node's own")
	}
}

// fulfil finds the target of one requirement. Its assignment is absent if the template leaves it to the type.
func (t *importer) fulfil(n *node, name string, assignment yaml, definitions layers) {
	if assignment.IsMapping() {
		t.only(assignment, "node", "capability", "relationship", "node_filter", "occurrences")
	}
	l := &link{entity: t.relationship(name, assignment, definitions)}
	if l.at = assignment; assignment.YAML == nil {
		l.at = n.at
	}
	l.hosting = l.typ.is("HostedOn") || name == "host"
	wanted, filter := short(assignment, "node"), assignment.Get("node_filter")
	t.wantCapability(l, assignment, definitions)
	if l.target = t.byName[wanted.Text()]; l.target == nil {
		if known, _ := t.lookUp(nodeKind, wanted); wanted.Given() && known == "" {
			t.unknown(wanted, "node template", wanted.Text(), maps.Keys(t.byName))
			return
		}
		t.choose(n, l, t.typeOf(nodeKind, layers{wanted, definitions.get("node")}.get()), filter)
	} else if filter.Given() && !t.passes(l.target, filter, scope{node: n}) {
		t.fail(filter, "%q does not pass this filter", l.target.name)
	}
	switch {
	case l.hosting && n.hosted && assignment.YAML != nil:
		t.fail(l.at, "%q has two hosts", n.name)
	case l.hosting && n.hosted:
	case l.target == n:
		t.fail(l.at, "%q requires itself", n.name)
	case l.hosting && l.target == nil:
		n.hosted, n.filters = true, append(n.filters, filter)
	case l.hosting:
		n.hosted, n.host, n.links = true, l.target, append(n.links, l)
	case l.target != nil:
		if n.links = append(n.links, l); n.typ.is("network.Port") {
			l.target.nics = append(l.target.nics, n)
		}
	case assignment.YAML != nil:
		t.fail(l.at, "no node template fulfils the requirement %q of %q", name, n.name)
	default:
		t.doc.Drop(l.at.Place(), fmt.Sprintf("the requirement %q", name), "the type has it, but no node template fulfils it")
	}
}

func (t *importer) relationship(name string, assignment yaml, definitions layers) entity {
	written := assignment.Get("relationship")
	own, defs := layers{written}, definitions.in("relationship")
	if template, found := t.relationships[short(written, "type").Text()]; found {
		own, written = append(own, template), template
	}
	written = short(written, "type")
	for _, d := range defs {
		written = layers{written, short(d, "type")}.get()
	}
	typ := t.typeOf(relationshipKind, written)
	return entity{name: name, typ: typ, own: own, defs: slices.Concat(defs, typ.layers)}
}

// wantCapability reads which capability is asked for. An assignment may give its name in place of its type.
func (t *importer) wantCapability(l *link, assignment yaml, definitions layers) {
	written := assignment.Get("capability")
	if known, _ := t.lookUp(capabilityKind, written); known == "" {
		l.capability, written = written.Text(), yaml{}
	}
	for _, d := range definitions {
		written = layers{written, short(d, "capability")}.get()
	}
	l.capabilityType = t.typeOf(capabilityKind, written)
}

// choose gives an open requirement the first template that suits it. A machine is the solver's to choose.
func (t *importer) choose(n *node, l *link, typ *lineage, filter yaml) {
	if l.hosting && (len(typ.names) == 0 || typ.is("Abstract.Compute") || typ.is("Compute")) {
		return
	}
	for _, other := range t.nodes {
		offers := func(name string) bool { c := t.capability(other, name); return c != nil && l.suits(name, c) }
		switch {
		case other == n || !other.typ.derives(typ) || !slices.ContainsFunc(other.capabilityNames(), offers) || !t.passes(other, filter, scope{node: n}):
		case l.target == nil:
			l.target = other
		default:
			t.doc.Approximate(l.at.Place(), fmt.Sprintf("the requirement %q", l.name), "several node templates fulfil it, and the first is taken")
			return
		}
	}
}

// checkNodes finds the operations, whose outputs any value may read, and then checks the values.
func (t *importer) checkNodes() {
	for _, n := range t.nodes {
		n.operations = t.operations(&n.entity)
		t.mapOutputs(n)
	}
	for _, n := range t.nodes {
		s := scope{node: n}
		t.checkEntity(&n.entity, s)
		for name, assignment := range t.entries(n.own.get("capabilities")) {
			if t.capability(n, name) == nil {
				t.unknown(assignment, "capability", name, slices.Values(n.capabilityNames()))
			}
			t.only(assignment, "properties", "attributes", "occurrences")
		}
		for _, name := range n.capabilityNames() {
			if c := t.capability(n, name); c != nil && len(c.own) > 0 {
				t.checkEntity(c, s)
			}
		}
		for _, l := range n.links {
			t.checkEntity(&l.entity, scope{node: n, link: l})
		}
	}
}
