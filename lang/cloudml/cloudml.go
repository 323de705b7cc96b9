// Package cloudml imports a deployment model in CloudML's JSON.
//
// A model has types and instances. Each instance becomes a component of its name, with what its
// type says: a VM holds a machine of its own, and an internal component is software on the machine
// that executes it or, if none does, on one that the solver chooses.
package cloudml

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/syntax"
)

// Recognise reports whether a file is a CloudML model.
func Recognise(file foreign.File) bool {
	return strings.HasPrefix(strings.TrimSpace(file.Text), "{") && slices.ContainsFunc(
		[]string{`"net.cloudml.core:`, `"vmInstances"`, `"internalComponentInstances"`},
		func(mark string) bool { return strings.Contains(file.Text, mark) })
}

// instance is one of a VM, an internal component or an external one.
type instance struct {
	*foreign.Component
	at, typ foreign.Node
	isVM    bool
	host    *instance
	hosting foreign.Node // what says so
	members []string     // the names of its component's ports and links
}

type importer struct {
	root      foreign.Node
	doc       *foreign.Document
	diags     diag.List
	index     map[string]foreign.Node // by the first step of a reference
	instances []*instance
	byPath    map[string]*instance
	waits     []foreign.Wait
}

// Import reads a model. The document is nil if there are errors.
func Import(file foreign.File) (*foreign.Document, diag.List) {
	if mistake, found := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(file.Text), new(json.RawMessage))); found {
		at := diag.Place{At: file.Pos(max(0, int(mistake.Offset)-1))} // without the line, which may hold a secret
		return nil, diag.List{diag.Errorf(at, "this is not valid JSON: %v", mistake)}
	}
	documents, list := foreign.ParseYAML(syntax.NewSource(file.Name, asYAML(file.Text))) // which gives positions
	if len(list) > 0 {
		return nil, list
	}
	m := &importer{root: documents[0], doc: &foreign.Document{}, index: map[string]foreign.Node{}, byPath: map[string]*instance{}}
	for _, pass := range []func(){m.declare, m.host, m.write, m.relate} {
		if pass(); m.diags.HasErrors() {
			return nil, m.diags
		}
	}
	m.doc.Order(m.waits)
	return m.doc, nil
}

// asYAML rewrites what JSON has and YAML lacks: tabs that indent, an escaped slash and surrogate pairs.
func asYAML(text string) string {
	escapes := regexp.MustCompile(`\\[\\/]|(\\u[dD][89a-fA-F]..)+`)
	return escapes.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(escape string) string {
		var plain string
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &plain) // the whole text is valid
		return strings.Trim(strconv.Quote(plain), `"`)
	})
}

func (m *importer) fail(at foreign.Node, format string, args ...any) {
	m.diags.Add(diag.Errorf(diag.Place{At: at.Place().At}, format, args...))
}

// follow resolves a reference such as internalComponents[web]/providedPorts[http].
func (m *importer) follow(reference foreign.Node) foreign.Node {
	steps := strings.SplitAfter(reference.Text(), "]/")
	n := m.index[strings.TrimSuffix(steps[0], "/")]
	for _, step := range steps[1:] {
		key, name, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(step, "/"), "]"), "[")
		candidates := append(n.Get(key).Items(), n.Get(key))
		i := slices.IndexFunc(candidates, func(c foreign.Node) bool { return c.Get("name").Text() == name })
		if n = (foreign.Node{}); i >= 0 {
			n = candidates[i]
		}
	}
	if !n.Given() {
		m.fail(reference, "the reference %q leads to nothing in this model", reference.Text())
	}
	return n
}

// owner is the instance that a reference starts at, or nil.
func (m *importer) owner(reference foreign.Node) *instance {
	first, _, _ := strings.Cut(reference.Text(), "]/")
	x := m.byPath[strings.TrimSuffix(first, "]")+"]"]
	if x == nil {
		m.fail(reference, "the reference %q leads to no instance of this model", reference.Text())
	}
	return x
}

