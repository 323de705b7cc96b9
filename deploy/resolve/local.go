package resolve

import "consolas/model"

// LocalOffer stands for the operator's own engine where a spec offers no machine. It holds anything.
func LocalOffer(spec *model.Spec) model.Offer {
	o := model.Offer{Name: "local", Stock: model.Unlimited}
	for _, r := range spec.Resources {
		o.Has = append(o.Has, map[model.Unit]int64{model.Pieces: 1 << 16, model.Millicores: 1 << 24, model.Bytes: 1 << 46}[r.Unit])
	}
	return o
}
