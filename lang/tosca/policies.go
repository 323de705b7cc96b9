package tosca

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
	"consolas/model"
)

// readPolicies reads groups, counts and policies.
func (t *importer) readPolicies() {
	for name, written := range t.entries(t.topology.Get("groups")) {
		t.only(written, "type", "properties", "members", "targets")
		group := t.entity(groupKind, name, written)
		t.checkEntity(&group, scope{})
		t.groups[name] = t.targets(layers{written.Get("members"), written.Get("targets")}.get())
	}
	for _, n := range t.nodes {
		for _, name := range n.capabilityNames() {
			if c := t.capability(n, name); c != nil && c.typ.is("Scalable") {
				t.scale(n, c, scope{node: n})
			}
		}
		if written := n.own.get("instance_count"); written.Given() {
			text, _ := t.eval(written, scope{node: n}).text()
			count := t.count(written, text)
			n.count, n.counted = &model.Range{Min: count, Max: count}, written
		}
	}
	for name, written := range t.pairs(t.topology.Get("policies")) {
		t.only(written, "type", "properties", "targets")
		policy, targets := t.entity(policyKind, name, written), t.targets(written.Get("targets"))
		if len(policy.defs.in("properties")) > 0 { // the standard's own types define none, and take any
			t.checkEntity(&policy, scope{})
		}
		if !t.apply(&policy, targets) {
			t.doc.Drop(written.Place(), "the policy "+strconv.Quote(name), "it states no count, place, colocation or separation of nodes")
		}
	}
}

// targets lists nodes, each once, that are named themselves or by a group.
func (t *importer) targets(written yaml) (nodes []*node) {
	seen := map[*node]bool{}
	for _, item := range oneOrMore(written) {
		members, isGroup := t.groups[item.Text()]
		if n := t.byName[item.Text()]; n != nil {
			members = []*node{n}
		} else if !isGroup {
			t.unknown(item, "node template or group", item.Text(), maps.Keys(t.byName))
		}
		for _, n := range members {
			if !seen[n] {
				seen[n], nodes = true, append(nodes, n)
			}
		}
	}
	return nodes
}

func (t *importer) apply(policy *entity, targets []*node) (applied bool) {
	read := []string{"min_instances", "max_instances", "default_instances"}
	if policy.typ.is("Scaling") {
		for _, n := range targets {
			applied = t.scale(n, policy, scope{})
		}
	} else if policy.typ.is("Placement") && len(targets) > 0 {
		read, applied = t.place(policy, targets)
	}
	for name, written := range policy.own.get("properties").Entries() {
		if applied && !slices.Contains(read, name) {
			t.doc.Drop(written.Place(), "the property "+strconv.Quote(name), "not supported")
		}
	}
	return applied
}

func (t *importer) count(at yaml, text string) int {
	n, err := strconv.ParseUint(text, 10, 20)
	if err != nil {
		t.fail(at, "expected a number of instances")
	}
	return int(n)
}

// scale starts a node at its default or least count. A rule or hint may raise that to the most.
func (t *importer) scale(n *node, e *entity, s scope) (stated bool) {
	counts := map[string]int{}
	for _, name := range []string{"min_instances", "max_instances", "default_instances"} {
		if text, at := t.setting(e, name, s); text != "" {
			counts[name], n.counted = t.count(at, text), at
		}
	}
	if len(counts) == 0 {
		return false
	}
	start, hasDefault := counts["default_instances"]
	most, bounded := counts["max_instances"]
	if !hasDefault {
		start = max(1, counts["min_instances"])
	}
	if !t.diags.HasErrors() && (start < counts["min_instances"] || bounded && start > most) {
		t.fail(n.counted, "the counts must rise from min_instances over default_instances to max_instances")
	}
	n.count = &model.Range{Min: start, Max: max(start, most)}
	return true
}

// place reads a placement policy, and lists the properties that it knows. The standard names none,
// so these are the ones in common use.
func (t *importer) place(policy *entity, targets []*node) (read []string, applied bool) {
	for _, label := range []string{"provider", "region", "zone", "district"} {
		for _, name := range []string{label, label + "s", "availability_" + label, "availability_" + label + "s"} {
			read = append(read, name)
			v := t.eval(policy.member("properties", name), scope{})
			for _, n := range targets {
				t.confine(n, label, v)
			}
			applied = applied || v.given()
		}
	}
	mode, _ := t.setting(policy, "policy", scope{})
	level, at := t.setting(policy, "container_type", scope{})
	words := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(mode + " " + strings.Join(policy.typ.names, " ")))
	says := func(some ...string) bool {
		return slices.ContainsFunc(some, func(word string) bool { return strings.Contains(words, word) })
	}
	field := "host"
	if level = strings.ToLower(cmp.Or(level, "host")); level == "zone" || level == "region" {
		field += "." + level
	} else if level != "host" && level != "compute" {
		t.fail(at, "the container_type of a placement is host, zone or region")
	}
	switch {
	case says("antiaffinity", "antiloca", "anticoloca", "anticolloca"):
		t.relatePlaces(policy, targets, field, "!=")
	case says("affinity", "coloca", "colloca"):
		t.relatePlaces(policy, targets, field, "==")
	default:
		return read, applied
	}
	return append(read, "policy", "container_type"), true
}

// confine narrows the places of a node to those of a value, which is one or a list.
func (t *importer) confine(n *node, label string, v value) {
	var places []string
	if text, known := v.text(); known {
		places = []string{text}
	} else if !v.given() {
		return
	}
	for _, item := range v.at.Items() {
		if text, known := t.eval(item, v.scope).text(); known && v.structured() {
			places = append(places, text)
		}
	}
	if earlier := n.places[label]; earlier != nil {
		places = slices.DeleteFunc(places, func(place string) bool { return !slices.Contains(earlier, place) })
	}
	if n.places[label] = places; len(places) == 0 {
		t.fail(v.at, "this leaves no %s for %q", label, n.name)
	}
}

// relatePlaces keeps all instances of the targets in one place, or each in another.
func (t *importer) relatePlaces(policy *entity, targets []*node, field, operator string) {
	if field == "host" && !slices.ContainsFunc(targets, func(n *node) bool { return !n.isCompute() }) {
		t.doc.Approximate(policy.at.Place(), "the policy "+strconv.Quote(policy.name),
			"each Compute node is a machine of its own, on hardware that the cloud chooses; container_type: zone can be kept")
		return
	}
	names := make([]string, len(targets))
	for i, n := range targets {
		names[i] = n.name
	}
	a, b := foreign.FreeName("a", names...), foreign.FreeName("b", names...)
	for i, first := range targets {
		for _, second := range targets[i:] {
			t.doc.Rule(policy.at.Place(), policy.name, fmt.Sprintf("forall %[1]s in %[3]s, %[2]s in %[4]s where %[1]s != %[2]s: %[1]s.%[5]s %[6]s %[2]s.%[5]s",
				a, b, foreign.Name(first.name), foreign.Name(second.name), field, operator))
		}
		if operator == "==" {
			return // the first ties the others together
		}
	}
}
