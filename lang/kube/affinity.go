package kube

// Pod affinity, anti-affinity and topology spread become conditions on how many instances each
// machine, zone or region holds, which the solver settles by counting. Workloads that make the same
// demand of the same pods share one rule, so n workloads that all avoid each other cost n terms, not n².

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"consolas/lang/diag"
)

const (
	requiredKey  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredKey = "preferredDuringSchedulingIgnoredDuringExecution"
)

type relation uint8

const (
	avoids  relation = iota // no selected pod but itself is in an owner's domain
	joins                   // a selected pod is in an owner's domain
	spreads                 // the selected pods' counts differ by the skew at most
)

// demand is what some workloads ask of the pods that they select.
type demand struct {
	demandKey
	selected, owners []*workload
	at               diag.Place
}

type demandKey struct {
	relation
	label    string // whose values are the domains; empty for machines
	skew     int32
	weight   int32 // of a preference
	hard     bool
	among    string     // a condition on two values v and u of the label, or empty
	includes bool       // the owners are among the selected
	first    **workload // of the selected; the index gives equal queries the same list
}

// demands gathers them, in the order of the files.
type demands struct {
	*importer
	list  []*demand
	index map[demandKey]*demand
}

func (im *importer) addPodRules() {
	ds := &demands{importer: im, index: map[demandKey]*demand{}}
	for _, w := range im.workloads {
		affinity := valueOr(w.pod.Affinity, core.Affinity{})
		if a := affinity.PodAntiAffinity; a != nil {
			ds.addAffinity(w, avoids, core.PodAffinity(*a), w.spec().open("affinity", "podAntiAffinity"))
		}
		if a := affinity.PodAffinity; a != nil {
			ds.addAffinity(w, joins, *a, w.spec().open("affinity", "podAffinity"))
		}
		for i, c := range w.pod.TopologySpreadConstraints {
			ds.addSpread(w, c, w.spec().open("topologySpreadConstraints").item(i))
		}
	}
	placed := map[*workload]bool{} // those that say themselves whether their replicas share machines
	for _, d := range ds.list {
		if ds.write(d) && d.includes && (d.label == "" || d.relation == avoids && d.hard) {
			for _, w := range d.owners {
				placed[w] = true
			}
		}
	}
	for _, w := range im.workloads {
		if !w.daemon && !w.job && !w.bound && !placed[w] {
			im.doc.PreferSpread(w.replicasAt, w.c.Name, int(w.replicas))
		}
	}
}

func (ds *demands) addAffinity(w *workload, r relation, a core.PodAffinity, k *key) {
	for i, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
		ds.add(w, demandKey{relation: r, hard: true}, term, k.open(requiredKey).item(i))
	}
	for i, p := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		item := k.open(preferredKey).item(i)
		item.settle("weight")
		ds.add(w, demandKey{relation: r, weight: p.Weight}, p.PodAffinityTerm, item.open("podAffinityTerm"))
	}
}

func (ds *demands) addSpread(w *workload, c core.TopologySpreadConstraint, k *key) {
	const middling = 50
	key := demandKey{relation: spreads, skew: c.MaxSkew, hard: c.WhenUnsatisfiable != core.ScheduleAnyway, weight: middling}
	k.settle("whenUnsatisfiable")
	if at := k.settle("maxSkew"); c.MaxSkew < 1 {
		ds.fail(at, "", "maxSkew must be at least 1")
	} else if c.TopologyKey == core.LabelHostname && key.hard {
		ds.doc.Approximate(at, "maxSkew over machines", "it limits the pods on each machine, as if an empty one were always at hand")
	}
	k.settle("nodeAffinityPolicy")
	allowed := w.nodes.only(machineField(c.TopologyKey))
	if len(allowed) > 0 && !allowed.always() && valueOr(c.NodeAffinityPolicy, "") != core.NodeInclusionPolicyIgnore {
		key.among = "(" + allowed.condition(func(string) string { return ds.variable("v") }) + ") and (" +
			allowed.condition(func(string) string { return ds.variable("u") }) + ")"
	}
	ds.add(w, key, core.PodAffinityTerm{LabelSelector: c.LabelSelector, TopologyKey: c.TopologyKey, MatchLabelKeys: c.MatchLabelKeys}, k)
}

func (ds *demands) add(w *workload, key demandKey, term core.PodAffinityTerm, k *key) {
	selected, at := ds.selected(w, term, k), k.settle("topologyKey")
	key.label = machineField(term.TopologyKey)
	switch {
	case term.TopologyKey == "":
		ds.fail(at, "", "this term has no topologyKey")
	case term.TopologyKey != core.LabelHostname && key.label != zoneLabel && key.label != regionLabel:
		ds.doc.Drop(at, "topologyKey "+term.TopologyKey, "only machines, zones and regions are told apart")
	case len(selected) == 0:
		ds.doc.Drop(k.peek("labelSelector").place(), "the term of a labelSelector", "it selects no pod in these files")
	default:
		key.includes, key.first = has(selected, w), &selected[0]
		if key.relation == avoids && key.includes && !key.hard && key.label != "" {
			key.relation, key.skew = spreads, 1 // the scheduler prefers the zone with the fewest
		}
		if key.relation == spreads && key.hard && key.label == "" {
			key.skew = max(key.skew, mostOnANode(selected))
		}
		d := ds.index[key]
		if d == nil {
			d = &demand{demandKey: key, selected: selected, at: at}
			ds.index[key], ds.list = d, append(ds.list, d)
		}
		if !has(d.owners, w) {
			d.owners = append(d.owners, w)
		}
	}
}

