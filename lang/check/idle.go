package check

import "consolas/model"

// checkIdle refuses to leave out, in silence, what a component that runs nothing asks to have run.
func (c *checker) checkIdle(t *model.Component, l layer) {
	r := &t.Run
	runs := r.Image != "" || r.Software != nil || len(r.Others)+len(r.Endpoints)+len(r.Expose)+len(r.Mounts) > 0 || r.Job || r.Scale != nil
	if r.Idle && (runs || t.External) {
		c.advise(c.find(l, "idle", ""), "give it only sizes, ports, labels and replicas", "%s is idle, so it only holds its machine", t.Name)
	}
}
