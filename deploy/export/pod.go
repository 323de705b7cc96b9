package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"consolas/deploy/pod"
	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

func (k *manifests) pod(x *instance) core.PodSpec {
	// Service links would set variables such as REDIS_PORT, which many images read as their own.
	spec := core.PodSpec{NodeSelector: map[string]string{k.machineKey(): x.On.Label}, EnableServiceLinks: new(false)}
	if x.HostNetwork {
		spec.HostNetwork, spec.DNSPolicy = true, core.DNSClusterFirstWithHostNet
	} else {
		spec.Hostname = x.Label
	}
	for _, c := range x.Programs {
		made := k.container(x, c)
		for _, m := range k.mounts[c] {
			volume, mounted := k.volume(x, m)
			made.VolumeMounts = append(made.VolumeMounts, mounted)
			if !slices.ContainsFunc(spec.Volumes, func(has core.Volume) bool { return has.Name == volume.Name }) {
				spec.Volumes = append(spec.Volumes, volume)
			}
		}
		if c.IsSidecar() {
			made.RestartPolicy = new(core.ContainerRestartPolicyAlways)
		}
		if c.IsMain() {
			made.Ports = containerPorts(x)
			spec.Containers = append(spec.Containers, made)
		} else {
			spec.InitContainers = append(spec.InitContainers, made)
		}
	}
	return spec
}

func (k *manifests) container(x *instance, c *container) core.Container {
	made := core.Container{
		Name: c.Label, Image: c.Image, WorkingDir: c.Workdir,
		Command: words(c, c.Command, pod.Plain, pod.Reference), Args: words(c, c.Args, pod.Plain, pod.Reference),
		Resources:       core.ResourceRequirements{Requests: resourceList(c.Reserved), Limits: resourceList(c.Most)},
		SecurityContext: k.security(x, c), ReadinessProbe: k.probe(x, c),
	}
	delete(made.Resources.Requests, core.ResourceEphemeralStorage) // a need of disk is mostly for volumes
	for name := range made.Resources.Limits {
		if _, stated := made.Resources.Requests[name]; !stated { // or the limit would count as the request
			made.Resources.Requests[name] = quantity.Quantity{}
		}
	}
	if gpus := c.Reserved[model.GPU]; gpus > 0 {
		name := view.Label(cmp.Or(x.On.Offered.Labels["gpu_vendor"], "nvidia"), view.LongestInstance) + ".com/gpu"
		made.Resources.Limits[core.ResourceName(name)] = *quantity.NewQuantity(gpus, quantity.DecimalSI)
	}
	for _, name := range sortedKeys(c.Env) {
		made.Env = append(made.Env, core.EnvVar{Name: name, Value: pod.Plain(c.Env[name])})
	}
	for _, name := range sortedKeys(c.Secrets) {
		secret, key := k.secret(x, c.Secrets[name], "variable")
		from := &core.SecretKeySelector{LocalObjectReference: core.LocalObjectReference{Name: secret}, Key: item(key)}
		made.Env = append(made.Env, core.EnvVar{Name: name, ValueFrom: &core.EnvVarSource{SecretKeyRef: from}})
	}
	for _, set := range c.SecretSets {
		from := &core.SecretEnvSource{LocalObjectReference: core.LocalObjectReference{Name: k.existing(x, "Secret", set)}}
		made.EnvFrom = append(made.EnvFrom, core.EnvFromSource{SecretRef: from})
	}
	return made
}

func resourceList(s sizes) core.ResourceList {
	list := core.ResourceList{}
	if s[model.CPU] > 0 {
		list[core.ResourceCPU] = *quantity.NewMilliQuantity(s[model.CPU], quantity.DecimalSI)
	}
	for r, name := range map[int]core.ResourceName{model.Memory: core.ResourceMemory, model.Disk: core.ResourceEphemeralStorage} {
		if s[r] > 0 {
			list[name] = *quantity.NewQuantity(s[r], quantity.BinarySI)
		}
	}
	return list
}

