package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/model"
)

// The fields of a machine that node labels stand for. No offer has osLabel: all are Linux.
const (
	zoneLabel   = "zone"
	regionLabel = "region"
	offerField  = "offer"
	osLabel     = "os"
	amd64       = "amd64"
)

// machineField gives the field for one of the well-known labels of nodes, or else nothing.
func machineField(label string) string {
	switch label {
	case core.LabelTopologyZone, core.LabelFailureDomainBetaZone:
		return zoneLabel
	case core.LabelTopologyRegion, core.LabelFailureDomainBetaRegion:
		return regionLabel
	case core.LabelInstanceTypeStable, core.LabelInstanceType:
		return offerField
	case core.LabelArchStable, "beta.kubernetes.io/arch":
		return model.ArchLabel
	case core.LabelOSStable, "beta.kubernetes.io/os":
		return osLabel
	}
	return ""
}

// nodeTest asks that a machine's field is one of some values or, if negated, none of them.
type nodeTest struct {
	field   string
	values  []string
	negated bool
	at      diag.Place
}

// nodeTerms holds for a machine that passes all tests of some term.
type nodeTerms [][]nodeTest

// given is what remains to be asked once a field's value is known.
func (terms nodeTerms) given(field, value string) (rest nodeTerms) {
	for _, term := range terms {
		if !slices.ContainsFunc(term, func(t nodeTest) bool { return t.field == field && slices.Contains(t.values, value) == t.negated }) {
			rest = append(rest, slices.DeleteFunc(slices.Clone(term), func(t nodeTest) bool { return t.field == field }))
		}
	}
	return rest
}

func (terms nodeTerms) allows(arch string) bool { return len(terms.given(model.ArchLabel, arch)) > 0 }

func (terms nodeTerms) always() bool {
	return slices.ContainsFunc(terms, func(term []nodeTest) bool { return len(term) == 0 })
}

// only keeps the tests of one field.
func (terms nodeTerms) only(field string) (rest nodeTerms) {
	for _, term := range terms {
		rest = append(rest, slices.DeleteFunc(slices.Clone(term), func(t nodeTest) bool { return t.field != field }))
	}
	return rest
}

// at is the place of the first test. There must be one.
func (terms nodeTerms) at() diag.Place { return slices.Concat(terms...)[0].at }

// condition writes the terms, with subject giving the expression for each field.
func (terms nodeTerms) condition(subject func(field string) string) string {
	var either []string
	for _, term := range terms {
		var all []string
		for _, t := range term {
			all = append(all, when(t.negated, "not ")+subject(t.field)+" in "+foreign.List(t.values))
		}
		either = append(either, strings.Join(all, " and "))
	}
	return strings.Join(either, " or ")
}

// requiredNodes joins a pod's node selector to its required node affinity.
func (im *importer) requiredNodes(w *workload) nodeTerms {
	var selected []nodeTest
	for _, k := range w.spec().open("nodeSelector").children {
		r := core.NodeSelectorRequirement{Key: k.name, Operator: core.NodeSelectorOpIn, Values: []string{w.pod.NodeSelector[k.name]}}
		selected = append(selected, im.nodeTests(r, k)...)
	}
	if os := w.pod.OS; os != nil {
		selected = append(selected, nodeTest{field: osLabel, values: []string{string(os.Name)}, at: w.spec().settle("os")})
	}
	terms := nodeTerms{selected}
	if required := w.nodeAffinity().RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) > 0 {
		terms = nil
		for i, term := range required.NodeSelectorTerms {
			k := w.spec().open("affinity", "nodeAffinity", requiredKey, "nodeSelectorTerms").item(i)
			terms = append(terms, slices.Concat(selected, im.nodeTerm(term, k)))
		}
	}
	linux := terms.given(osLabel, "linux")
	if len(linux) == 0 && !w.daemon {
		im.doc.Drop(terms.only(osLabel).at(), "the operating system", "every offer is priced with Linux")
		for _, term := range terms {
			linux = append(linux, slices.DeleteFunc(term, func(t nodeTest) bool { return t.field == osLabel }))
		}
	}
	return linux
}

func (w *workload) nodeAffinity() core.NodeAffinity {
	return valueOr(valueOr(w.pod.Affinity, core.Affinity{}).NodeAffinity, core.NodeAffinity{})
}

func (im *importer) nodeTerm(term core.NodeSelectorTerm, k *key) (tests []nodeTest) {
	for i, r := range term.MatchExpressions {
		tests = append(tests, im.nodeTests(r, k.open("matchExpressions").item(i))...)
	}
	for i := 0; im.cluster != nil && i < len(term.MatchFields); i++ { // the only field is the name
		tests = append(tests, im.cluster.labelTests(nodeField, term.MatchFields[i], k.open("matchFields").item(i).settle())...)
	}
	return tests
}

