package tosca

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
)

// flow is a workflow on its way into the spec.
type flow struct {
	steps  map[string]yaml
	before map[string][]string // by step: those whose success leads to it
	ends   map[string][]string // by step: the spec's steps that it is over with; nil while it is being written
	fields []string
	names  []string
}

func (t *importer) writeWorkflows() {
	for name, written := range t.entries(t.topology.Get("workflows")) {
		what := "the workflow " + strconv.Quote(name)
		if name == "deploy" || name == "undeploy" {
			t.doc.Drop(written.Place(), what, "apply and destroy follow the requirements")
			continue
		} else if part, at := unsupportedPart(written); part != "" { // without it the rest might do harm
			t.doc.Drop(at.Place(), what, part+" is not supported")
			continue
		}
		t.only(written, "inputs", "steps")
		f := &flow{steps: maps.Collect(t.entries(written.Get("steps"))), before: map[string][]string{}, ends: map[string][]string{}}
		order := layers{written.Get("steps")}.keys()
		for _, step := range order {
			for _, next := range oneOrMore(f.steps[step].Get("on_success")) {
				if f.before[next.Text()] = append(f.before[next.Text()], step); f.steps[next.Text()].YAML == nil {
					t.unknown(next, "step", next.Text(), maps.Keys(f.steps))
				}
			}
		}
		for _, step := range order {
			t.writeStep(f, step)
		}
		if len(f.fields) == 0 {
			t.doc.Drop(written.Place(), what, "it runs no script")
		} else {
			t.doc.Statement(written.Place(), "%s", block("workflow "+foreign.Name(name), f.fields))
		}
	}
}

func unsupportedPart(workflow yaml) (string, yaml) {
	holders := layers{workflow}
	for _, step := range workflow.Get("steps").Entries() {
		holders = append(append(holders, step), step.Get("activities").Items()...)
	}
	for _, key := range []string{"preconditions", "implementation", "filter", "on_failure", "target_relationship", "operation_host", "delegate", "inline"} {
		if at := holders.get(key); at.Given() {
			return key, at
		}
	}
	return "", yaml{}
}

// writeStep writes a step after all that lead to it: one of the spec's for each target and script.
func (t *importer) writeStep(f *flow, name string) []string {
	step := f.steps[name]
	if ends, seen := f.ends[name]; seen {
		if ends == nil {
			t.fail(step, "the step %q leads to itself", name)
		}
		return ends
	}
	f.ends[name] = nil
	t.only(step, "target", "activities", "on_success")
	start := []string{}
	for _, earlier := range f.before[name] {
		start = append(start, t.writeStep(f, earlier)...)
	}
	start = slices.Compact(slices.Sorted(slices.Values(start)))
	ends, targets := []string{}, t.targets(step.Get("target"))
	if !step.Get("target").Given() {
		t.fail(step, "the step %q has no target", name)
	} else if len(targets) == 0 {
		ends = append(ends, start...)
	}
	for _, n := range targets {
		after := start
		for activity, written := range t.pairs(step.Get("activities")) {
			if activity == "call_operation" {
				after = t.writeCall(f, name, n, written, after)
			} else if activity != "set_state" {
				t.fail(written, "unknown activity %q", activity)
			}
		}
		ends = append(ends, after...)
	}
	f.ends[name] = ends
	return ends
}

// writeCall gives the steps that are over when the call is.
func (t *importer) writeCall(f *flow, step string, n *node, call yaml, after []string) []string {
	written := short(call, "operation").Text()
	dot := strings.LastIndex(written, ".")
	iface, name := written[:max(dot, 0)], written[dot+1:]
	op := n.operation(iface, name)
	if op == nil || n.External || t.image(n) != "" {
		if !isNormativeInterface(iface) {
			t.fail(call, "%q has no script for %s", n.name, written)
		}
		return after
	}
	own := step
	for i := 2; slices.Contains(f.names, own); i++ {
		own = fmt.Sprint(step, "_", i)
	}
	options := append(t.inputFields(layers{call.Get("inputs")}, scope{node: n}), "after = ["+strings.Join(after, ", ")+"]")
	f.names = append(f.names, own)
	f.fields = append(f.fields, block("step "+foreign.Name(own)+" = "+foreign.Name(n.name)+"."+foreign.Name(op.name), options))
	return []string{foreign.Name(own)}
}

func (t *importer) writeOutputs() {
	for name, written := range t.entries(t.topology.Get("outputs")) {
		var unsure []yaml
		v, what := t.eval(fallback(layers{written}), scope{unsure: &unsure}), "the output "+strconv.Quote(name)
		isSecret := func(p part) bool { return p.secret != "" || p.node == nil && foreign.LooksSecret("", p.text) }
		switch text, known := v.text(); {
		case len(unsure) > 0 || !v.given():
			t.doc.Drop(append(unsure, written)[0].Place(), what, "nothing gives it a value")
		case slices.ContainsFunc(v.parts, isSecret) || known && foreign.LooksSecret(name, text):
			t.doc.Drop(written.Place(), what, "it would show a secret")
		default:
			t.doc.Statement(written.Place(), "output %s = %s", foreign.Name(name), t.spell(v, scope{}))
		}
	}
	for _, write := range t.last {
		write()
	}
}