func containerPorts(x *instance) (all []core.ContainerPort) {
	for _, p := range x.Listens {
		for _, protocol := range p.Protocols {
			one := core.ContainerPort{ContainerPort: int32(p.Target), Protocol: pod.Protocol(protocol)}
			if p.Varies {
				one.Name = portName(p, protocol)
			}
			if p.Published != 0 && !x.HostNetwork {
				if one.HostPort = int32(p.Published); !p.Public {
					one.HostIP = loopback
				}
			}
			listed := func(has core.ContainerPort) bool {
				return has.ContainerPort == one.ContainerPort && has.Protocol == one.Protocol
			}
			if one.HostPort != 0 || !slices.ContainsFunc(all, listed) {
				all = append(all, one)
			}
		}
	}
	return all
}

func (k *manifests) security(x *instance, c *container) *core.SecurityContext {
	id := func(name string) *int64 {
		number, err := strconv.ParseInt(name, 10, 32)
		if name == "" {
			return nil
		} else if err != nil && name != "root" {
			k.Refuse(x, "Kubernetes takes a user only by number, not as %q", c.User)
		}
		return &number
	}
	user, group, _ := strings.Cut(c.User, ":")
	rights := &work.Container{Privileged: c.Privileged, ReadOnly: c.ReadOnly, AddCaps: c.AddCaps, DropCaps: c.DropCaps}
	return pod.Security(rights, id(user), id(group))
}

// probe is a readiness probe: a failure holds traffic back but kills nothing, so it needs no grace.
func (k *manifests) probe(x *instance, c *container) *core.Probe {
	h := c.Check()
	if h == nil {
		return nil
	} else if c.Init {
		k.Warn(x, "Kubernetes does not check the health of the init container %q", c.Name)
		return nil
	}
	check := &work.Health{Path: h.Path, TLS: h.TLS, Interval: h.Interval, Timeout: h.Timeout, Retries: h.Retries}
	if h.Port != "" {
		check.Port = x.Port(h.Port).Target
		return pod.Probe(check, nil)
	}
	return pod.Probe(check, words(c, h.Command, pod.Plain, func(name string) string {
		k.Warn(x, "Kubernetes puts no secret into the words of a health check; have a shell read %q there", name)
		return pod.Reference(name)
	}))
}

// existing gives the name of an object that the cluster has to have, and says so.
func (k *manifests) existing(x *instance, kind, name string) string {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		valid := view.Lasting(name, view.LongestLabel)
		k.Warn(x, "no %s can be called %q, so it uses %q", kind, name, valid)
		name = valid
	}
	k.guide.add("The namespace must have these already:", kind+" "+name)
	return name
}

// secret gives the Secret that holds a value, and says how to make it.
func (k *manifests) secret(x *instance, s model.Secret, use string) (name, key string) {
	if s.Platform != "" {
		return k.existing(x, "Secret", s.Platform), s.Key
	}
	name = k.secretName(s, use)
	create := "kubectl create secret generic " + name + " --from-file=value="
	if s.File != "" && use == "file" {
		k.guide.add(secretsHeading, create+shellWord(k.relative(s.File)))
	} else {
		k.guide.add(secretsHeading, k.piped(s, create+"/dev/stdin"))
	}
	return name, "value"
}

