package docker

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"consolas/deploy/platform/keep"
	"consolas/deploy/proxy"
	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

const (
	jobRetries = 3
	// dataStopSeconds lets a database write out what it holds. Other containers get Docker's ten.
	dataStopSeconds = 30
)

// design is all that a copy is made of. Working it out changes nothing.
type design struct {
	*Engines
	g      *engine
	traits *traits
	copy   work.Copy
	unit   *work.Unit

	drafts  []*draft
	uploads []upload
	sources map[sourceKey]*source
	rooms   []room
}

// draft is a container that is yet to be made.
type draft struct {
	part
	options client.ContainerCreateOptions
	from    *work.Container // nil for a holder or anchor
}

// draw fills in the drafts and uploads, given the sources.
func (d *design) draw() error {
	if needsHolder(d.unit) {
		d.drawHolder()
	}
	for i := range d.unit.Containers {
		if err := d.drawContainer(&d.unit.Containers[i], i == len(d.unit.Containers)-1); err != nil {
			return err
		}
	}
	if len(d.rooms) > 0 {
		d.drawAnchor()
	}
	record := keep.JSON(d.copy)
	for i, x := range d.drafts {
		x.Order, x.Of, x.Schedule = i, len(d.drafts), d.unit.Schedule
		labels := map[string]string{}
		maps.Copy(labels, d.unit.Labels)
		maps.Copy(labels, d.Labels(copyKind))
		labels[copyLabel], labels[recordLabel], labels[partLabel] = d.copy.ID, record, keep.JSON(x.part)
		x.options.Config.Labels = labels
	}
	return nil
}

func (d *design) newDraft(r role, name, suffix, image string) *draft {
	x := &draft{part: part{Name: name, Role: r}, options: client.ContainerCreateOptions{
		Name: d.ContainerName(d.copy.ID) + suffix, Config: &container.Config{Image: image},
		HostConfig: &container.HostConfig{NetworkMode: network.NetworkNone},
	}}
	if d.traits.rotate {
		x.options.HostConfig.LogConfig = container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "10m", "max-file": "5"}}
	}
	return x
}

func (d *design) drawContainer(c *work.Container, last bool) error {
	r, suffix := sidecarRole, "."+c.Name
	if last {
		r, suffix = mainRole, ""
	} else if c.Init {
		r = initRole
	}
	x := d.newDraft(r, c.Name, suffix, imageOf(c))
	x.from, x.Check = c, checkOf(d.unit, c, r)
	config, hosted := x.options.Config, x.options.HostConfig
	config.WorkingDir, config.User = c.Workdir, c.User
	hosted.Privileged, hosted.ReadonlyRootfs, hosted.CapAdd, hosted.CapDrop = c.Privileged, c.ReadOnly, c.AddCaps, c.DropCaps
	hosted.Resources, hosted.RestartPolicy = resources(c, d.traits.cpus), restartPolicy(d.unit, r)
	x.MayEnd = !hosted.RestartPolicy.IsUnlessStopped()
	if len(d.unit.Volumes) > 0 {
		config.StopTimeout = new(dataStopSeconds)
	}
	if err := d.drawProgram(x); err != nil {
		return err
	}
	switch {
	case d.unit.HostNetwork:
		x.Host, hosted.NetworkMode = true, network.NetworkHost
	case needsHolder(d.unit):
		hosted.NetworkMode = container.NetworkMode("container:" + d.drafts[0].options.Name)
	default:
		d.attach(x)
	}
	d.drafts = append(d.drafts, x)
	return d.drawMounts(x)
}

// drawProgram gives a container its variables and commands, which is where secrets come in.
func (d *design) drawProgram(x *draft) error {
	c, config := x.from, x.options.Config
	env := map[string]string{}
	maps.Copy(env, c.Env)
	x.Secrets = slices.Sorted(maps.Keys(c.Secrets))
	for _, name := range x.Secrets {
		value, err := d.setup.Secret(c.Secrets[name], true)
		if err != nil {
			return fmt.Errorf("secret %s: %w", name, err)
		}
		// The runtime would refuse it, and quote it in doing so.
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("secret %s has a zero byte, which no variable can hold: mount it as a file", name)
		}
		env[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		config.Env = append(config.Env, name+"="+env[name])
	}
	plain, secret := func(text string) string { return text }, func(name string) string { return env[name] }
	spell := func(words []string) (spelt []string) {
		for _, word := range words {
			spelt = append(spelt, view.Word(word, c.Secrets, plain, secret))
		}
		return spelt
	}
	config.Entrypoint, config.Cmd = spell(c.Command), spell(c.Args)
	switch h := c.Health; {
	case h == nil:
	case h.Off || h.Port != 0:
		config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	default:
		config.Healthcheck = &container.HealthConfig{Interval: h.Interval, Timeout: h.Timeout, StartPeriod: h.Grace, Retries: h.Retries}
		if len(h.Command) > 0 {
			config.Healthcheck.Test = append([]string{"CMD"}, spell(h.Command)...)
		}
	}
	return nil
}

