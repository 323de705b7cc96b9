// Package resolve turns a valid configuration into the target that a deployment runs. It reads the
// operator's mounted files and secrets, and reaches no machine.
package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

// Options say where a target is to run.
type Options struct {
	// Local puts everything on work.Local. It is implied if no machine has an ssh or district label.
	Local bool
	// Base is the folder that the operator's files are stored relative to.
	Base string
}

// Note says what a deployment cannot do as the spec asks. After a refusal there is no target.
type Note = view.Note

type resolver struct {
	*view.View
	Options
	target work.Target

	ids     map[*view.Machine]string
	digests map[string]string    // of the operator's files, by path
	volumes map[string]placement // by name
	binders map[bind]string      // or nil, until firstToBind is asked
	held    map[socket]*view.Instance
	gates   map[string]int // a gate's name to its index
}

// Target resolves a valid configuration of the problem. If there are refusals it returns them alone.
func Target(p *model.Problem, c *model.Config, o Options) (*work.Target, []Note) {
	r := &resolver{
		View: view.New(p, c), Options: o, target: work.Target{Config: c, Deploy: p.Spec.Deploy},
		ids: map[*view.Machine]string{}, digests: map[string]string{}, volumes: map[string]placement{},
		held: map[socket]*view.Instance{}, gates: map[string]int{},
	}
	kubernetes := p.Spec.Deploy.Platform == model.KubernetesPlatform
	r.Complete(view.Naming{Live: true, OnlyLabels: kubernetes})
	r.addMachines()
	if kubernetes {
		r.checkNodes()
	}
	r.storeHook()
	for _, x := range r.Instances {
		r.target.Units = append(r.target.Units, r.unit(x))
	}
	r.addManual()
	r.publishLocally()
	r.checkGates()
	r.checkFolders()
	if refusals := r.Refusals(); len(refusals) > 0 {
		return nil, refusals
	}
	return &r.target, r.Notes
}

// storeHook keeps the way to the DNS hook's program valid in another checkout, like that to any file.
func (r *resolver) storeHook() {
	hook := slices.Clone(r.target.Deploy.DNSHook)
	if len(hook) == 0 || !strings.Contains(hook[0], "/") {
		return
	}
	if hook[0] = r.stored(hook[0]); !strings.Contains(hook[0], "/") {
		hook[0] = "./" + hook[0]
	}
	r.target.Deploy.DNSHook = hook
}

func isReal(m *view.Machine) bool {
	return m.Offered.Labels[model.SSHLabel] != "" || m.Offered.Labels[model.DistrictLabel] != ""
}

func (r *resolver) addMachines() {
	if r.Local = r.Local || len(r.Machines) > 0 && !slices.ContainsFunc(r.Machines, isReal); r.Local {
		r.target.Machines = []work.Machine{{ID: work.Local, Machine: model.Machine{Name: work.Local}}}
		for _, m := range r.Machines {
			r.ids[m] = work.Local
		}
		return
	}
	owners := map[string]*view.Machine{}
	for _, m := range r.Machines {
		id := r.machineID(m)
		if other := owners[id]; other != nil {
			r.refuseMachine(m, "is the same machine as %q; solve again from nothing, or give each server one offer", other.Name)
		}
		room := work.Amounts{}
		for i, resource := range r.Spec.Resources {
			add(room, resource.Name, m.Offered.Capacity(i))
		}
		r.ids[m], owners[id] = id, m
		r.target.Machines = append(r.target.Machines, work.Machine{ID: id, Machine: r.Spec.NewMachine(m.Name, m.Offered), Room: room})
	}
}

func (r *resolver) machineID(m *view.Machine) string {
	switch ssh, district := m.Offered.Labels[model.SSHLabel], m.Offered.Labels[model.DistrictLabel]; {
	case ssh != "":
		return ssh
	case district == "":
		r.refuseMachine(m, "is neither an own server nor in a district, as other machines are; give the offer an ssh or district label, or take it away")
	case r.Spec.Deploy.District(district) == nil:
		r.refuseMachine(m, "is in the district %q, which the spec does not declare; say in `district NAME { cloud = … }` where it is", district)
	case m.Name == work.Local:
		r.refuseMachine(m, "has the name of the local engine; call it something else")
	}
	return m.Name
}

func (r *resolver) refuseMachine(m *view.Machine, format string, args ...any) {
	r.Note(Note{At: m.Offered.At, Message: fmt.Sprintf("machine %q of the offer %q ", m.Name, m.Offer) + fmt.Sprintf(format, args...), Refusal: true})
}

func add(amounts work.Amounts, resource string, amount int64) {
	if amount != 0 {
		amounts[resource] += amount
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
