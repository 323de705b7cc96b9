package kube

import (
	"maps"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	scheduler "k8s.io/component-helpers/resource"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/quantity"
)

// addSizes gives the component what the scheduler would count for its pod.
func (im *importer) addSizes(w *workload) {
	places := map[core.ResourceName]diag.Place{}
	if pod := w.pod.Resources; pod != nil {
		im.checkResources(pod, w.spec().open("resources"), places)
	}
	for _, c := range w.containers() {
		im.checkResources(&c.Resources, c.key.open("resources"), places)
	}
	im.checkAmounts(w.pod.Overhead, w.spec().open("overhead"), places)
	for _, c := range w.containers() {
		fill(&c.Resources.Requests, c.Resources.Limits)
		im.applyLimitRanges(w, &c.Resources, places)
	}
	w.defaultPodRequests()
	cpu := w.divide(core.ResourceCPU, resource.NewMilliQuantity(foreign.GuessedCPU, resource.DecimalSI), resource.Milli)
	memory := w.divide(core.ResourceMemory, resource.NewQuantity(foreign.GuessedMemory, resource.BinarySI), 0)
	w.c.CPU, w.c.Memory, w.otherCPU, w.otherMemory = cpu[0], memory[0], cpu[1:], memory[1:]
	if w.group != nil {
		w.countWhole()
	}
	im.addOtherResources(w, places)
}

func (w *workload) requests() core.ResourceList {
	return scheduler.PodRequests(&core.Pod{Spec: *w.pod}, scheduler.PodResourcesOptions{})
}

// addOtherResources gives the main container all that the pod needs besides cpu and memory.
func (im *importer) addOtherResources(w *workload, places map[core.ResourceName]diag.Place) {
	requests := w.requests()
	var gpus int64
	gpusAt := w.at()
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		amount := requests[name]
		at, stated := places[name]
		if !stated {
			at = w.at()
		}
		switch text := string(name); {
		case name == core.ResourceCPU || name == core.ResourceMemory || amount.IsZero():
		case name == core.ResourceEphemeralStorage:
			w.disk += amount.Value()
		case strings.HasPrefix(text, core.ResourceHugePagesPrefix):
			w.c.Memory.Amount += amount.Value()
			im.doc.Approximate(at, text, "huge pages count as memory")
		case strings.HasSuffix(text, "/gpu"):
			gpus, gpusAt = gpus+amount.Value(), at
			im.requireVendor(w, text, at)
		default:
			if !im.resources[text] {
				im.resources[text] = true
				im.doc.Statement(at, "resource %s", foreign.Name(text))
			}
			w.c.Field(at, "%s = %d", foreign.Name(text), amount.Value())
		}
	}
	if gpus > 0 {
		w.c.Field(gpusAt, "gpu = %d", gpus)
	}
}

// requireVendor keeps a pod that asks for nvidia.com/gpu off the offers that name another maker.
func (im *importer) requireVendor(w *workload, name string, at diag.Place) {
	vendor, _, _ := strings.Cut(name, ".")
	im.readLabel(foreign.GPUVendorLabel, false)
	im.doc.RequireGPUVendor(at, w.c.Name, vendor, im.variable("m"))
}

// checkResources refuses impossible figures, and records where each resource is first named.
func (im *importer) checkResources(r *core.ResourceRequirements, k *key, places map[core.ResourceName]diag.Place) {
	im.checkAmounts(r.Requests, k.open("requests"), places)
	im.checkAmounts(r.Limits, k.open("limits"), places)
	for _, stated := range k.peek("requests").children {
		name := core.ResourceName(stated.name)
		if limit, limited := r.Limits[name]; limited && limit.Cmp(r.Requests[name]) < 0 {
			im.fail(stated.place(), "", "the request for %s is above its limit of %s", name, limit.String())
		}
	}
}

