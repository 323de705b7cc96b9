package resolve

import (
	"path"
	"slices"
	"strings"

	"consolas/deploy/scale"
	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

func (r *resolver) unit(x *view.Instance) work.Unit {
	u := work.Unit{
		Instance: x.Name, Component: x.Type, Label: x.Label, Machine: r.ids[x.On],
		Names: append([]string{x.Label}, x.Found...), Needs: work.Amounts{}, Arch: x.Of.Arch, Labels: x.Labels,
		Job: x.Job, Schedule: x.Schedule, Restart: x.Policy(), HostNetwork: x.HostNetwork,
	}
	if x.Dialled != x.Label {
		u.Names = append(u.Names, x.Dialled)
	}
	for _, need := range x.Of.Needs {
		add(u.Needs, r.Spec.Resources[need.Resource].Name, need.Amount(x.Attrs))
	}
	if x.Software != nil {
		return r.software(x, u)
	}
	for _, c := range x.Programs {
		u.Containers = append(u.Containers, r.container(x, c, &u))
	}
	slices.SortFunc(u.Volumes, func(a, b work.Volume) int { return strings.Compare(a.Name, b.Name) })
	u.Volumes = slices.Compact(u.Volumes)
	r.addDependencies(x, &u)
	r.followSoftware(x, &u)
	r.addPorts(x, &u)
	r.checkInstance(x)
	return u
}

func (r *resolver) addDependencies(x *view.Instance, u *work.Unit) {
	for _, targets := range x.Links {
		for _, target := range targets {
			if y := r.ByName[target]; y.On != nil {
				u.Links = append(u.Links, y.Dialled)
			}
		}
	}
	after := sortedKeys(x.After)
	u.Links, u.Uses, u.After, u.Follows = distinct(u.Links), r.shared(x.Uses), r.others(x, after), r.others(x, x.Follows)
	if x.Follows == nil && slices.ContainsFunc(x.Programs, resolvesOnce) {
		u.Follows = distinct(slices.Concat(u.Links, r.others(x, x.Uses), u.After))
	}
}

// resolvesOnce reports whether the image is of a proxy that, as usually set up, looks names up only as it starts.
func resolvesOnce(c *view.Container) bool {
	name, _, _ := strings.Cut(c.Image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return !c.Init && slices.Contains([]string{"nginx", "openresty", "haproxy", "varnish"}, name)
}

// shared gives the names that the components' units are found under.
func (r *resolver) shared(components []string) (names []string) {
	for _, component := range components {
		if r.Placed(component) {
			names = append(names, r.Shared(component))
		}
	}
	return distinct(names)
}

// others is like shared, but leaves out the instance's own component, which would wait for itself.
func (r *resolver) others(x *view.Instance, components []string) []string {
	components = slices.Clone(components)
	for _, t := range r.Lineage(x) {
		if !slices.Contains(components, t.Name) {
			continue
		}
		for _, id := range t.Concrete {
			components = append(components, r.Spec.Components[id].Name)
		}
	}
	return slices.DeleteFunc(r.shared(components), func(name string) bool { return slices.Contains(x.Found, name) })
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *resolver) container(x *view.Instance, c *view.Container, u *work.Unit) work.Container {
	r.CheckContainer(x, c, `give it one, as in image = "nginx:1.27". `+
		"Nothing is built here: for a Compose build, run `docker compose build`, and for servers also `docker compose push`")
	made := work.Container{
		Name: c.Label, Init: c.Init, Image: c.Image, Command: c.Command, Args: c.Args, Workdir: c.Workdir, User: c.User,
		Env: c.Env, Secrets: map[string]model.Secret{}, Reserved: work.Amounts{}, Limits: work.Amounts{},
		Privileged: c.Privileged, ReadOnly: c.ReadOnly, AddCaps: c.AddCaps, DropCaps: c.DropCaps,
	}
	for _, name := range sortedKeys(c.Secrets) {
		made.Secrets[name] = r.secret(x, c.Secrets[name])
	}
	for _, set := range c.SecretSets {
		r.secret(x, model.Secret{Platform: set})
	}
	for i, resource := range r.Spec.Resources {
		if i < len(c.Reserved) {
			add(made.Reserved, resource.Name, c.Reserved[i])
		}
		if i == model.CPU || i == model.Memory {
			add(made.Limits, resource.Name, c.Most[i])
		} else if _, stated := c.Limits[resource.Name]; stated {
			r.Warn(x, "the limit on %q cannot be enforced", resource.Name)
		}
	}
	for _, m := range c.Mounted {
		made.Mounts = append(made.Mounts, r.mount(x, m, u))
	}
	if h := c.Health; h != nil {
		made.Health = &work.Health{
			Off: h.Off, Command: h.Command, Path: h.Path, TLS: h.TLS, Interval: h.Interval, Timeout: h.Timeout, Grace: h.Grace, Retries: h.Retries,
		}
		if h.Port != "" {
			made.Health.Port = x.Port(h.Port).Target
		}
	}
	return made
}

func (r *resolver) secret(x *view.Instance, s model.Secret) model.Secret {
	if s.Platform != "" {
		r.Refuse(x, `it takes the secret %q from the platform, and Docker has none for containers; use env("NAME") or file("path")`, s.Platform)
	} else if s.File != "" {
		s.File = r.stored(s.File)
	}
	return s
}

func (r *resolver) checkInstance(x *view.Instance) {
	if x.Schedule != "" && r.Local {
		r.Refuse(x, "it has a schedule, and nothing keeps one on the local engine; deploy to a server, or take the schedule away")
	}
	if x.Scale != nil && scale.Obstacle(x.Of) != "" {
		r.Warn(x, "it is not scaled with its load, since %s", scale.Obstacle(x.Of))
	}
	if r.CheckReach(x); x.HostNetwork {
		r.Warn(x, "on the machine's own network it neither finds the others by name nor is found")
	}
}
