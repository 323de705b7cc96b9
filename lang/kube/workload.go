package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"consolas/lang/diag"
	"consolas/lang/foreign"
)

// workload is an object that runs pods. It becomes a component.
type workload struct {
	*object
	labels    map[string]string // of its pods
	pod       *core.PodSpec
	template  *key // holds the pod's metadata and spec
	templates []core.PersistentVolumeClaim

	replicas   int32
	replicasAt diag.Place
	most       int32 // that an autoscaler may start
	daemon     bool
	job        bool
	schedule   string
	idle       string // why it runs no pods, or empty

	stands  id     // itself or, for pods whose controller is not in the files, that controller
	order   int    // in the files
	bound   bool   // a claim ties its replicas to one machine
	group   *group // the running pods that it stands for, or nil
	c       *foreign.Component
	nodes   nodeTerms
	ports   ports
	aliases []string
	disk    int64

	otherCPU, otherMemory []foreign.Size // of the containers after the main one
}

func (w *workload) spec() *key { return w.template.open("spec") }

// ref is how the spec refers to the component.
func (w *workload) ref() string { return foreign.Name(w.c.Name) }

func (im *importer) decodeWorkload(o *object) {
	w := &workload{object: o, stands: o.id, replicas: 1, replicasAt: o.at()}
	errors, spec := len(im.diags), o.open("spec")
	switch o.kind {
	case "Deployment":
		s := &decodeAs[apps.Deployment](im, o).value.Spec
		w.replicate(spec, &s.Template, s.Replicas)
	case "ReplicaSet":
		s := &decodeAs[apps.ReplicaSet](im, o).value.Spec
		w.replicate(spec, &s.Template, s.Replicas)
	case "ReplicationController":
		s := &decodeAs[core.ReplicationController](im, o).value.Spec
		w.replicate(spec, cmp.Or(s.Template, &core.PodTemplateSpec{}), s.Replicas)
	case "StatefulSet":
		s := &decodeAs[apps.StatefulSet](im, o).value.Spec
		w.replicate(spec, &s.Template, s.Replicas)
		w.templates = s.VolumeClaimTemplates
	case "DaemonSet":
		w.replicate(spec, &decodeAs[apps.DaemonSet](im, o).value.Spec.Template, nil)
		w.daemon = true
	case "Job":
		w.runJob(spec, &decodeAs[batch.Job](im, o).value.Spec)
	case "CronJob":
		s := &decodeAs[batch.CronJob](im, o).value.Spec
		w.runJob(spec.open("jobTemplate", "spec"), &s.JobTemplate.Spec)
		w.schedule, w.idle = s.Schedule, when(valueOr(s.Suspend, false), suspended)
	case "Pod":
		pod := decodeAs[core.Pod](im, o).value
		w.labels, w.pod, w.template = pod.Labels, &pod.Spec, o.key
		w.job = cmp.Or(pod.Spec.RestartPolicy, core.RestartPolicyAlways) != core.RestartPolicyAlways
	}
	if len(im.diags) == errors {
		im.checkWorkload(w)
	}
	if im.cluster != nil && im.cluster.groups[o] != nil {
		w.standFor(im.cluster.groups[o])
	}
	w.idle = cmp.Or(w.idle, w.ended())
	im.workloads = append(im.workloads, w)
}

const suspended = "it is suspended"

func (w *workload) replicate(spec *key, template *core.PodTemplateSpec, replicas *int32) {
	w.labels, w.pod, w.template = template.Labels, &template.Spec, spec.open("template")
	spec.settle("selector")
	if replicas != nil {
		w.replicas, w.replicasAt = *replicas, spec.settle("replicas")
	}
}

func (w *workload) runJob(spec *key, job *batch.JobSpec) {
	w.replicate(spec, &job.Template, nil)
	w.job, w.idle = true, when(valueOr(job.Suspend, false), suspended)
	if job.Parallelism != nil {
		w.replicas, w.replicasAt = *job.Parallelism, spec.settle("parallelism")
	}
	if job.Completions != nil && *job.Completions <= w.replicas {
		w.replicas = *job.Completions
		spec.settle("completions")
	}
}

