package tosca

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
	"consolas/model"
)

// operation is one of an interface, with what the template and all its types say about it.
type operation struct {
	name           string // in the spec
	iface, written string
	implementation yaml
	inputs         layers
	outputs        layers   // mapped to attributes
	gives          []string // the outputs that are read
}

// operations lists those that have an implementation.
func (t *importer) operations(e *entity) []*operation {
	return slices.DeleteFunc(t.allOperations(e), func(op *operation) bool { return !op.implementation.Given() })
}

func (t *importer) allOperations(e *entity) (operations []*operation) {
	interfaces := slices.Concat(e.own, e.defs).in("interfaces")
	for _, name := range interfaces.keys() {
		iface := interfaces.in(name)
		var holders layers // 1.3 puts operations under a key of their own
		for _, layer := range iface {
			holders = append(holders, layer.Get("operations"), layer)
		}
		if events := iface.get("notifications"); events.Given() {
			t.doc.Drop(events.Place(), `"notifications"`, "not supported")
		}
		for _, written := range holders.keys() {
			if slices.Contains([]string{"type", "description", "inputs", "operations", "notifications"}, written) {
				continue
			}
			definitions := holders.in(written)
			op := &operation{name: written, iface: name, written: written, outputs: definitions.in("outputs")}
			op.inputs = slices.Concat(definitions.in("inputs"), iface.in("inputs"))
			for _, d := range definitions {
				op.implementation = layers{op.implementation, short(d, "implementation")}.get()
			}
			isNormative := slices.ContainsFunc([]string{name, iface.get("type").Text()}, isNormativeInterface)
			if !isNormative && slices.Contains(model.Lifecycle(), written) || slices.ContainsFunc(operations, func(o *operation) bool { return o.name == written }) {
				op.name = name + "_" + written
			}
			operations = append(operations, op)
		}
	}
	return operations
}

func isNormativeInterface(name string) bool {
	name = strings.ToLower(name[strings.LastIndexAny(name, ".:")+1:])
	return name == "standard" || name == "configure"
}

func (n *node) operation(iface, name string) *operation {
	for _, op := range n.operations {
		if op.written == name && (strings.EqualFold(op.iface, iface) || strings.HasSuffix(iface, "."+op.iface) || iface == "") {
			return op
		}
	}
	return nil
}

func (n *node) artifactNames() []string { return slices.Concat(n.own, n.defs).in("artifacts").keys() }

func (n *node) artifact(name string) yaml { return slices.Concat(n.own, n.defs).get("artifacts", name) }

func (op *operation) output(n *node, name string) part {
	if !slices.Contains(op.gives, name) {
		op.gives = append(op.gives, name)
	}
	return part{node: n, operation: op.name, text: name}
}

// mapOutputs reads which attributes the node's operations give.
func (t *importer) mapOutputs(n *node) {
	for _, op := range n.operations {
		for _, name := range op.outputs.keys() {
			if mapping := op.outputs.get(name); len(mapping.Items()) == 2 && mapping.Index(0).Text() == "SELF" {
				n.outputs[mapping.Index(1).Text()] = op.output(n, name)
			} else {
				t.doc.Drop(mapping.Place(), "the output "+strconv.Quote(name), "only a mapping to [SELF, attribute] is supported")
			}
		}
	}
}

func (t *importer) getOutput(args []yaml, s scope) value {
	nodes := t.subjects(args[0], s)
	for _, n := range nodes {
		if op := n.operation(args[1].Text(), args[2].Text()); op != nil {
			return value{at: args[3], parts: []part{op.output(n, args[3].Text())}}
		}
	}
	if len(nodes) > 0 {
		t.fail(args[2], "%q has no script for %s.%s, and only those of nodes give outputs", nodes[0].name, args[1].Text(), args[2].Text())
	}
	return value{}
}

// getArtifact is the artifact's path in the folder that scripts run in.
func (t *importer) getArtifact(args []yaml, s scope) value {
	nodes := t.subjects(args[0], s)
	if len(nodes) == 0 {
		return value{}
	}
	file := short(nodes[0].artifact(args[1].Text()), "file")
	if nodes[0] != s.node || !file.IsScalar() {
		t.fail(args[1], "%q is no artifact of this node, and only its own go with its scripts", args[1].Text())
	} else if len(args) > 2 && args[2].Text() != "LOCAL_FILE" {
		t.doc.Approximate(args[2].Place(), "the place of an artifact", artifactsWhy)
	}
	return textValue(args[1], path.Base(file.Text()))
}

const artifactsWhy = "it lies in the folder that the scripts run in"

// eachInput evaluates inputs. One that is only defined takes the node's property of its name, if there is one.
func (t *importer) eachInput(inputs layers, s scope, take func(name string, v value)) {
	for _, name := range inputs.keys() {
		v := t.guard(name, s.node.name, t.eval(fallback(inputs.in(name)), s))
		if !v.given() && s.link == nil {
			v = t.property(&s.node.entity, name, s)
		}
		if v.given() {
			take(name, v)
		}
	}
}

