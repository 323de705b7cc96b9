package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/wait"
	"consolas/deploy/work"
)

// Our labels and annotations.
const (
	idLabel        = "consolas/id"
	machineLabel   = "consolas/machine" // a node's name
	kindLabel      = "consolas/kind"
	copyLabel      = "consolas/copy" // a workload's own name
	instanceLabel  = "consolas/instance"
	componentLabel = "consolas/component"
	drainingLabel  = "consolas/draining" // on a node that we have closed

	recordKey   = "consolas/record"   // a work.Copy
	patienceKey = "consolas/patience" // how long its checks may fail after its start
)

// The kinds of what runs.
const (
	copyKind  = "copy"
	proxyKind = "proxy"
	fetchKind = "fetch"
)

// workload is a ReplicaSet, a Job or a CronJob, as far as they are read.
type workload struct {
	meta.ObjectMeta `json:"metadata"`
	Spec            struct {
		Replicas *int32
		Suspend  bool
		Template struct{ Metadata meta.ObjectMeta }
	}
	Status struct{ Conditions []batch.JobCondition }

	collection string
	pods       []core.Pod // the latest first
}

func (w *workload) path() string { return w.collection + "/" + w.Name }

func (w *workload) stopped() bool {
	return w.Spec.Suspend || w.Spec.Replicas != nil && *w.Spec.Replicas == 0
}

func (w *workload) has(condition batch.JobConditionType) bool {
	return slices.ContainsFunc(w.Status.Conditions, func(c batch.JobCondition) bool { return c.Type == condition && c.Status == core.ConditionTrue })
}

// pod is the latest that is not being deleted, or nil.
func (w *workload) pod() *core.Pod {
	if i := slices.IndexFunc(w.pods, func(pod core.Pod) bool { return pod.DeletionTimestamp == nil }); i >= 0 {
		return &w.pods[i]
	}
	return nil
}

// live lists the pods that have not ended.
func (w *workload) live() []core.Pod {
	return slices.DeleteFunc(slices.Clone(w.pods), func(pod core.Pod) bool { return ended(&pod) })
}

func (w *workload) record() (c work.Copy) {
	_ = json.Unmarshal([]byte(w.Annotations[recordKey]), &c) // with only its ID it is still seen, and removed
	c.ID = w.Name
	return c
}

// workloads lists those that have some labels, with their pods.
func (p *Platform) workloads(ctx context.Context, labels ...string) (all []workload, err error) {
	var (
		mu    sync.Mutex
		found []core.Pod
	)
	err = wait.Each([]string{pods, replicaSets, jobs, cronJobs}, func(collection string) (err error) {
		if collection == pods {
			found, err = list[core.Pod](ctx, p, p.selecting(pods, slices.Clip(labels)...))
			return err
		}
		some, err := list[workload](ctx, p, p.selecting(collection, slices.Clip(labels)...))
		mu.Lock()
		defer mu.Unlock()
		for _, w := range some {
			if w.collection = collection; len(w.OwnerReferences) == 0 {
				all = append(all, w)
			}
		}
		return err
	})
	slices.SortFunc(all, func(a, b workload) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(found, latestFirst)
	byOwner := map[string][]core.Pod{}
	for _, pod := range found {
		byOwner[pod.Labels[copyLabel]] = append(byOwner[pod.Labels[copyLabel]], pod)
	}
	for i := range all {
		all[i].pods = byOwner[all[i].Name]
	}
	return all, firstOf(err)
}

func latestFirst(a, b core.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }

// firstOf keeps one of several errors that have the same cause.
func firstOf(err error) error {
	if many, is := err.(interface{ Unwrap() []error }); is {
		return many.Unwrap()[0]
	}
	return err
}

// find gives the workload of a name, or nil.
func (p *Platform) find(ctx context.Context, name string) (*workload, error) {
	if err := keep.CheckName(name); err != nil {
		return nil, err
	}
	found, err := p.workloads(ctx, copyLabel+"="+name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// refresh reads a workload's pods again, and a Job's verdict.
func (p *Platform) refresh(ctx context.Context, w *workload) (err error) {
	if w.collection == jobs {
		now, err := get[workload](ctx, p, w.path())
		if w.Status = now.Status; err != nil {
			return err
		}
	}
	w.pods, err = list[core.Pod](ctx, p, p.selecting(pods, copyLabel+"="+w.Name))
	slices.SortFunc(w.pods, latestFirst)
	return err
}

// named is the head of something that belongs to a workload on a machine.
func (p *Platform) named(name, machine, kind, owner string) meta.ObjectMeta {
	return meta.ObjectMeta{
		Name: name, Annotations: map[string]string{},
		Labels: map[string]string{idLabel: p.id, machineLabel: nodeName(machine), kindLabel: kind, copyLabel: owner},
	}
}

// template holds a pod to its node, where it stays while that is away, since it can go nowhere else. It waits for any
// earlier pod that has the same value of a label.
func template(head meta.ObjectMeta, spec core.PodSpec, alone string) core.PodTemplateSpec {
	spec.NodeSelector = map[string]string{core.LabelHostname: head.Labels[machineLabel]}
	for _, key := range []string{core.TaintNodeNotReady, core.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations, core.Toleration{Key: key, Operator: core.TolerationOpExists, Effect: core.TaintEffectNoExecute})
	}
	spec.Affinity = &core.Affinity{PodAntiAffinity: &core.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []core.PodAffinityTerm{{
		TopologyKey: core.LabelHostname, LabelSelector: &meta.LabelSelector{MatchLabels: map[string]string{alone: head.Labels[alone]}},
	}}}}
	// Service links would set variables such as REDIS_PORT, which many images read as their own.
	spec.EnableServiceLinks, spec.AutomountServiceAccountToken = new(false), new(false)
	return core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: maps.Clone(head.Labels)}, Spec: spec}
}

func replicaSet(head meta.ObjectMeta, t core.PodTemplateSpec) *apps.ReplicaSet {
	return &apps.ReplicaSet{ObjectMeta: head, Spec: apps.ReplicaSetSpec{
		Replicas: new(int32(1)), Selector: &meta.LabelSelector{MatchLabels: map[string]string{copyLabel: head.Name}}, Template: t,
	}}
}

// run has a workload run or not. It also lets a ReplicaSet's next pod start, which halt may have kept from that.
func (p *Platform) run(ctx context.Context, w *workload, runs bool) error {
	if w.collection != replicaSets {
		return p.patch(ctx, w.path(), fmt.Sprintf(`{"spec":{"suspend":%t}}`, !runs))
	}
	replicas := 0
	if runs {
		replicas = 1
	}
	if err := p.patch(ctx, w.path(), fmt.Sprintf(`{"spec":{"replicas":%d,"template":{"spec":{"schedulingGates":null}}}}`, replicas)); err != nil {
		return err
	}
	return wait.Each(w.pods, func(pod core.Pod) error {
		if len(pod.Spec.SchedulingGates) == 0 {
			return nil
		}
		return p.kill(ctx, pathOf(&pod), 0)
	})
}

// awaitEnd waits until a workload has no pod that runs.
func (p *Platform) awaitEnd(ctx context.Context, w *workload) error {
	return wait.For(ctx, p.setup.Deploy.Patience+clusterTime, "its pod to end", func(ctx context.Context) error {
		found, err := list[core.Pod](ctx, p, p.selecting(pods, copyLabel+"="+w.Name))
		if w.pods = found; err == nil && len(w.live()) > 0 {
			return fmt.Errorf("%s is still there", w.live()[0].Name)
		}
		return err
	})
}