// ended says why a workload's pods are over, or do not belong to the application.
func (w *workload) ended() string {
	status := w.peek("status")
	finished := slices.ContainsFunc(status.peek("conditions").children, func(c *key) bool {
		kind := c.peek("type").text()
		return w.kind == "Job" && (kind == "Complete" || kind == "Failed") && c.peek("status").text() == "True"
	})
	switch phase := core.PodPhase(status.peek("phase").text()); {
	case finished || phase == core.PodSucceeded || phase == core.PodFailed:
		return "it has finished"
	case w.peek("metadata", "deletionTimestamp").present():
		return "it is being deleted"
	case strings.HasPrefix(w.peek("metadata", "annotations", "helm.sh/hook").text(), "test"):
		return "only helm test runs it"
	}
	return ""
}

// checkWorkload refuses what Kubernetes refuses too, where going on would give a wrong answer.
func (im *importer) checkWorkload(w *workload) {
	const patch = "if this is a Kustomize patch, build it first: kubectl kustomize FOLDER | consolas solve -"
	if w.replicas < 0 {
		im.fail(w.replicasAt, "", "the number of pods cannot be negative")
	}
	if len(w.pod.Containers) == 0 {
		im.fail(w.spec().peek("containers").place(), "check the spelling and the indentation; "+patch, "%s %q has no containers", w.kind, w.id.name)
	}
	for _, c := range w.containers() {
		if c.Image == "" {
			im.fail(c.key.place(), patch, "container %q has no image", c.Name)
		} else if strings.Contains(c.Image, "{{") {
			im.refuseTemplate(c.key.peek("image").place())
		}
	}
}

// controller is the owner that makes the object's pods, if any. It may be absent from the files.
func (o *object) controller() (owner id, found bool) {
	for _, ref := range o.peek("metadata", "ownerReferences").children {
		if ref.peek("controller").text() != "true" {
			continue
		}
		return o.sibling(kindIn(ref.peek("apiVersion").text(), ref.peek("kind").text()), ref.peek("name").text()), true
	}
	return id{}, false
}

// owners lists a workload's controller, and then the one above that which its name gives away: a
// Deployment names its ReplicaSets with a hash, and a CronJob its Jobs with a time.
func (w *workload) owners() []id {
	owner, found := w.controller()
	if !found {
		return nil
	}
	if i := strings.LastIndexByte(owner.name, '-'); i > 0 {
		stem, ending := owner.name[:i], owner.name[i+1:]
		if owner.kind == "ReplicaSet" && ending == w.labels[apps.DefaultDeploymentUniqueLabelKey] {
			return []id{owner, w.sibling("Deployment", stem)}
		} else if _, err := strconv.Atoi(ending); err == nil && owner.kind == "Job" && len(ending) >= 8 {
			return []id{owner, w.sibling("CronJob", stem)}
		}
	}
	return []id{owner}
}

// chooseWorkloads leaves each running pod in exactly one workload.
func (im *importer) chooseWorkloads() {
	included, groups := map[id]bool{}, map[id]*workload{}
	for _, w := range im.workloads {
		included[w.id] = true
	}
	im.workloads = slices.DeleteFunc(im.workloads, func(w *workload) bool {
		owners := w.owners()
		if w.group == nil && slices.ContainsFunc(owners, func(owner id) bool { return included[owner] && owner.kind != w.kind }) {
			w.settle()
			return true
		}
		if w.nodes = im.requiredNodes(w); im.cluster != nil {
			w.nodes = im.fitCluster(w, w.nodes)
		}
		if w.daemon && len(w.nodes) == 0 {
			w.idle = "it runs on no Linux machine"
		}
		if w.idle != "" {
			w.settle()
			im.doc.Drop(w.at(), w.kind+" "+w.id.name, w.idle)
			return true
		}
		w.used = true
		if len(owners) > 0 && im.byID[owners[0]] != nil {
			im.byID[owners[0]].hasPods = true
		}
		return len(owners) > 0 && w.kind == "Pod" && w.group == nil && im.joinSiblings(w, owners, groups)
	})
}