// write states a demand, unless it cannot fail.
func (ds *demands) write(d *demand) bool {
	only := d.selected[0]
	alone := d.includes && len(d.selected) == 1
	if alone && only.replicas <= 1 && only.most <= 1 && !only.daemon {
		return false
	}
	v, domain := ds.variable("m"), "Machine"
	if d.label != "" {
		v, domain = ds.variable("v"), "values("+ds.readLabel(d.label, d.hard)+")"
	}
	x, y := ds.variable("x"), ds.variable("y")
	title, holds := ds.phrase(d, v)
	switch {
	case d.relation == spreads && d.label != "":
		u := ds.variable("u")
		ds.state(d, title, fmt.Sprintf("forall %s in %s, %s in %[2]s where %[1]s != %[3]s%s: %s <= %s + %d",
			v, domain, u, when(d.among != "", " and "+d.among), ds.count(d.selected, d.label, v), ds.count(d.selected, d.label, u), d.skew))
	case !d.hard && alone && d.relation != joins && d.skew <= 1:
		// Paid by the pair, every further machine helps. Paid by the machine, one full one would cost least.
		ds.prefer(d.at, d.weight, 2*(only.replicas-1), title,
			fmt.Sprintf("forall %s in %s, %s in %[2]s where %[1]s != %[3]s: %[1]s.host != %[3]s.host", x, only.ref(), y))
	case !d.hard && len(d.owners)*len(d.selected) <= mostTerms:
		_, holds = ds.phrase(d, y+".host"+when(d.label != "", "."+d.label))
		for _, w := range d.owners {
			ds.prefer(d.at, d.weight, w.replicas, title, fmt.Sprintf("forall %s in %s: %s", y, w.ref(), holds))
		}
	case d.includes && len(d.owners) == len(d.selected) && d.relation != joins:
		ds.state(d, title, fmt.Sprintf("forall %s in %s: %s", v, domain, holds))
	default:
		ds.state(d, title, fmt.Sprintf("forall %s in %s: %s >= 1 => %s", v, domain, ds.count(d.owners, d.label, v), holds))
	}
	return true
}

// mostTerms bounds a preference that is written for each of its owners, and paid by the pod.
const mostTerms = 2500

func (ds *demands) state(d *demand, title, condition string) {
	if d.hard {
		ds.doc.Rule(d.at, title, condition)
	} else {
		ds.prefer(d.at, d.weight, 1, title, condition)
	}
}

// phrase names a demand, and says what it asks of a domain v that holds one of its owners.
func (ds *demands) phrase(d *demand, v string) (title, holds string) {
	unit, selected := cmp.Or(d.label, "machine"), ds.count(d.selected, d.label, v)
	owners, others := titleOf(d.owners), titleOf(d.selected)
	switch most := max(1, d.skew); {
	case d.relation == spreads && d.label != "":
		return fmt.Sprintf("%s even over %ss", others, unit), ""
	case d.relation == spreads || d.relation == avoids && d.includes:
		return fmt.Sprintf("at most %d of %s a %s", most, others, unit), fmt.Sprintf("%s <= %d", selected, most)
	case d.relation == avoids:
		return fmt.Sprintf("%s in no %s with %s", owners, unit, others), selected + " == 0"
	}
	// The first pod of a group that selects itself goes anywhere, and the others follow it.
	rest := slices.DeleteFunc(slices.Clone(d.selected), func(w *workload) bool { return has(d.owners, w) })
	if len(rest) == 0 {
		return fmt.Sprintf("%s in one %s", owners, unit), selected + " == " + ds.count(d.selected, "", "")
	}
	return fmt.Sprintf("%s in a %s with %s", owners, unit, titleOf(rest)), ds.count(rest, d.label, v) + " >= 1"
}

// count writes the number of the workloads' instances where the label has the value v or, without a
// label, on the machine v or, without either, in all.
func (ds *demands) count(workloads []*workload, label, v string) string {
	terms, x := make([]string, len(workloads)), ds.variable("x")
	for i, w := range workloads {
		if label == "" {
			terms[i] = "count(" + w.ref() + when(v != "", " on "+v) + ")"
		} else {
			terms[i] = fmt.Sprintf("count(%s in %s where %[1]s.host.%[3]s == %[4]s)", x, w.ref(), label, v)
		}
	}
	return strings.Join(terms, " + ")
}

func titleOf(workloads []*workload) string {
	switch len(workloads) {
	case 1:
		return workloads[0].c.Name
	case 2:
		return workloads[0].c.Name + " and " + workloads[1].c.Name
	}
	return fmt.Sprintf("%s and %d others", workloads[0].c.Name, len(workloads)-1)
}