func (k *manifests) volume(x *instance, m mount) (core.Volume, core.VolumeMount) {
	var source core.VolumeSource
	var mode *int32
	name, within := m.name, m.Subpath
	if m.Mode != 0 {
		mode, name = new(int32(m.Mode)), view.Digested(name, view.LongestLabel, name, strconv.Itoa(int(m.Mode)))
	}
	configMap := func(name string) *core.ConfigMapVolumeSource {
		return &core.ConfigMapVolumeSource{LocalObjectReference: core.LocalObjectReference{Name: name}, DefaultMode: mode}
	}
	switch m.Kind {
	case model.VolumeMount:
		source.PersistentVolumeClaim = &core.PersistentVolumeClaimVolumeSource{ClaimName: k.claim(x, m)}
	case model.HostMount:
		source.HostPath = &core.HostPathVolumeSource{Path: m.Source}
	case model.ScratchMount:
		if source.EmptyDir = new(core.EmptyDirVolumeSource); m.Memory {
			source.EmptyDir.Medium = core.StorageMediumMemory
		}
		if m.Size > 0 {
			source.EmptyDir.SizeLimit = quantity.NewQuantity(m.Size, quantity.BinarySI)
		}
	case model.TextMount:
		if source.ConfigMap, within = configMap(m.name), "value"; k.first(m.name) {
			k.objects = append(k.objects, &core.ConfigMap{TypeMeta: kind("v1", "ConfigMap"), ObjectMeta: k.named(m.name), Data: map[string]string{within: m.Source}})
		}
	case model.FileMount:
		source.ConfigMap, within = configMap(m.name), "value"
		k.guide.add("Store the mounted files:", "kubectl create configmap "+m.name+" --from-file=value="+shellWord(m.Source))
	case model.PlatformMount:
		source.ConfigMap = configMap(k.existing(x, "ConfigMap", m.Source))
	case model.SecretMount:
		secret, key := k.secret(x, m.Secret, "file")
		source.Secret, within = &core.SecretVolumeSource{SecretName: secret, DefaultMode: mode}, cmp.Or(key, within)
	}
	return core.Volume{Name: name, VolumeSource: source}, core.VolumeMount{Name: name, MountPath: m.Path, SubPath: within, ReadOnly: !m.Writable}
}

// first reports whether nothing has been added under the key, and marks it.
func (k *manifests) first(key string) bool {
	known := k.added[key]
	k.added[key] = true
	return !known
}

// claim keeps a volume on the machine's own disk, which the price covers. The volume is tied to that
// node and outlives its claim, so a pod that is sent elsewhere waits and does not start empty.
func (k *manifests) claim(x *instance, m mount) string {
	if m.Volume.Platform != "" {
		return k.existing(x, "PersistentVolumeClaim", m.Volume.Platform)
	} else if !k.first(m.name) {
		return m.name
	}
	const root = "/var/lib/consolas"
	k.guide.add("Make the volumes' folders, each on its machine:",
		fmt.Sprintf("sudo mkdir -p -m 700 %s && sudo mkdir -p -m 777 %[1]s/%s  # on %s", root, m.name, x.On.Label))
	size := core.ResourceList{core.ResourceStorage: *quantity.NewQuantity(cmp.Or(m.Volume.Size, 1<<30), quantity.BinarySI)}
	access := []core.PersistentVolumeAccessMode{core.ReadWriteOnce}
	onMachine := core.NodeSelectorRequirement{Key: k.machineKey(), Operator: core.NodeSelectorOpIn, Values: []string{x.On.Label}}
	k.objects = append(k.objects,
		&core.PersistentVolume{TypeMeta: kind("v1", "PersistentVolume"), ObjectMeta: k.named(m.name), Spec: core.PersistentVolumeSpec{
			Capacity: size, AccessModes: access, PersistentVolumeReclaimPolicy: core.PersistentVolumeReclaimRetain, StorageClassName: m.name,
			PersistentVolumeSource: core.PersistentVolumeSource{Local: &core.LocalVolumeSource{Path: root + "/" + m.name}},
			NodeAffinity: &core.VolumeNodeAffinity{Required: &core.NodeSelector{
				NodeSelectorTerms: []core.NodeSelectorTerm{{MatchExpressions: []core.NodeSelectorRequirement{onMachine}}},
			}},
		}},
		// A class of its own keeps other claims from binding the volume first.
		&core.PersistentVolumeClaim{TypeMeta: kind("v1", "PersistentVolumeClaim"), ObjectMeta: k.named(m.name), Spec: core.PersistentVolumeClaimSpec{
			AccessModes: access, StorageClassName: &m.name, VolumeName: m.name, Resources: core.VolumeResourceRequirements{Requests: size},
		}})
	return m.name
}