func (t *importer) inputFields(inputs layers, s scope) (fields []string) {
	t.eachInput(inputs, s, func(name string, v value) {
		if variable := foreign.VariableName(name); variable != strings.ToUpper(name) {
			t.doc.Approximate(inputs.get(name).Place(), "the input "+strconv.Quote(name), "a variable cannot have that name, so it is in capitals, with _")
			name = variable
		}
		fields = append(fields, "input "+foreign.Name(name)+" = "+t.spell(v, s))
	})
	return fields
}

// writeScripts leaves the scripts' lines for last, when all outputs that are read are known.
func (t *importer) writeScripts(n *node) {
	for _, name := range n.artifactNames() {
		artifact := n.artifact(name)
		switch file := short(artifact, "file"); {
		case t.typeOf(artifactKind, artifact.Get("type")).is("Deployment.Image"):
			t.doc.Drop(artifact.Place(), "the image "+strconv.Quote(name), "a machine's image follows from its operating system")
		case isURL(file.Text()) || artifact.Get("repository").Given():
			t.fail(artifact, "an artifact from a URL or a repository is not supported: let a script fetch it")
		default:
			if t.ship(n, file); artifact.Get("deploy_path").Given() {
				t.doc.Approximate(artifact.Get("deploy_path").Place(), "the place of an artifact", artifactsWhy)
			}
		}
	}
	for _, op := range n.operations {
		head, options := t.script(op, scope{node: n})
		t.last = append(t.last, func() {
			if len(op.gives) > 0 {
				options = append(options, "outputs = "+foreign.List(op.gives))
			}
			n.Field(op.implementation.Place(), "%s", block(head, options))
		})
	}
}

func (t *importer) writeLinkScripts(n *node, l *link, operations []*operation) {
	var scripts []string
	for _, op := range operations {
		switch {
		case !slices.Contains(model.LinkOperations(), op.name):
			t.doc.Drop(op.implementation.Place(), "the operation "+strconv.Quote(op.written), "not supported")
		case model.RunsOnTarget(op.name) && l.target.External:
			t.fail(op.implementation, "%s runs on the target's machine, and %q has none", op.name, l.target.name)
		default:
			scripts = append(scripts, block(t.script(op, scope{node: n, link: l})))
		}
	}
	if len(scripts) > 0 {
		n.Field(l.at.Place(), "%s", block("on "+foreign.Name(l.field), scripts))
	}
}

func block(head string, fields []string) string {
	if len(fields) == 0 {
		return head
	}
	return head + " {\n" + strings.Join(fields, "\n") + "\n}"
}

func (t *importer) script(op *operation, s scope) (head string, options []string) {
	file := short(op.implementation, "primary")
	if artifact := s.node.artifact(file.Text()); artifact.Given() {
		file = artifact
	}
	if op.implementation.IsMapping() {
		t.only(op.implementation, "primary", "dependencies", "timeout")
	}
	for _, dependency := range oneOrMore(op.implementation.Get("dependencies")) {
		if !s.node.artifact(dependency.Text()).Given() {
			t.ship(s.node, short(dependency, "file"))
		}
	}
	options = t.inputFields(op.inputs, s)
	if timeout := op.implementation.Get("timeout"); timeout.Given() {
		seconds, err := strconv.ParseUint(timeout.Text(), 10, 31)
		if options = append(options, fmt.Sprintf("timeout = %ds", seconds)); err != nil {
			t.fail(timeout, "a timeout is a whole number of seconds")
		}
	}
	return "script " + foreign.Name(op.name) + " = " + t.program(s.node, layers{short(file, "file"), op.implementation}.get()), options
}

// program is the content of a script. Python is started by name, since its files seldom say so themselves.
func (t *importer) program(n *node, file yaml) string {
	switch ending := strings.ToLower(path.Ext(file.Text())); ending {
	case ".py":
		return "text(" + foreign.Text("exec python3 './"+strings.ReplaceAll(t.ship(n, file), "'", `'\''`)+"'\n") + ")"
	case ".yml", ".yaml", ".pp", ".ps1", ".bat", ".tf", ".bpmn":
		t.fail(file, "a %s file is not supported as an implementation: only scripts are", ending)
	}
	return "file(" + t.localFile(file) + ")"
}

func (t *importer) localFile(file yaml) string {
	name, err := t.locate(t.unitOf(file), file.Text())
	if err != nil {
		t.fail(file, "%v", err)
	} else if isURL(name) {
		t.fail(file, "%s is remote, and only local scripts and artifacts are deployed", name)
	}
	return foreign.Text(t.relative(name))
}

// ship sends a file with the node's scripts, and gives its name there.
func (t *importer) ship(n *node, file yaml) string {
	name := path.Base(file.Text())
	start := "artifact " + foreign.Text(name) + " = "
	line := start + "file(" + t.localFile(file) + ")"
	if i := slices.IndexFunc(n.Fields, func(l foreign.Line) bool { return strings.HasPrefix(l.Text, start) }); i < 0 {
		n.Field(file.Place(), "%s", line)
	} else if n.Fields[i].Text != line {
		t.fail(file, "%q has two files called %q, and they would lie in one folder", n.name, name)
	}
	return name
}
