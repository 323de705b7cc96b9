package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/system"
	"consolas/deploy/work"
)

// Start implements platform.Runner.
func (p *Platform) Start(ctx context.Context, c work.Copy, u *work.Unit) (work.Copy, error) {
	err := p.on(ctx, c.Machine, "start "+c.Instance, p.patience(), func(ctx context.Context, m platform.Member) error {
		w, err := p.provide(ctx, m, c, u)
		if err != nil {
			return err
		}
		if err := p.addNames(ctx, w); err != nil {
			return err
		}
		if err := p.run(ctx, w, true); err != nil {
			return err
		}
		w.Spec.Replicas, w.Spec.Suspend = nil, false
		err = p.awaitHealth(ctx, w)
		if c.Phase, c.Detail, c.Address = w.phase(); err != nil {
			return p.explain(ctx, w, err)
		}
		if c.Address == "" || c.Job {
			return nil
		}
		return p.awaitNames(ctx, m, w)
	})
	return c, err
}

// provide finds a copy's workload, or makes it with all that it needs.
func (p *Platform) provide(ctx context.Context, m platform.Member, c work.Copy, u *work.Unit) (*workload, error) {
	w, err := p.find(ctx, c.ID)
	if err == nil {
		err = keep.RefuseUnfilled(ctx, m, p.folder(m), c.Volumes)
	}
	switch {
	case err != nil:
		return nil, err
	case w != nil && !w.has(batch.JobFailed):
		return w, nil
	case u == nil:
		return nil, errors.New("nothing is left of it that could start again")
	case w != nil:
		if err := errors.Join(p.delete(ctx, w.path()), p.kill(ctx, p.selecting(pods, copyLabel+"="+c.ID), 0)); err != nil {
			return nil, err
		}
	}
	d := &design{Platform: p, on: m, copy: c, unit: u}
	for _, step := range []func(context.Context) error{d.findUsers, d.makeBinds, d.putFiles, d.makeVolumes, d.shut, d.putSecrets} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	collection, object := d.workload()
	if err := p.create(ctx, collection, object); err != nil {
		return nil, err
	}
	if w, err = p.find(ctx, c.ID); err == nil && w == nil {
		err = errors.New("it was deleted as soon as it was made")
	}
	return w, err
}

// findUsers looks the users up in their images, since Kubernetes takes them only by number.
func (d *design) findUsers(ctx context.Context) error {
	if err := d.fetch(ctx, d.on, d.imagesOf(d.unit)...); err != nil {
		return err
	}
	d.users = map[string]owner{}
	for _, c := range d.unit.Containers {
		if c.User == "" {
			continue
		}
		uid, gid, err := keep.UserOf(c.User, func(file string) (string, error) {
			const script = `open "$1"; if file=$(inside "$2") && [ -f "$file" ]; then head -c 1000000 "$file"; fi`
			return keep.Sh(ctx, d.on.Host, nil, source("image.sh")+script, imageOf(&c), file)
		})
		if d.users[c.Name] = (owner{uid, gid}); err != nil {
			return err
		}
	}
	return nil
}

// makeBinds makes the machine's folders that the unit writes to, and finds what each path that it mounts is.
func (d *design) makeBinds(ctx context.Context) error {
	const script = `for at; do
	if [ -d "$at" ]; then echo Directory; elif [ -S "$at" ]; then echo Socket; elif [ -c "$at" ]; then echo CharDevice
	elif [ -b "$at" ]; then echo BlockDevice; elif [ -e "$at" ]; then echo File; else fail "it mounts $at, which is not there"; fi
done`
	if err := keep.MakeBinds(ctx, d.on.Host, d.folder(d.on), d.unit); err != nil {
		return err
	}
	var paths []string
	for _, c := range d.unit.Containers {
		for _, m := range c.Mounts {
			if m.Kind == work.HostMount {
				paths = append(paths, path.Join(m.Source, within(m.Subpath)))
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	out, err := keep.Sh(ctx, d.on.Host, nil, script, paths...)
	d.paths = map[string]core.HostPathType{}
	for i, kind := range strings.Fields(out) {
		d.paths[paths[i]] = core.HostPathType(kind)
	}
	return err
}

// putFiles works the pod out, and puts the copy's record and its files on the machine.
func (d *design) putFiles(ctx context.Context) error {
	if err := d.draw(); err != nil {
		return err
	}
	folder := d.folder(d.on, "copies", d.copy.ID)
	if err := keep.Put(ctx, d.on.Host, folder, d.copy, d.uploads, false); err != nil {
		return err
	}
	var pairs []string
	for i, u := range d.uploads {
		if reader := d.readers[i]; u.Private && reader.uid != 0 {
			pairs = append(pairs, reader.String(), path.Join(folder, "files", u.Name))
		}
	}
	return keep.Give(ctx, d.on.Host, pairs)
}

func (o owner) String() string { return fmt.Sprintf("%d:%d", o.uid, o.gid) }

func (d *design) makeVolumes(ctx context.Context) error {
	for _, c := range d.unit.Containers {
		for _, m := range c.Mounts {
			if m.Kind != work.VolumeMount {
				continue
			}
			i := slices.IndexFunc(d.unit.Volumes, func(v work.Volume) bool { return v.Name == m.Source })
			if i < 0 {
				return fmt.Errorf("it mounts the volume %q, which it does not have", m.Source)
			}
			record, writer := keep.JSON(work.Stored{Volume: d.unit.Volumes[i], Instance: d.unit.Instance}), ""
			if user := d.users[c.Name]; m.Writable && user.uid != 0 {
				writer = user.String()
			}
			_, err := keep.Sh(ctx, d.on.Host, nil, source("image.sh")+source("volume.sh"),
				d.folder(d.on, "volumes", m.Source), record, imageOf(&c), m.Path, within(m.Subpath), writer)
			if err != nil {
				return fmt.Errorf("volume %s: %w", m.Source, err)
			}
		}
	}
	return nil
}

// shut closes to the outside the ports that a unit holds on the machine's own network and that are not public.
func (d *design) shut(ctx context.Context) error {
	var ports []system.Port
	for _, p := range d.unit.Ports {
		if d.unit.HostNetwork && !p.Public {
			ports = append(ports, system.Port{Protocol: cmp.Or(p.Protocol, "tcp"), Number: p.Target})
		}
	}
	if len(ports) == 0 {
		return nil
	}
	return system.Shut(ctx, d.on.Host, d.id+"-"+d.copy.ID, ports)
}

func (d *design) putSecrets(ctx context.Context) (err error) {
	head := d.named(d.copy.ID, d.copy.Machine, copyKind, d.copy.ID)
	if d.spec.ImagePullSecrets, err = d.login(ctx, head, d.imagesOf(d.unit)); err != nil || len(d.values) == 0 {
		return err
	}
	return d.putSecret(ctx, &core.Secret{ObjectMeta: head, Data: d.values})
}
