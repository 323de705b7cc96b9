package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"consolas/deploy/host"
	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/pod"
	"consolas/deploy/proxy"
	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

const (
	jobRetries = 3
	// relayName is that of the container which leads dialled ports to those that are listened on.
	relayName = "consolas-relay"

	stopSeconds     = 10
	dataStopSeconds = 30 // lets a database write out what it holds

	checkInterval = 5 * time.Second
	// checkPatience is how long a check may fail after the start, if its interval is not stated.
	checkPatience = 20 * time.Second
	checkRetries  = 3
)

type owner struct{ uid, gid int }

// design is all that a copy is made of. Working it out changes nothing.
type design struct {
	*Platform
	on   platform.Member
	copy work.Copy
	unit *work.Unit

	users map[string]owner             // by container, of those that state one
	paths map[string]core.HostPathType // of the machine's paths that it mounts

	spec     core.PodSpec
	values   map[string][]byte // of its Secret
	uploads  []*keep.Upload
	readers  []owner // one for each upload
	patience time.Duration
}

func imageOf(c *work.Container) string { return cmp.Or(c.Pinned, c.Image) }

func (d *design) draw() error {
	d.values = map[string][]byte{}
	d.spec = core.PodSpec{TerminationGracePeriodSeconds: new(int64(stopSeconds)), SecurityContext: &core.PodSecurityContext{}}
	if d.spec.Hostname = d.copy.ID; len(d.unit.Volumes) > 0 {
		// Programs such as RabbitMQ name their data after the host.
		d.spec.Hostname, d.spec.TerminationGracePeriodSeconds = d.unit.Label, new(int64(dataStopSeconds))
	}
	if d.unit.HostNetwork {
		d.spec.Hostname, d.spec.HostNetwork, d.spec.DNSPolicy = "", true, core.DNSClusterFirstWithHostNet
	} else {
		// As under Docker, any user may listen at any port.
		d.spec.SecurityContext.Sysctls = []core.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}
	}
	if len(proxy.Relays(d.unit)) > 0 {
		d.drawRelay()
	}
	for i := range d.unit.Containers {
		c, main := &d.unit.Containers[i], i == len(d.unit.Containers)-1
		made, err := d.container(c, main)
		switch {
		case err != nil:
			return err
		case main:
			made.Ports = d.ports()
			d.spec.Containers = append(d.spec.Containers, made)
		case !c.Init:
			made.RestartPolicy = new(core.ContainerRestartPolicyAlways)
			fallthrough
		default:
			d.spec.InitContainers = append(d.spec.InitContainers, made)
		}
	}
	return nil
}

func (d *design) drawRelay() {
	const config = "/consolas.cfg"
	c := core.Container{
		Name: relayName, Image: d.setup.Deploy.ProxyImage, ImagePullPolicy: core.PullIfNotPresent, Command: []string{"haproxy", "-db", "-f", config},
		RestartPolicy: new(core.ContainerRestartPolicyAlways), SecurityContext: pod.Security(&work.Container{DropCaps: []string{"ALL"}}, nil, nil),
		// HAProxy would outstay the program for the sake of idle clients.
		Lifecycle: &core.Lifecycle{PreStop: &core.LifecycleHandler{Exec: &core.ExecAction{Command: []string{"sh", "-c", "kill 1"}}}},
	}
	c.VolumeMounts = []core.VolumeMount{d.mounted(d.uploaded(&keep.Upload{Content: proxy.RelayConfig(d.unit)}, owner{}, ""), work.Mount{Path: config})}
	d.spec.InitContainers = append(d.spec.InitContainers, c)
}

