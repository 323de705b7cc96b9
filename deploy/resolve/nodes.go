package resolve

import (
	"fmt"

	"consolas/model"
)

// leastNodeMemory is what kubeadm asks of a manager, which any node may become.
const leastNodeMemory = 1700 << 20

// checkNodes refuses machines that Kubernetes cannot run on, before any is rented.
func (r *resolver) checkNodes() {
	if r.Local {
		r.Note(Note{Refusal: true, Message: "Kubernetes runs on own servers and rented machines, not on the local engine; offer some, or take the platform's line away"})
		return
	}
	for _, m := range r.Machines {
		if memory := m.Offered.Has[model.Memory]; 0 < memory && memory < leastNodeMemory {
			r.Note(Note{Refusal: true, Message: fmt.Sprintf("the offer %q has %d MiB, which is too little for Kubernetes; "+
				"leave the platform room with reserve { memory = 1GiB }, or offer machines of 2 GiB or more", m.Offer, memory>>20)})
		}
	}
}
