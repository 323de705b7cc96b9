package kube

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"

	"consolas/lang/diag"
	"consolas/model"
)

// The fields that only the nodes of a cluster have. Any other label of theirs is a field with a slash in its name.
const (
	nodeField   = "node"
	taintsField = "taints"
)

func labelField(label string) string {
	if field := machineField(label); field != "" {
		return field
	}
	return when(!strings.Contains(label, "/"), "node/") + label
}

// labelValue stands in for the empty text, which an offer's label cannot be.
func labelValue(value string) string { return value + when(value == "", "(empty)") }

// labelTests turns a demand on any label into a list of the values that the cluster's nodes have.
func (c *cluster) labelTests(field string, r core.NodeSelectorRequirement, at diag.Place) []nodeTest {
	t := nodeTest{field: field, negated: r.Operator == core.NodeSelectorOpNotIn || r.Operator == core.NodeSelectorOpDoesNotExist, at: at}
	listed := r.Operator == core.NodeSelectorOpIn || r.Operator == core.NodeSelectorOpNotIn
	for _, value := range r.Values {
		if _, had := c.values[field][labelValue(value)]; had && listed {
			t.values = append(t.values, labelValue(value))
		}
	}
	if !listed {
		t.values = slices.DeleteFunc(slices.Sorted(maps.Keys(c.values[field])), func(value string) bool { return !compares(value, r) })
	}
	if len(t.values) == 0 && t.negated {
		return nil
	} else if len(t.values) == 0 {
		t.values = []string{labelValue(strings.Join(r.Values, ","))} // which no node has
	}
	return []nodeTest{c.mention(t)}
}

// compares reports whether a value passes Gt or Lt. Any passes the other operators.
func compares(value string, r core.NodeSelectorRequirement) bool {
	if r.Operator != core.NodeSelectorOpGt && r.Operator != core.NodeSelectorOpLt {
		return true
	}
	has, err := strconv.ParseInt(value, 10, 64)
	limit, wrong := strconv.ParseInt(strings.Join(r.Values, ","), 10, 64)
	return err == nil && wrong == nil && has != limit && has > limit == (r.Operator == core.NodeSelectorOpGt)
}

// mention has the offers carry the values that a test tells apart.
func (c *cluster) mention(t nodeTest) nodeTest {
	for _, value := range t.values {
		if _, had := c.values[t.field][value]; had {
			c.values[t.field][value] = true
		}
	}
	return t
}

// and holds where both hold.
func (terms nodeTerms) and(others nodeTerms) (both nodeTerms) {
	for _, term := range terms {
		for _, other := range others {
			both = append(both, slices.Concat(term, other))
		}
	}
	return both
}

func (terms nodeTerms) admit(n *node) bool {
	return slices.ContainsFunc(terms, func(term []nodeTest) bool {
		return !slices.ContainsFunc(term, func(t nodeTest) bool { return slices.Contains(t.values, n.fields[t.field]) == t.negated })
	})
}

// fitCluster adds to a pod's own demands those that the cluster makes of it.
func (im *importer) fitCluster(w *workload, terms nodeTerms) nodeTerms {
	c, g := im.cluster, w.group
	barred := nodeTest{field: taintsField, negated: true, at: w.spec().settle("tolerations")}
	for _, set := range slices.Sorted(maps.Keys(c.taintSets)) {
		if slices.ContainsFunc(c.taintSets[set], func(t core.Taint) bool { return !tolerates(w.pod.Tolerations, t) }) {
			barred.values = append(barred.values, set)
		}
	}
	if len(barred.values) > 0 {
		terms = terms.and(nodeTerms{{barred}})
	}
	if g == nil {
		return terms
	}
	for _, place := range g.places {
		terms = terms.and(im.attaches(place))
	}
	among := func(field string) nodeTerms {
		t := nodeTest{field: field, at: w.at()}
		for _, n := range g.nodes {
			t.values = append(t.values, n.fields[field])
		}
		slices.Sort(t.values)
		t.values = slices.Compact(t.values)
		return nodeTerms{{c.mention(t)}}
	}
	// Only where an image runs now is it known to run.
	terms = terms.and(among(model.ArchLabel))
	switch _, controlled := w.controller(); {
	case w.daemon && !c.admitsJust(terms, g.nodes):
		field := "runs/" + w.namespace + "/" + w.stands.name + "/" + strconv.Itoa(len(c.values))
		for _, n := range g.nodes {
			c.set(n, field, "yes")
		}
		return among(field).and(among(model.ArchLabel))
	case !controlled || !slices.ContainsFunc(c.nodes, terms.admit):
		return among(nodeField).and(among(model.ArchLabel))
	}
	return terms
}

// admitsJust reports whether the terms pick out exactly these nodes.
func (c *cluster) admitsJust(terms nodeTerms, nodes []*node) bool {
	listed := make(map[*node]bool, len(nodes))
	for _, n := range nodes {
		listed[n] = true
	}
	return !slices.ContainsFunc(c.nodes, func(n *node) bool { return terms.admit(n) != listed[n] })
}

func tolerates(tolerations []core.Toleration, taint core.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t core.Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == core.TolerationOpExists || t.Value == taint.Value && t.Operator != core.TolerationOpLt && t.Operator != core.TolerationOpGt)
	})
}

// attaches gives the nodes that can attach a persistent volume.
func (im *importer) attaches(o *object) (terms nodeTerms) {
	affinity := valueOr(decodeAs[core.PersistentVolume](im, o).value.Spec.NodeAffinity, core.VolumeNodeAffinity{})
	if affinity.Required == nil {
		return nodeTerms{nil}
	}
	for i, term := range affinity.Required.NodeSelectorTerms {
		terms = append(terms, im.nodeTerm(term, o.open("spec", "nodeAffinity", "required", "nodeSelectorTerms").item(i)))
	}
	return terms
}
