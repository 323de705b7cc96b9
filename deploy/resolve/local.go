package resolve

import (
	"slices"

	"consolas/deploy/work"
	"consolas/model"
)

// LocalOffer stands for the operator's own engine where a spec offers no machine. It holds anything.
func LocalOffer(spec *model.Spec) model.Offer {
	o := model.Offer{Name: "local", Stock: model.Unlimited}
	for _, r := range spec.Resources {
		o.Has = append(o.Has, map[model.Unit]int64{model.Pieces: 1 << 16, model.Millicores: 1 << 24, model.Bytes: 1 << 46}[r.Unit])
	}
	return o
}

// publishLocally puts on 127.0.0.1 the private ports that only the operator can mean to dial, as those of a
// Compose file: they have one number, and no link leads to them. Of several instances the first gets it.
func (r *resolver) publishLocally() {
	if !r.Local {
		return
	}
	for i, x := range r.Instances {
		ports := r.target.Units[i].Ports
		for j := range ports {
			declared := x.Of.Port(ports[j].Name)
			if declared == nil || declared.Min != declared.Max || x.Linked || x.Port(declared.Name).Public || ports[j].Published != 0 {
				continue
			}
			s := socket{work.Local, ports[j].Protocol, declared.Min}
			gated := slices.ContainsFunc(r.target.Gates, func(g work.Gate) bool { return slices.Contains(g.Ports(), s.number) })
			if r.held[s] == nil && !gated {
				r.held[s], ports[j].Published = x, s.number
			}
		}
	}
}