// nodeTests gives one test, or none for what every machine is taken to pass.
func (im *importer) nodeTests(r core.NodeSelectorRequirement, k *key) []nodeTest {
	field, at := machineField(r.Key), k.settle()
	listed := r.Operator == core.NodeSelectorOpIn || r.Operator == core.NodeSelectorOpNotIn
	switch {
	case listed && len(r.Values) == 0:
		im.fail(at, "", "the operator %s needs values", r.Operator)
	case im.cluster != nil && (field == "" || !listed && field != osLabel):
		return im.cluster.labelTests(labelField(r.Key), r, at)
	case field == "":
		im.doc.Drop(at, "node label "+r.Key, "offers have no such label, so any machine will do")
	case listed:
		return []nodeTest{{field, r.Values, r.Operator == core.NodeSelectorOpNotIn, at}}
	case r.Operator != core.NodeSelectorOpExists:
		im.doc.Drop(at, "operator "+string(r.Operator), "only In, NotIn and Exists apply to this label")
	}
	return nil
}

// addNodeRules says which machines a workload runs on. mixed is whether some workload needs an
// architecture other than amd64, so that DaemonSets meet several.
func (im *importer) addNodeRules(w *workload, mixed bool) {
	terms := im.addArch(w, mixed)
	m := im.variable("m")
	here := "count(" + w.ref() + " on " + m + ")"
	switch {
	case w.daemon && terms.always():
		im.doc.Everywhere(w.at(), w.c)
	case w.daemon && len(terms) == 0:
		w.c.Field(w.at(), "replicas = 0")
	case w.daemon:
		w.c.Field(w.at(), "replicas = 0..")
		selected := im.machineCondition(terms, true)
		im.doc.Rule(terms.at(), w.c.Name+" on every machine that it selects",
			fmt.Sprintf("forall %s in Machine: (%s => %s == 1) and (%[3]s >= 1 => %[2]s)", m, selected, here))
	case len(terms) == 0:
		im.fail(w.nodes.at(), "", "no architecture meets all that this pod asks for")
	case !terms.always():
		im.doc.Rule(terms.at(), "the machines that "+w.c.Name+" selects", fmt.Sprintf("forall %s in Machine: %s >= 1 => %s", m, here, im.machineCondition(terms, true)))
	}
	for i, p := range w.nodeAffinity().PreferredDuringSchedulingIgnoredDuringExecution {
		k := w.spec().open("affinity", "nodeAffinity", preferredKey).item(i)
		k.settle("weight")
		wish := nodeTerms{im.nodeTerm(p.Preference, k.open("preference"))}.given(osLabel, "linux")
		if len(wish) > 0 && !wish.always() && !w.daemon {
			x := im.variable("x")
			condition := wish.condition(func(field string) string { return x + ".host." + im.readLabel(field, false) })
			im.prefer(k.place(), p.Weight, w.replicas, "the machines that "+w.c.Name+" prefers", fmt.Sprintf("forall %s in %s: %s", x, w.ref(), condition))
		}
	}
}

// addArch states the architecture, and gives what else is asked of a machine. An image is taken to
// run on amd64 and on whatever its pod names; a DaemonSet's also on whatever other workloads need.
func (im *importer) addArch(w *workload, mixed bool) nodeTerms {
	arches := []string{amd64}
	for _, t := range slices.Concat(w.nodes.only(model.ArchLabel)...) {
		if !t.negated {
			arches = append(arches, t.values...)
		}
	}
	if !w.nodes.allows(amd64) {
		arches = append(arches, "arm64")
	}
	arches = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(arches))), func(arch string) bool { return !w.nodes.allows(arch) })
	switch {
	case len(arches) == 0:
		return nil
	case w.daemon && (mixed || !slices.Equal(arches, []string{amd64})), len(arches) > 1:
		w.c.Field(w.at(), `arch = "any"`)
		return w.nodes
	case arches[0] != amd64:
		w.c.Field(w.nodes.only(model.ArchLabel).at(), "arch = %s", foreign.Text(arches[0]))
	}
	return w.nodes.given(model.ArchLabel, arches[0])
}

func (im *importer) machineCondition(terms nodeTerms, hard bool) string {
	return terms.condition(func(field string) string { return im.variable("m") + "." + im.readLabel(field, hard) })
}

// variable gives a name for a rule's variable that hides no component.
func (im *importer) variable(name string) string {
	for im.names[name] {
		name += "_"
	}
	return name
}

// readLabel records that a rule or a preference reads a field, and returns it.
func (im *importer) readLabel(field string, hard bool) string {
	if field != offerField {
		im.labels[field] = im.labels[field] || hard && !strings.Contains(field, "/")
	}
	return foreign.Name(field)
}

// declareLabels lets preferences read a label that the catalogue lacks. For a rule that stays an
// error, since it would hold in name only.
func (im *importer) declareLabels() {
	for _, label := range slices.Sorted(maps.Keys(im.labels)) {
		if !im.labels[label] {
			im.doc.Statement(im.workloads[0].at(), "label %s", foreign.Name(label))
		}
	}
}

// prefer turns a weight of 1 to 100 into money, 100 being twice the usual weight, and divides it
// among so many tuples.
func (im *importer) prefer(at diag.Place, weight, tuples int32, title, condition string) {
	if weight < 1 || weight > 100 {
		im.fail(at, "", "a preference needs a weight from 1 to 100")
	}
	cents := model.Money(max(1, weight*2*foreign.Weight/max(1, tuples)))
	im.doc.Statement(at, "prefer %v %s: %s", cents, foreign.Text(title), condition)
}