func resources(c *work.Container, cpus int) container.Resources {
	r := container.Resources{
		Memory: c.Limits["memory"], MemorySwap: c.Limits["memory"],
		NanoCPUs: min(c.Limits["cpu"], int64(cpus)*1000) * 1e6, // Docker refuses more than there is
	}
	if r.NanoCPUs > 0 {
		r.NanoCPUs = max(r.NanoCPUs, 1e7) // and less than a hundredth
	}
	if millicores := c.Reserved["cpu"]; millicores > 0 {
		r.CPUShares = min(max(millicores*1024/1000, 2), 1<<18)
	}
	if n := max(c.Reserved["gpu"], c.Limits["gpu"]); n > 0 {
		r.DeviceRequests = []container.DeviceRequest{{Count: int(n), Capabilities: [][]string{{"gpu"}}}}
	}
	return r
}

func restartPolicy(u *work.Unit, r role) container.RestartPolicy {
	switch {
	case r == initRole || u.Restart == model.Never && r != holderRole:
		return container.RestartPolicy{Name: container.RestartPolicyDisabled}
	case u.Job:
		return container.RestartPolicy{Name: container.RestartPolicyOnFailure, MaximumRetryCount: jobRetries}
	case u.Restart == model.OnFailure && r == mainRole:
		return container.RestartPolicy{Name: container.RestartPolicyOnFailure}
	}
	return container.RestartPolicy{Name: container.RestartPolicyUnlessStopped}
}

// attach puts a container on the deployment's network. Unless it is an init container, it stands for the copy there.
func (d *design) attach(x *draft) {
	config, hosted := x.options.Config, x.options.HostConfig
	x.Attached, hosted.NetworkMode, config.Hostname = true, container.NetworkMode(d.Network()), d.copy.ID
	if len(d.unit.Volumes) > 0 {
		config.Hostname = d.unit.Label // programs such as RabbitMQ name their data after it
	}
	x.options.NetworkingConfig = &network.NetworkingConfig{
		EndpointsConfig: map[string]*network.EndpointSettings{d.Network(): {Aliases: aliases(&d.copy, x.Role)}},
	}
	if x.Role == initRole {
		return
	}
	config.ExposedPorts, hosted.PortBindings = network.PortSet{}, network.PortMap{}
	publish := func(target int, protocol, number string, public bool) {
		port, _ := network.PortFrom(uint16(target), network.IPProtocol(protocol))
		binding := network.PortBinding{HostPort: number}
		if !public {
			binding.HostIP = loopback()
		}
		config.ExposedPorts[port], hosted.PortBindings[port] = struct{}{}, append(hosted.PortBindings[port], binding)
	}
	published := map[int]bool{}
	for _, p := range d.unit.Ports {
		if p.Published != 0 {
			publish(p.Target, cmp.Or(p.Protocol, "tcp"), strconv.Itoa(p.Published), p.Public)
			published[p.Target] = published[p.Target] || isTCP(p)
		}
	}
	if !d.traits.apart {
		return
	}
	for i := range d.unit.Containers {
		r := sidecarRole
		if i == len(d.unit.Containers)-1 {
			r = mainRole
		}
		for _, port := range checkOf(d.unit, &d.unit.Containers[i], r).Ports {
			if !published[port] {
				publish(port, "tcp", "", false)
				published[port] = true
			}
		}
	}
}

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

func isTCP(p work.Port) bool { return p.Protocol == "tcp" || p.Protocol == "" }

func needsHolder(u *work.Unit) bool {
	// A scratch folder in memory lasts only while a running container mounts it.
	users := map[string]int{}
	for i, c := range u.Containers {
		if !c.Init && i < len(u.Containers)-1 && !u.HostNetwork {
			return true
		}
		for _, m := range c.Mounts {
			if m.Kind != work.ScratchMount || !inMemory(u, m.Source) {
				continue
			}
			if users[m.Source]++; users[m.Source] > 1 || m.Subpath != "" {
				return true
			}
		}
	}
	return len(proxy.Relays(u)) > 0
}

func (d *design) drawHolder() {
	const configPath = "/consolas.cfg"
	x := d.newDraft(holderRole, "net", "_net", d.setup.Deploy.ProxyImage)
	config, hosted := x.options.Config, x.options.HostConfig
	config.Entrypoint, config.StopSignal = []string{"haproxy", "-db", "-f", configPath}, "SIGKILL"
	config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	hosted.CapDrop, hosted.RestartPolicy = []string{"ALL"}, restartPolicy(d.unit, holderRole)
	hosted.Mounts = []mount.Mount{d.uploaded(keep.Upload{Name: "holder", Content: proxy.RelayConfig(d.unit)}, nil, configPath)}
	for _, s := range d.sortedSources() {
		if s.memory {
			hosted.Mounts = append(hosted.Mounts, s.whole())
		}
	}
	if !d.unit.HostNetwork {
		d.attach(x)
	}
	d.drafts = append(d.drafts, x)
}

func (d *design) drawAnchor() {
	x := d.newDraft(anchorRole, "volumes", "_volumes", imageOf(&d.unit.Containers[len(d.unit.Containers)-1]))
	x.options.Config.Entrypoint = []string{"/never-runs"}
	for _, s := range d.sortedSources() {
		x.options.HostConfig.Mounts = append(x.options.HostConfig.Mounts, s.whole())
	}
	d.drafts = slices.Insert(d.drafts, 0, x)
}
