package scale

import (
	"cmp"
	"slices"

	"consolas/deploy/work"
	"consolas/model"
)

// KeepsData is the obstacle of a component with volumes.
const KeepsData = "it keeps data"

// Obstacle says why a concrete component's scale cannot act, or is empty.
func Obstacle(c *model.Component) string {
	switch least, _ := c.NeedRange(model.CPU, nil); {
	case c.External || c.Run.Job:
		return "it has no lasting container to measure"
	case len(c.Volumes) > 0:
		return KeepsData
	case c.Run.Scale.CPUPercent == 0:
		return "its scale has no cpu_percent"
	case least == 0:
		return "it has no cpu to measure its use against"
	case len(c.Concrete) > 1 && c.Replicas != nil && !c.Replicas.Exact:
		return "its replicas also count its subtypes"
	}
	return ""
}

// Rules lists the scales of a spec that can act. Each keeps the count that it had reached in an earlier
// target, within today's bounds, unless the operator has since stated other replicas.
func Rules(spec *model.Spec, earlier *work.Target) (rules []work.Scale) {
	for i := range spec.Components {
		c := &spec.Components[i]
		if c.Run.Scale == nil || c.Abstract || Obstacle(c) != "" {
			continue
		}
		r := work.Scale{Component: c.Name, Bounds: c.Run.Scale.Range, CPUPercent: c.Run.Scale.CPUPercent, Replicas: model.Range{Max: model.Unlimited}}
		if c.Replicas != nil {
			r.Replicas = c.Replicas.Range
		}
		// Without an instance there would be no load to see. One number of replicas is only where scaling starts.
		if r.Bounds.Min = min(max(r.Bounds.Min, 1), r.Bounds.Max); r.Replicas.Min < r.Replicas.Max {
			r.Bounds = model.Range{Min: within(r.Bounds.Min, r.Replicas), Max: within(r.Bounds.Max, r.Replicas)}
		}
		if r.Replicas.Max == 0 || r.Bounds.Max == 0 {
			continue
		}
		if earlier != nil {
			if i := slices.IndexFunc(earlier.Scales, func(was work.Scale) bool {
				return was.Component == r.Component && was.Replicas == r.Replicas && was.Count > 0
			}); i >= 0 {
				r.Count = within(earlier.Scales[i].Count, r.Bounds)
			}
		}
		rules = append(rules, r)
	}
	return rules
}

func within(n int, r model.Range) int { return min(max(n, r.Min), r.Max) }

// Replicas gives what the components that have been scaled have in place of the spec's replicas. Where
// those are a range, rules and hints may still ask for more, except of the counts that are wanted now.
func Replicas(rules []work.Scale, wanted map[string]int) map[string]model.Range {
	replicas := map[string]model.Range{}
	for _, r := range rules {
		switch count := cmp.Or(wanted[r.Component], r.Count); {
		case count == 0:
		case wanted[r.Component] == 0 && r.Replicas.Min < r.Replicas.Max:
			replicas[r.Component] = model.Range{Min: count, Max: r.Replicas.Max}
		default:
			replicas[r.Component] = model.Range{Min: count, Max: count}
		}
	}
	return replicas
}