func (d *design) container(c *work.Container, main bool) (core.Container, error) {
	spell := func(words []string) (spelt []string) {
		for _, word := range words {
			spelt = append(spelt, view.Word(word, c.Secrets, pod.Plain, pod.Reference))
		}
		return spelt
	}
	made := core.Container{
		Name: c.Name, Image: imageOf(c), ImagePullPolicy: core.PullIfNotPresent, WorkingDir: c.Workdir,
		Command: spell(c.Command), Args: spell(c.Args), Resources: resources(c), SecurityContext: pod.Security(c, nil, nil),
	}
	if user, stated := d.users[c.Name]; stated {
		made.SecurityContext = pod.Security(c, new(int64(user.uid)), new(int64(user.gid)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		made.Env = append(made.Env, core.EnvVar{Name: name, Value: pod.Plain(c.Env[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		key, err := d.secret(c.Secrets[name], true)
		if err != nil {
			return made, fmt.Errorf("secret %s: %w", name, err)
		}
		from := &core.SecretKeySelector{LocalObjectReference: core.LocalObjectReference{Name: d.copy.ID}, Key: key}
		made.Env = append(made.Env, core.EnvVar{Name: name, ValueFrom: &core.EnvVarSource{SecretKeyRef: from}})
	}
	for _, m := range c.Mounts {
		mounted, err := d.mount(c, m)
		if err != nil {
			return made, fmt.Errorf("the mount at %q: %w", m.Path, err)
		}
		made.VolumeMounts = append(made.VolumeMounts, mounted)
	}
	made.StartupProbe, made.ReadinessProbe = d.probes(c, main)
	return made, nil
}

// resources asks for nothing: the solver has packed the machine, and the scheduler must not judge that again.
func resources(c *work.Container) core.ResourceRequirements {
	r := core.ResourceRequirements{Limits: core.ResourceList{}, Requests: core.ResourceList{}}
	if n := c.Limits["cpu"]; n > 0 {
		r.Limits[core.ResourceCPU] = *quantity.NewMilliQuantity(n, quantity.DecimalSI)
	}
	if n := c.Limits["memory"]; n > 0 {
		r.Limits[core.ResourceMemory] = *quantity.NewQuantity(n, quantity.BinarySI)
	}
	for name := range r.Limits { // or the limit would count as the request
		r.Requests[name] = quantity.Quantity{}
	}
	if n := c.Reserved["gpu"]; n > 0 {
		r.Limits["nvidia.com/gpu"] = *quantity.NewQuantity(n, quantity.DecimalSI)
	}
	return r
}

// secret puts a value in the copy's Secret, and gives its key.
func (d *design) secret(s model.Secret, variable bool) (string, error) {
	value, err := d.setup.Secret(s, variable)
	// The runtime would refuse it, and quote it in doing so.
	if err == nil && variable && strings.ContainsRune(value, 0) {
		return "", errors.New("it has a zero byte, which no variable can hold: mount it as a file")
	}
	key := "value-" + strconv.Itoa(len(d.values))
	d.values[key] = []byte(value)
	return key, err
}

// probes asks every second until the container first works, and then at its own interval. A failure kills nothing.
func (d *design) probes(c *work.Container, main bool) (first, later *core.Probe) {
	h := *cmp.Or(c.Health, &work.Health{})
	if h.Port == 0 && len(h.Command) == 0 && main {
		if i := slices.IndexFunc(d.unit.Ports, func(p work.Port) bool { return cmp.Or(p.Protocol, "tcp") == "tcp" }); i >= 0 {
			h.Port = d.unit.Ports[i].Target
		}
	}
	if h.Off || c.Init || d.unit.Job || h.Port == 0 && len(h.Command) == 0 {
		return nil, nil
	}
	h.Retries = cmp.Or(h.Retries, checkRetries)
	d.patience += h.Grace + time.Duration(h.Retries)*cmp.Or(h.Interval, checkPatience)
	if h.Interval, h.Timeout = cmp.Or(h.Interval, checkInterval), cmp.Or(h.Timeout, checkInterval); h.Port == 0 && c.Health.Timeout == 0 {
		h.Timeout = 30 * time.Second
	}
	later = pod.Probe(&h, checkCommand(c, h.Command))
	first = later.DeepCopy()
	first.PeriodSeconds, first.FailureThreshold = 1, math.MaxInt32
	return first, later
}

// checkCommand has a shell put in the secrets that a check refers to, since Kubernetes does not.
func checkCommand(c *work.Container, words []string) []string {
	var plain, quoted []string
	refers := false
	for _, word := range words {
		plain = append(plain, pod.Plain(word))
		quoted = append(quoted, view.Word(word, c.Secrets, host.Quote, func(name string) string {
			refers = true
			return `"$` + name + `"`
		}))
	}
	if refers {
		return []string{"sh", "-c", pod.Plain("exec " + strings.Join(quoted, " "))}
	}
	return plain
}

func (d *design) ports() (all []core.ContainerPort) {
	for _, p := range d.unit.Ports {
		if p.Published == 0 || d.unit.HostNetwork {
			continue
		}
		one := core.ContainerPort{ContainerPort: int32(p.Target), HostPort: int32(p.Published), Protocol: pod.Protocol(p.Protocol)}
		if !p.Public {
			one.HostIP = "127.0.0.1"
		}
		all = append(all, one)
	}
	return all
}

func hostPath(at string, kind core.HostPathType) core.VolumeSource {
	return core.VolumeSource{HostPath: &core.HostPathVolumeSource{Path: at, Type: &kind}}
}

func within(subpath string) string { return strings.TrimPrefix(path.Clean("/"+subpath), "/") }

func (d *design) mount(c *work.Container, m work.Mount) (core.VolumeMount, error) {
	var source core.VolumeSource
	reader := d.users[c.Name]
	switch m.Subpath = within(m.Subpath); m.Kind {
	case work.VolumeMount:
		// While the folder is missing the pod waits, and so never starts on an empty one.
		source = hostPath(d.dataOf(d.on, work.Volume{Name: m.Source}), core.HostPathDirectory)
	case work.HostMount:
		at := path.Join(m.Source, m.Subpath)
		source, m.Subpath = hostPath(at, d.paths[at]), ""
	case work.PlatformMount:
		source.PersistentVolumeClaim = &core.PersistentVolumeClaimVolumeSource{ClaimName: m.Source}
	case work.ScratchMount:
		return d.scratch(m), nil
	case work.FileMount:
		source = d.uploaded(&keep.Upload{File: d.setup.Path(m.Source), Digest: m.Digest, Mode: m.Mode}, reader, m.Subpath)
		m.Subpath, m.Writable = "", false
	case work.TextMount:
		source, m.Writable = d.uploaded(&keep.Upload{Content: m.Source, Mode: m.Mode}, reader, ""), false
	case work.SecretMount:
		key, err := d.secret(m.Secret, false)
		if err != nil {
			return core.VolumeMount{}, err
		}
		mode := int32(cmp.Or(m.Mode, 0o444))
		source.Secret = &core.SecretVolumeSource{SecretName: d.copy.ID, Items: []core.KeyToPath{{Key: key, Path: key, Mode: &mode}}}
		// Only root can own the file, so another user reads it by their group.
		if m.Subpath, m.Writable = key, false; mode&0o004 == 0 && reader.uid != 0 {
			d.spec.SecurityContext.FSGroup = new(int64(reader.gid))
		}
	default:
		return core.VolumeMount{}, fmt.Errorf("its kind %q is unknown", m.Kind)
	}
	return d.mounted(source, m), nil
}

func (d *design) mounted(source core.VolumeSource, m work.Mount) core.VolumeMount {
	name := "mount-" + strconv.Itoa(len(d.spec.Volumes))
	d.spec.Volumes = append(d.spec.Volumes, core.Volume{Name: name, VolumeSource: source})
	return core.VolumeMount{Name: name, MountPath: m.Path, SubPath: m.Subpath, ReadOnly: !m.Writable}
}

func (d *design) scratch(m work.Mount) core.VolumeMount {
	name := view.Digested("scratch", view.LongestLabel, m.Source)
	i := slices.IndexFunc(d.spec.Volumes, func(v core.Volume) bool { return v.Name == name })
	if i < 0 {
		i, d.spec.Volumes = len(d.spec.Volumes), append(d.spec.Volumes, core.Volume{Name: name, VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}})
	}
	if folder := d.spec.Volumes[i].EmptyDir; m.Memory {
		if folder.Medium = core.StorageMediumMemory; m.Size > 0 {
			folder.SizeLimit = quantity.NewQuantity(m.Size, quantity.BinarySI)
		}
	}
	return core.VolumeMount{Name: name, MountPath: m.Path, SubPath: m.Subpath, ReadOnly: !m.Writable}
}

func (d *design) uploaded(u *keep.Upload, reader owner, subpath string) core.VolumeSource {
	u.Name = strconv.Itoa(len(d.uploads))
	d.uploads, d.readers = append(d.uploads, u), append(d.readers, reader)
	return hostPath(d.folder(d.on, "copies", d.copy.ID, "files", u.Name, subpath), core.HostPathUnset)
}

// workload is what keeps the pod, and the collection that it belongs in.
func (d *design) workload() (string, meta.Object) {
	head := d.named(d.copy.ID, d.copy.Machine, copyKind, d.copy.ID)
	head.Labels[instanceLabel], head.Labels[componentLabel] = d.unit.Label, view.Lasting(d.unit.Component, view.LongestLabel)
	head.Annotations[recordKey], head.Annotations[patienceKey] = keep.JSON(d.copy), d.patience.String()
	alone := copyLabel
	if len(d.unit.Volumes) > 0 && !d.unit.Job {
		alone = instanceLabel
	}
	t := template(head, d.spec, alone)
	t.Annotations = map[string]string{}
	for key, value := range d.unit.Labels {
		if keyFits, valueFits := pod.Label(key, value); keyFits && valueFits {
			t.Labels[key] = value
		} else if keyFits {
			t.Annotations[key] = value
		}
	}
	for _, name := range d.bears(d.copy) {
		t.Labels[pod.NamePrefix+name] = "true"
	}
	if !d.unit.Job && cmp.Or(d.unit.Restart, model.Always) == model.Always {
		return replicaSets, replicaSet(head, t)
	}
	// Each try of a job has a pod of its own, which keeps its output.
	job := batch.JobSpec{Template: t, BackoffLimit: new(int32(jobRetries)), PodReplacementPolicy: new(batch.Failed)}
	switch job.Template.Spec.RestartPolicy = core.RestartPolicyNever; {
	case d.unit.Restart == model.Never:
		job.BackoffLimit = new(int32(0))
	case !d.unit.Job:
		job.Template.Spec.RestartPolicy, job.BackoffLimit = core.RestartPolicyOnFailure, new(int32(math.MaxInt32))
	}
	if d.unit.Schedule == "" {
		return jobs, &batch.Job{ObjectMeta: head, Spec: job}
	}
	return cronJobs, &batch.CronJob{ObjectMeta: head, Spec: batch.CronJobSpec{
		Schedule: d.unit.Schedule, ConcurrencyPolicy: batch.ForbidConcurrent, JobTemplate: batch.JobTemplateSpec{Spec: job},
	}}
}
