// Package kube imports Kubernetes manifests. Objects are decoded into the API's own types, beside a
// tree of their keys. Whatever reads a value marks its key, and takes its position from it; at the
// end every key without a mark is reported as dropped, so nothing can be lost in silence.
package kube

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	autoscaling "k8s.io/api/autoscaling/v2"
	core "k8s.io/api/core/v1"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/model"
)

// importer holds the objects of all files, and the document that is made of them.
type importer struct {
	Options
	doc   foreign.Document
	diags diag.List

	objects     []*object // in the order of the files
	byID        map[id]*object
	workloads   []*workload
	services    []typed[core.Service]
	autoscalers []typed[autoscaling.HorizontalPodAutoscaler]
	limitRanges map[string][]typed[core.LimitRange] // by namespace
	configMaps  map[id]typed[core.ConfigMap]
	claims      map[id]*claim
	cluster     *cluster // or nil, if the files have no nodes

	names     names              // of the components and their aliases
	pods      podIndex           // finds workloads by their labels
	served    map[id][]*workload // what each Service leads to
	variables map[string]string  // for each variable that stands for a secret, the value that it replaces
	resources map[string]bool    // the extended resources that are declared
	labels    map[string]bool    // the offers' labels that are read; true if by a rule, not just a preference
}

// Options say what the nodes of a cluster cost.
type Options struct {
	Prices    foreign.Prices // or nil
	NodePrice *model.Money   // of a node that those do not price, or nil
}

// Import reads all the Kubernetes files of a spec together, since their objects refer to each
// other. The document is nil if there are errors.
func Import(files []foreign.File, options Options) (*foreign.Document, diag.List) {
	im := &importer{
		Options: options, byID: map[id]*object{}, limitRanges: map[string][]typed[core.LimitRange]{}, configMaps: map[id]typed[core.ConfigMap]{},
		claims: map[id]*claim{}, names: names{}, served: map[id][]*workload{}, variables: map[string]string{},
		resources: map[string]bool{}, labels: map[string]bool{},
	}
	for _, file := range files {
		im.readFile(file)
	}
	im.readCluster()
	for _, o := range im.objects {
		im.decode(o)
	}
	if !im.diags.HasErrors() {
		im.convert()
	}
	if im.diags.HasErrors() {
		return nil, im.diags
	}
	return &im.doc, im.diags
}

func (im *importer) convert() {
	im.chooseWorkloads()
	im.nameWorkloads()
	im.pods = indexPods(im.workloads)
	im.addAutoscalers()
	im.addServices()
	im.findClaimUsers()
	mixed := slices.ContainsFunc(im.workloads, func(w *workload) bool { return !w.daemon && !w.nodes.allows(amd64) })
	mixed = mixed || im.cluster != nil && len(im.cluster.values[model.ArchLabel]) > 1
	for _, w := range im.workloads {
		im.addReplicas(w)
		im.addNodeRules(w, mixed)
		im.addSizes(w)
		if w.group != nil {
			w.addRunning()
		} else {
			im.addPod(w)
		}
		if im.cluster != nil {
			w.c.Field(w.at(), "pods = 1")
		}
	}
	if im.addPodRules(); im.cluster != nil {
		im.addCluster()
	}
	im.declareLabels()
	im.reportRest()
}

func (im *importer) fail(at diag.Place, help, format string, args ...any) {
	d := diag.Errorf(at, format, args...)
	d.Help = help
	im.diags.Add(d)
}

// Recognise reports, without parsing it, whether a file is Import's to read or to refuse: a
// manifest, a part of a Helm chart or a kustomization.
func Recognise(name, text string) bool {
	if isKustomization(name) || isChart(name) {
		return true
	}
	var version, kind bool
	margin := -1 // the indentation of the first line with content
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		content := strings.TrimLeft(line, " \t")
		if strings.TrimSpace(content) == "" || content[0] == '#' || strings.HasPrefix(content, "---") || strings.HasPrefix(content, "{{") {
			continue
		}
		if margin < 0 && content[0] == '{' {
			return strings.Contains(text, "apiVersion") && strings.Contains(text, "kind")
		} else if margin < 0 {
			margin = len(line) - len(content)
		}
		if word, value, isKey := strings.Cut(content, ":"); isKey && len(line)-len(content) <= margin {
			word = strings.Trim(word, `"' `)
			version, kind = version || strings.EqualFold(word, "apiVersion"), kind || strings.EqualFold(word, "kind")
			// A workload that lacks its apiVersion must be refused, not passed over in a folder.
			version = version || word == "kind" && versions()[strings.TrimSpace(value)] != nil
		}
		if version && kind {
			return true
		}
	}
	return false
}

func isKustomization(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(path))
}

func isChart(path string) bool { return filepath.Base(path) == "Chart.yaml" }

// names is a set of names that are taken.
type names map[string]bool

// take returns the name, with a number if it is taken already.
func (taken names) take(name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

// options writes the options of a field, less the empty ones.
func options(list ...string) string {
	if list = slices.DeleteFunc(list, func(o string) bool { return o == "" }); len(list) == 0 {
		return ""
	}
	return " { " + strings.Join(list, "  ") + " }"
}

// when gives the text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// valueOr gives what p points to, or the API's default.
func valueOr[T any](p *T, fallback T) T { return *cmp.Or(p, &fallback) }
