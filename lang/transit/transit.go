// Package transit imports the cluster and district definitions of CloudTRANSIT (Kratzke and Quint, 2018).
//
// Each of a cluster's deployments becomes a pool: offers that carry its role and tags as labels, and an
// idle component with one instance on each of its machines. Every machine belongs to a pool, so an
// application on top runs on just the machines that the files ask for.
package transit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/syntax"
	"consolas/model"
)

// DistrictsFile is the usual name of the file of districts.
const DistrictsFile = "districts.json"

var typeKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)"type"\s*:\s*"\s*(cluster|district|credential|secgroup|node)\s*"|"flavors?"\s*:`)
})

// Recognise reports, without parsing it, whether a file is Import's to read.
func Recognise(text string) bool {
	start := strings.TrimLeft(uncomment(text[:min(len(text), 1<<10)]), "\uFEFF \t\r\n")
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return false
	}
	return !strings.Contains(text, `"apiVersion"`) && !strings.Contains(text, `"services"`) && typeKey().MatchString(text)
}

// uncomment blanks the lines that start with //, which the paper's own listing has.
func uncomment(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "//") {
			line = "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

type importer struct {
	doc    foreign.Document
	diags  diag.List
	prices foreign.Prices

	clusters  []*entry
	districts map[string]*district
	names     map[string]bool // of the pools
}

// Import reads one cluster and its districts. The document is nil if there are errors.
func Import(files []foreign.File, prices foreign.Prices) (*foreign.Document, diag.List) {
	im := &importer{prices: prices, districts: map[string]*district{}, names: map[string]bool{}}
	for _, file := range files {
		documents, mistakes := foreign.ParseYAML(syntax.NewSource(file.Name, uncomment(file.Text)))
		for _, mistake := range mistakes {
			mistake.Line, mistake.Message = "", strings.Replace(mistake.Message, "YAML", "JSON", 1)
			im.diags.Add(mistake)
		}
		for _, document := range documents {
			im.read(document)
		}
	}
	switch {
	case im.diags.HasErrors():
	case len(im.clusters) == 0:
		im.fail(diag.InFile(files[0].Name), "name cluster.json too", "these files define no cluster")
	case len(im.clusters) > 1:
		im.fail(im.clusters[1].at(), "", "a spec has one cluster, and this is a second")
	default:
		im.addCluster(im.clusters[0])
	}
	if im.diags.HasErrors() {
		return nil, im.diags
	}
	return &im.doc, im.diags
}

func (im *importer) fail(at diag.Place, help, format string, args ...any) {
	d := diag.Errorf(at, format, args...)
	d.Help = help
	im.diags.Add(d)
}

func (im *importer) read(n foreign.Node) {
	if n.YAML.Kind == yaml.SequenceNode {
		for _, item := range n.Items() {
			im.read(item)
		}
		return
	}
	e := im.entry(n)
	switch kind := strings.ToLower(e.text("type")); kind {
	case "cluster":
		im.clusters = append(im.clusters, e)
	case "district":
		im.readDistrict(e)
	case "credential":
		im.doc.Drop(e.at(), "credential", "a spec holds none; each cloud's own tools give them when deploying")
	case "secgroup", "node":
		im.doc.Drop(e.at(), kind, "what another tool has made is neither adopted nor changed")
	default:
		im.fail(e.at(), "", `expected an object whose "type" is "cluster" or "district"`)
	}
}

// entry is a JSON object whose keys are taken one by one, in any letter case.
type entry struct {
	*importer
	node foreign.Node
	keys map[string]foreign.Node // those that are left
}

func (im *importer) entry(n foreign.Node) *entry {
	e := &entry{im, n, map[string]foreign.Node{}}
	for key, value := range n.Entries() {
		key = strings.ToLower(strings.TrimSpace(key))
		if _, twice := e.keys[key]; twice {
			im.fail(place(value), "", "%q is given twice", key)
		}
		e.keys[key] = value
	}
	return e
}

// place leaves out the text of the line, where a credential may stand.
func place(n foreign.Node) diag.Place { return diag.Place{At: n.Place().At} }

func (e *entry) at() diag.Place { return place(e.node) }

// take gives the value of the first of the keys that is there, or an absent one.
func (e *entry) take(keys ...string) foreign.Node {
	for _, key := range keys {
		if value, given := e.keys[key]; given {
			delete(e.keys, key)
			if value.YAML.ShortTag() != "!!null" {
				return value
			}
		}
	}
	return e.node.Index(len(e.node.YAML.Content))
}

func (e *entry) text(keys ...string) string {
	value := e.take(keys...)
	if value.YAML != nil && value.YAML.Kind != yaml.ScalarNode {
		e.fail(place(value), "", "%q must be a text", keys[0])
	}
	return strings.TrimSpace(value.Text())
}

// need is text, for a key that must be there.
func (e *entry) need(what string, keys ...string) string {
	before := len(e.diags)
	text := e.text(keys...)
	if text == "" && len(e.diags) == before {
		e.fail(e.at(), diag.Suggest(keys[0], slices.Sorted(maps.Keys(e.keys))), "this %s has no %q", what, keys[0])
	}
	return text
}

func (e *entry) list(keys ...string) []foreign.Node {
	value := e.take(keys...)
	if value.YAML != nil && value.YAML.Kind != yaml.SequenceNode {
		e.fail(place(value), "", "%q must be a list", keys[0])
	}
	return value.Items()
}

// dropRest reports the keys that were not taken, and never their values.
func (e *entry) dropRest() {
	for _, key := range slices.Sorted(maps.Keys(e.keys)) {
		e.doc.Drop(place(e.keys[key]), key, "a spec has no such setting")
	}
}

func (im *importer) addCluster(e *entry) {
	im.doc.App = cmp.Or(e.text("name", "id"), "cluster")
	switch platform := e.text("platform"); strings.ToLower(strings.ReplaceAll(platform, " ", "")) {
	case "":
	case "swarm", "dockerswarm":
		im.doc.Statement(e.at(), "deploy { platform = %q }", model.SwarmPlatform)
	case "kubernetes", "k8s":
		im.doc.Statement(e.at(), "deploy { platform = %q }", model.KubernetesPlatform)
	default:
		im.fail(place(e.node.Get("platform")), "", "the platform is Swarm or Kubernetes, not %q", platform)
	}
	e.take("flavors") // the districts say what each is
	im.doc.Statement(e.at(), `abstract component %s { idle = true  arch = "any" }`, pools)
	for _, deployment := range e.list("deployments") {
		im.addPool(im.entry(deployment))
	}
	if len(im.names) == 0 && !im.diags.HasErrors() {
		im.fail(e.at(), "", `this cluster has no machine in its "deployments"`)
	}
	im.doc.Rule(e.at(), "every machine is one of the cluster's", "everywhere("+pools+")")
	e.dropRest()
}