// joinSiblings makes one workload of the pods of an absent controller. It reports whether the pod
// has joined an earlier one.
func (im *importer) joinSiblings(w *workload, owners []id, groups map[id]*workload) bool {
	// A StatefulSet's pods stay apart: each has claims of its own.
	if !slices.Contains([]string{"ReplicaSet", "ReplicationController", "DaemonSet", "Job"}, owners[0].kind) {
		return false
	}
	if first := groups[owners[0]]; first != nil {
		first.replicas++
		w.settle()
		return true
	}
	groups[owners[0]] = w
	w.stands, w.daemon = owners[len(owners)-1], owners[0].kind == "DaemonSet"
	return false
}

// nameWorkloads adds the components. A name that is not unique gains its namespace, its kind or both.
func (im *importer) nameWorkloads() {
	count := map[id]int{}
	for _, w := range im.workloads {
		count[id{name: w.stands.name}]++
		count[id{namespace: w.namespace, name: w.stands.name}]++
	}
	for _, w := range im.workloads {
		if count[id{name: w.stands.name}] == 1 {
			im.names[w.stands.name] = true
		}
	}
	for _, w := range im.workloads {
		name := w.stands.name
		if all, here := count[id{name: name}], count[id{namespace: w.namespace, name: name}]; all > 1 {
			name = im.names.take(when(here < all, w.namespace+"-") + name + when(here > 1, "-"+strings.ToLower(w.stands.kind)))
		}
		w.c = im.doc.Component(name, w.at())
		w.c.Running, w.c.Namespace = []string{w.stands.name}, w.peek("metadata", "namespace").text()
	}
}

func (im *importer) addAutoscalers() {
	targets := map[id]*workload{}
	for _, w := range im.workloads {
		targets[w.stands] = w
	}
	for _, a := range im.autoscalers {
		s, spec := &a.value.Spec, a.open("spec")
		w, least := targets[a.sibling(s.ScaleTargetRef.Kind, s.ScaleTargetRef.Name)], valueOr(s.MinReplicas, 1)
		if least < 0 || s.MaxReplicas < max(1, least) {
			im.fail(spec.peek("maxReplicas").place(), "", "maxReplicas must be at least 1, and no less than minReplicas")
		}
		if w == nil || w.daemon || w.job || w.most > 0 || w.replicas == 0 {
			continue
		}
		percent := 0
		if len(s.Metrics) == 0 {
			percent = 80 // the API's default
		}
		for i, metric := range s.Metrics {
			if r := metric.Resource; r != nil && r.Name == core.ResourceCPU && r.Target.AverageUtilization != nil {
				percent = int(*r.Target.AverageUtilization)
				spec.open("metrics").item(i).settle()
			}
		}
		a.used, w.most = true, s.MaxReplicas
		spec.settle("scaleTargetRef")
		if at := spec.settle("minReplicas"); w.replicas < least {
			w.replicas, w.replicasAt = least, at
		}
		at := spec.settle("maxReplicas")
		if w.replicas > w.most {
			w.replicas, w.replicasAt = w.most, at
		}
		w.c.Field(at, "scale = %d..%d%s", least, w.most, options(when(percent > 0, "cpu_percent = "+strconv.Itoa(percent))))
	}
}

// addReplicas says how many pods run, and for how long. A DaemonSet's number follows from its nodes.
func (im *importer) addReplicas(w *workload) {
	if !w.daemon && (w.replicas != 1 || w.most > 0) {
		w.c.Field(w.replicasAt, "replicas = %d", w.replicas)
	}
	at := w.spec().settle("restartPolicy")
	if !w.job {
		return
	}
	w.c.Field(w.at(), "job = true")
	if w.pod.RestartPolicy == core.RestartPolicyNever {
		w.c.Field(at, `restart = "never"`)
	}
	if w.schedule != "" {
		w.c.Field(w.settle("spec", "schedule"), "schedule = %s", foreign.Text(w.schedule))
	}
	im.doc.Approximate(w.at(), w.stands.kind+" "+w.stands.name, "room is kept for it as if it always ran")
}
