package check

import (
	"slices"

	"consolas/lang/syntax"
	"consolas/model"
)

// makeWorkflows reads the workflows and the outputs.
func (c *checker) makeWorkflows(files []*syntax.File) {
	defer func(inField bool) { c.inField = inField }(c.inField)
	c.inField = true
	declared := map[[2]string]model.Pos{}
	declare := func(word string, name syntax.Name) model.Pos {
		key := [2]string{word, name.Text}
		if first, repeated := declared[key]; repeated {
			c.twice(name.Span, first, "%s %q is declared twice", word, name.Text)
		}
		declared[key] = c.pos(name.Span)
		return declared[key]
	}
	for _, file := range files {
		c.begin(file.Source)
		for _, s := range file.Statements {
			if w := s.Workflow; w != nil {
				c.Spec.Workflows = append(c.Spec.Workflows, model.Workflow{Name: w.Name.Text, At: declare("workflow", w.Name), Steps: c.workflow(w)})
			} else if o := s.Output; o != nil {
				value := c.input(nil, o.Value)
				if value.Secret() {
					c.errorf(o.Value.Extent(), "an output is shown, so it cannot hold a secret")
				}
				c.Spec.Outputs = append(c.Spec.Outputs, model.Output{Name: o.Name.Text, Value: value, At: declare("output", o.Name)})
			}
		}
	}
	c.checkFacts()
}

func (c *checker) workflow(w *syntax.Workflow) (steps []model.Step) {
	if len(w.Fields) == 0 {
		c.errorf(w.Name.Span, "this workflow has no step")
	}
	for _, f := range c.distinct(w.Fields) {
		if component, operation := stepTarget(f); component == nil {
			c.errorf(f.Word.Span, "a step is written like: step dump = database.backup")
		} else if id := c.componentNamed(component); id != model.Root || component.Text == "Component" {
			steps = append(steps, c.step(&c.Spec.Components[id], operation, f, steps))
		}
	}
	return steps
}

func stepTarget(f *syntax.Field) (component, operation *syntax.Name) {
	if f.Word.Text != "step" || f.Member == nil {
		return nil, nil
	}
	selected, isSelect := f.Member.Value.(*syntax.Select)
	if !isSelect {
		return nil, nil
	}
	component, _ = selected.X.(*syntax.Name)
	return component, &selected.Field
}

// step follows the one before it, unless it says what it follows.
func (c *checker) step(t *model.Component, operation *syntax.Name, f *syntax.Field, earlier []model.Step) model.Step {
	step := model.Step{Name: f.Member.Name.Text, Component: t.Name, Operation: operation.Text}
	c.operation(t, operation.Text, operation.Span)
	if len(earlier) > 0 {
		step.After = []string{earlier[len(earlier)-1].Name}
	}
	step.Inputs = c.inputsAndOptions(t, f, options{"after": func(e syntax.Expr) { step.After = c.stepNames(e, earlier) }})
	return step
}

func (c *checker) stepNames(e syntax.Expr, earlier []model.Step) (names []string) {
	list, isList := e.(*syntax.List)
	if !isList {
		c.errorf(e.Extent(), "expected a list of steps, such as [dump]")
		return nil
	}
	for _, item := range list.Items {
		if name, isName := item.(*syntax.Name); isName && slices.ContainsFunc(earlier, func(s model.Step) bool { return s.Name == name.Text }) {
			names = append(names, name.Text)
		} else {
			c.errorf(item.Extent(), "expected the name of a step above this one")
		}
	}
	return names
}