func (m *importer) declare() {
	m.doc.App = m.root.Get("name").Text()
	for key, list := range m.root.Entries() {
		for _, item := range list.Items() {
			m.index[key+"["+item.Get("name").Text()+"]"] = item
		}
	}
	for _, key := range []string{"vmInstances", "externalComponentInstances", "internalComponentInstances"} {
		for _, item := range m.root.Get(key).Items() {
			name := item.Get("name")
			if name.Text() == "" {
				m.fail(item, "this instance has no name")
			}
			x := &instance{Component: m.doc.Component(name.Text(), diag.Place{At: name.Place().At}), at: item, typ: m.follow(item.Get("type"))}
			x.isVM, x.External = key == "vmInstances", key == "externalComponentInstances"
			m.instances, m.byPath[key+"["+x.Name+"]"] = append(m.instances, x), x
		}
	}
	if len(m.instances) == 0 {
		m.fail(m.root, "this model has no instances, so there is nothing to deploy")
	}
	for _, provider := range m.root.Get("providers").Items() {
		m.doc.Drop(provider.Place(), "providers", "offers and accounts come from catalogues and districts")
	}
}

func (m *importer) host() {
	for _, executes := range m.root.Get("executesInstances").Items() {
		x, host := m.owner(executes.Get("requiredExecutionPlatformInstance")), m.owner(executes.Get("providedExecutionPlatformInstance"))
		switch {
		case x == nil || host == nil:
		case x.isVM || x.host != nil && x.host != host:
			m.fail(executes, "%q cannot also be executed by %q", x.Name, host.Name)
		case host.root() == x:
			m.fail(executes, "%q is executed by itself", x.Name)
		default:
			x.host, x.hosting = host, executes
		}
	}
	for _, x := range m.instances {
		x.External = x.root().External
	}
}

func (x *instance) root() *instance {
	for x.host != nil {
		x = x.host
	}
	return x
}

func (x *instance) member(wanted string) string {
	name := foreign.FreeName(wanted, append(x.members, "host", "price", "cpu", "memory", "disk", "gpu", "self", "address", "public_address", "name")...)
	x.members = append(x.members, name)
	return foreign.Name(name)
}

func (m *importer) write() {
	for _, x := range m.instances {
		switch {
		case x.External:
			m.doc.Approximate(x.At, strconv.Quote(x.Name), "a provider's service, or run by one, so taken to be there already, at no price")
			continue
		case x.isVM:
			m.writeVM(x)
		case x.host != nil:
			x.Sizeless = x.root().isVM
			m.doc.OnEach(x.hosting.Place(), x.Component, x.root().Component)
			m.waits = append(m.waits, foreign.Wait{Who: x.Component, For: x.host.Component, At: x.hosting.Place()})
		}
		x.Field(x.At, "software = true")
		m.writeSoftware(x)
	}
}

// figure is a whole number, which models write as a text. It is 0 if absent.
func (m *importer) figure(n foreign.Node) int64 {
	figure, err := strconv.ParseUint(strings.TrimSpace(n.Text()), 10, 31)
	if err != nil && n.Text() != "" {
		m.fail(n, "expected a whole number")
	}
	return int64(figure)
}

func (m *importer) writeVM(x *instance) {
	m.doc.MakeServer(x.Component)
	var conditions []string
	for _, size := range []struct {
		key, resource, unit string
	}{{"Cores", "cpu", ""}, {"Ram", "memory", "MiB"}, {"Storage", "disk", "GB"}} {
		amount := func(n int64) string { return strconv.FormatInt(n, 10) + size.unit }
		if least := m.figure(x.typ.Get("min" + size.key)); least > 0 && size.resource == "disk" {
			x.Field(x.typ.Get("minStorage").Place(), "disk = %s", amount(least)) // price lists size their root disks by it
		} else if least > 0 {
			conditions = append(conditions, size.resource+" >= "+amount(least))
		}
		if most := m.figure(x.typ.Get("max" + size.key)); most > 0 {
			conditions = append(conditions, size.resource+" <= "+amount(most))
		}
	}
	m.doc.Demand(x.typ.Get("name").Place(), x.Component, conditions...)
	if os := x.typ.Get("os"); os.Text() != "" {
		x.Field(os.Place(), "os = %s", foreign.Text(os.Text()))
	}
	for _, key := range []string{"providerSpecificTypeName", "location", "region", "imageId", "securityGroup", "sshKey", "privateKey"} {
		if n := x.typ.Get(key); n.Text() != "" {
			m.doc.Drop(n.Place(), key, "it belongs to the model's provider; the sizes choose an offer")
		}
	}
}
