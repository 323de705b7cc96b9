package tosca

import (
	"maps"
	"strconv"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/syntax"
)

// input is a parameter of the template or of a workflow.
type input struct {
	definition yaml
	secret     bool
}

func (t *importer) readInputs() {
	declare := func(inputs yaml) {
		for name, definition := range t.entries(inputs) {
			if t.inputs[name] != nil {
				t.fail(definition, "the input %q is declared twice: the template and its workflows share one set of names", name)
			}
			t.inputs[name] = &input{definition: definition}
		}
	}
	declare(t.topology.Get("inputs"))
	for _, workflow := range t.topology.Get("workflows").Entries() {
		declare(workflow.Get("inputs"))
	}
	t.readGiven()
	for _, u := range t.units {
		t.markSecrets("", u.root)
	}
	for name, in := range t.inputs {
		written := t.written(name)
		v := t.eval(written, scope{})
		text, known := v.text()
		switch typ := in.definition.Get("type").Text(); {
		case v.structured(), typ != "" && typ != "string":
			in.secret = false // its members are looked at one by one
		case !known:
			in.secret = in.secret || foreign.LooksSecret(name, "unknown")
		default:
			in.secret = in.secret && foreign.LooksSecret("password", text) || foreign.LooksSecret(name, text)
		}
		if in.secret = in.secret || in.definition.Get("metadata", "secret").Text() == "true"; in.secret && t.given[name].Given() {
			t.doc.Given[foreign.VariableName(name)] = text
		}
		t.checkValue("the input "+strconv.Quote(name), in.definition, v, layers{in.definition})
	}
}

func (t *importer) written(input string) yaml {
	return layers{t.given[input], fallback(layers{t.inputs[input].definition})}.get()
}

// markSecrets finds the inputs that are assigned to something with a secret's name.
func (t *importer) markSecrets(key string, n yaml) {
	if name, argument := function(n); name == "get_input" {
		if in := t.inputs[argument.Text()]; in != nil && foreign.LooksSecret(key, "unknown") {
			in.secret = true
		}
		return
	}
	for inner, member := range n.Entries() {
		if inner == "default" || inner == "value" {
			inner = key
		}
		t.markSecrets(inner, member)
	}
	for _, item := range n.Items() {
		t.markSecrets("", item)
	}
}

func (t *importer) readGiven() {
	take := func(name string, at diag.Place, n yaml) {
		if t.given[name] = n; t.inputs[name] == nil {
			d := diag.Errorf(diag.Place{At: at.At}, "the template has no input %q", name)
			d.Help = diag.Suggest(name, layers{t.topology.Get("inputs")}.keys())
			t.report(d)
		}
	}
	for _, path := range t.InputFiles {
		file, err := t.Read(path)
		if err != nil {
			t.report(diag.Errorf(diag.Place{}, "%v", err))
			continue
		}
		t.doc.Files = append(t.doc.Files, path)
		if n := t.parseGiven(file); n.Given() && !n.IsMapping() {
			t.report(diag.Errorf(diag.InFile(path), "a file of inputs has lines of the form NAME: VALUE"))
		} else {
			for name, n := range t.entries(n) {
				take(name, n.Place(), n)
			}
		}
	}
	for _, assignment := range t.Inputs {
		name, text, found := strings.Cut(assignment, "=")
		if !found {
			t.report(diag.Errorf(diag.Place{}, "--input is written NAME=VALUE"))
			continue
		}
		if in := t.inputs[name]; in == nil || t.takesScalar(in.definition) {
			text = foreign.Text(text)
		}
		take(name, diag.InFile("--input"), t.parseGiven(syntax.NewSource("--input "+name, text)))
	}
}

// parseGiven shows no line of a faulty file, since it may be a secret.
func (t *importer) parseGiven(file foreign.File) yaml {
	documents, list := foreign.ParseYAML(file)
	for _, d := range list {
		d.Line = ""
		t.report(d)
	}
	return layers(documents).get()
}

func (t *importer) takesScalar(definition yaml) bool {
	primitive := primitiveOf(t.typeOf(dataKind, definition.Get("type")))
	return !definition.Get("type").Given() || primitive != "" && primitive != "list" && primitive != "map" && primitive != "range"
}

func (t *importer) getInput(name yaml, s scope) value {
	in := t.inputs[name.Text()]
	if in == nil {
		t.unknown(name, "input", name.Text(), maps.Keys(t.inputs))
		return value{}
	}
	written, variable := t.written(name.Text()), foreign.VariableName(name.Text())
	switch optional := strings.EqualFold(in.definition.Get("required").Text(), "false"); {
	case !written.Given() && optional:
		return value{}
	case in.secret:
		if written.Given() && !t.given[name.Text()].Given() {
			t.doc.Approximate(written.Place(), "the value of "+variable, secretsWhy)
		}
		return value{at: name, parts: []part{{secret: variable}}}
	case !written.Given():
		t.advise(in.definition, "give it with --input "+name.Text()+"=VALUE or --inputs FILE", "the input %q has no value and no default", name.Text())
	}
	return t.eval(written, scope{depth: s.depth})
}
