package check

import "consolas/model"

// replaceReplicas gives components the counts that they have been scaled to. That comes before the rules
// and the offers, since both depend on how many instances there can be.
func (c *checker) replaceReplicas(counts map[string]model.Range) {
	for name, count := range counts {
		if id := c.types[name]; id > model.Root {
			t := &c.Spec.Components[id]
			replicas := model.Replicas{Range: count, Exact: true, At: t.At}
			if t.Replicas != nil {
				replicas.At = t.Replicas.At
			}
			t.Replicas = &replicas
		}
	}
}
