package plan

import (
	"fmt"
	"maps"
	"slices"

	"consolas/deploy/work"
	"consolas/model"
)

// Manual plans a workflow, or else an operation, on the instances that have one of the names or whose
// components do; with no names, on all that it is for. Each step's script is at its index.
func Manual(t *work.Target, what string, names []string) (*Plan, []work.Script, error) {
	facts := work.NewFacts(t)
	flow, err := findWorkflow(t, facts, what)
	if err != nil {
		return nil, nil, err
	}
	p := &planner{plan: &Plan{Format: Format, Target: t}}
	scripts, ends, found := map[int]work.Script{}, map[string]int{}, map[string]bool{}
	for _, step := range flow.Steps {
		if step.Operation == model.Create || step.Operation == model.Delete {
			return nil, nil, fmt.Errorf("%s is run only by apply and destroy, which know of the data", step.Operation)
		}
		var after, runs []int
		for _, name := range step.After {
			after = append(after, ends[name])
		}
		for _, instance := range slices.Sorted(maps.Keys(step.Scripts)) {
			u := facts.Units[instance]
			if found[instance], found[u.Component] = true, true; len(names) == 0 || slices.Contains(names, instance) || slices.Contains(names, u.Component) {
				s := Step{Do: Operate, How: ByHand, Instance: instance, Machine: u.Machine, Copy: u.InPlace(), Operation: work.Operation{Name: step.Operation}}
				runs = append(runs, p.add(s, after...))
				scripts[runs[len(runs)-1]] = step.Scripts[instance]
			}
		}
		ends[step.Name] = p.gather(append(runs, after...))
	}
	for _, name := range names {
		if !found[name] {
			return nil, nil, fmt.Errorf("nothing called %q has a part in %q; these do: %q", name, what, slices.Sorted(maps.Keys(found)))
		}
	}
	list := make([]work.Script, len(p.plan.Steps))
	for i, script := range scripts {
		list[i] = script
	}
	return p.plan, list, nil
}

// findWorkflow takes an operation for a workflow of one step.
func findWorkflow(t *work.Target, facts *work.Facts, what string) (work.Workflow, error) {
	known := map[string]bool{}
	for _, flow := range t.Workflows {
		if known[flow.Name] = true; flow.Name == what {
			return flow, nil
		}
	}
	step := work.WorkflowStep{Operation: what, Scripts: map[string]work.Script{}}
	for instance, u := range facts.Units {
		for name, script := range u.Software.Scripts {
			if known[name] = true; name == what {
				step.Scripts[instance] = script
			}
		}
	}
	if len(step.Scripts) == 0 {
		delete(known, model.Create)
		delete(known, model.Delete)
		return work.Workflow{}, fmt.Errorf("what was last applied has no operation or workflow %q; it has %q", what, slices.Sorted(maps.Keys(known)))
	}
	return work.Workflow{Steps: []work.WorkflowStep{step}}, nil
}