func (im *importer) checkAmounts(list core.ResourceList, k *key, places map[core.ResourceName]diag.Place) {
	const leastMemory = 64 << 10 // no process starts in less, so the unit is a slip
	builtIn := []string{"cpu", "memory", "ephemeral-storage"}
	k.settle()
	for _, stated := range k.children {
		name, at := core.ResourceName(stated.name), stated.place()
		if _, seen := places[name]; !seen {
			places[name] = at
		}
		switch amount := list[name]; {
		case !slices.Contains(builtIn, stated.name) && !strings.Contains(stated.name, "/") && !strings.HasPrefix(stated.name, core.ResourceHugePagesPrefix):
			im.fail(at, diag.Suggest(stated.name, append(builtIn, "nvidia.com/gpu")), "%q is not a resource of containers", name)
		case im.checkRange(amount, stated) && name == core.ResourceMemory && !amount.IsZero() && amount.Value() < leastMemory:
			im.fail(at, "megabytes are Mi or M; m means thousandths, and a bare number bytes", "this memory comes to only %s", foreign.Bytes(amount.Value()))
		}
	}
}

func (im *importer) checkRange(amount resource.Quantity, k *key) bool {
	valid := amount.Sign() >= 0 && amount.CmpInt64(quantity.Max) <= 0
	if !valid {
		im.fail(k.place(), "", "%s is out of range", k.name)
	}
	return valid
}

// fill adds the figures that a list lacks.
func fill(list *core.ResourceList, defaults core.ResourceList) {
	for name, amount := range defaults {
		if _, stated := (*list)[name]; stated {
			continue
		} else if *list == nil {
			*list = core.ResourceList{}
		}
		(*list)[name] = amount
	}
}

// applyLimitRanges gives a container its namespace's defaults, as admission does.
func (im *importer) applyLimitRanges(w *workload, r *core.ResourceRequirements, places map[core.ResourceName]diag.Place) {
	for _, limits := range im.limitRanges[w.namespace] {
		for i, item := range limits.value.Spec.Limits {
			if item.Type != core.LimitTypeContainer {
				continue
			}
			limits.used = true
			k := limits.open("spec", "limits").item(i)
			k.settle("type")
			im.checkAmounts(item.DefaultRequest, k.open("defaultRequest"), places)
			im.checkAmounts(item.Default, k.open("default"), places)
			for _, defaults := range []core.ResourceList{item.Default, item.Max} {
				fill(&r.Limits, defaults)
			}
			for _, defaults := range []core.ResourceList{item.DefaultRequest, item.Default, item.Max, item.Min} {
				fill(&r.Requests, defaults)
			}
		}
	}
}

// defaultPodRequests lets a pod's own limit stand for a request that no container makes.
func (w *workload) defaultPodRequests() {
	if pod := w.pod.Resources; pod != nil && len(pod.Limits) > 0 {
		fill(&pod.Requests, scheduler.AggregateContainerRequests(&core.Pod{Spec: *w.pod}, scheduler.PodResourcesOptions{}))
		fill(&pod.Requests, pod.Limits)
	}
}

// divide gives each container's size. A lasting one without a figure has the guess, unless the pod
// has a figure. The language adds containers up as the scheduler does; what the scheduler counts
// beyond them, for overhead or by the pod's own figure, goes to the main container.
func (w *workload) divide(name core.ResourceName, guess *resource.Quantity, scale resource.Scale) []foreign.Size {
	_, podStates := valueOr(w.pod.Resources, core.ResourceRequirements{}).Requests[name]
	var sizes []foreign.Size
	var lasting int64
	for _, c := range w.containers() {
		_, stated := c.Resources.Requests[name]
		size := foreign.Size{Guessed: !stated && !c.init && !podStates}
		if size.Guessed {
			fill(&c.Resources.Requests, core.ResourceList{name: *guess})
		}
		amount, k := c.Resources.Requests[name], c.key.peek("resources", "requests", string(name))
		if !k.present() {
			k = c.key.peek("resources", "limits", string(name))
		}
		size.Amount, size.At = amount.ScaledValue(scale), k.place()
		if sizes = append(sizes, size); !c.init {
			lasting += size.Amount
		}
	}
	if _, overhead := w.pod.Overhead[name]; overhead || podStates {
		whole := w.requests()[name]
		sizes[0].Amount += max(0, whole.ScaledValue(scale)-lasting)
	}
	return sizes
}
