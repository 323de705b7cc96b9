package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/volume"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"

	"consolas/deploy/platform/keep"
	"consolas/deploy/work"
)

type sourceKey struct {
	kind work.MountKind
	name string
}

// source is a Docker volume that a copy mounts.
type source struct {
	volume.Volume
	scratch, memory bool
}

// whole mounts the volume in an anchor or holder.
func (s *source) whole() mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: s.Name, Target: s.anchored(""), VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

func (s *source) anchored(subpath string) string { return path.Join("/consolas", s.Name, subpath) }

// room is a folder of a volume that must exist, and that a container may have to write to.
type room struct {
	*source
	subpath string
	writer  *draft // or nil
}

func (d *design) sortedSources() []*source {
	return slices.SortedFunc(maps.Values(d.sources), func(a, b *source) int { return cmp.Compare(a.Name, b.Name) })
}

func inMemory(u *work.Unit, scratch string) bool {
	return slices.ContainsFunc(mountsOf(u), func(m work.Mount) bool { return m.Kind == work.ScratchMount && m.Source == scratch && m.Memory })
}

func mountsOf(u *work.Unit) (all []work.Mount) {
	for _, c := range u.Containers {
		all = append(all, c.Mounts...)
	}
	return all
}

// makeSources makes or finds the volumes that the unit mounts.
func (d *design) makeSources(ctx context.Context) error {
	d.sources = map[sourceKey]*source{}
	for _, m := range mountsOf(d.unit) {
		key := sourceKey{m.Kind, m.Source}
		if d.sources[key] != nil {
			continue
		}
		var s source
		var err error
		switch m.Kind {
		case work.VolumeMount:
			i := slices.IndexFunc(d.unit.Volumes, func(v work.Volume) bool { return v.Name == m.Source })
			if i < 0 {
				return fmt.Errorf("it mounts the volume %q, which it does not have", m.Source)
			}
			s.Volume, err = d.makeVolume(ctx, d.g, work.Stored{Volume: d.unit.Volumes[i], Instance: d.unit.Instance}, nil)
		case work.PlatformMount:
			var found client.VolumeInspectResult
			if found, err = d.g.VolumeInspect(ctx, m.Source, client.VolumeInspectOptions{}); errdefs.IsNotFound(err) {
				err = fmt.Errorf("it mounts the platform's volume %q, which is not there: make it with `docker volume create`", m.Source)
			}
			s.Volume = found.Volume
		case work.ScratchMount:
			s.scratch, s.memory = true, inMemory(d.unit, m.Source)
			s.Volume, err = d.makeScratch(ctx, m.Source, s.memory)
		default:
			continue
		}
		if err != nil {
			return err
		}
		d.sources[key] = &s
	}
	return nil
}

func (d *design) makeScratch(ctx context.Context, name string, memory bool) (volume.Volume, error) {
	options := client.VolumeCreateOptions{
		Name: fmt.Sprintf("%s.scratch-%d", d.ContainerName(d.copy.ID), len(d.sources)), Driver: "local", Labels: d.Labels(scratchKind),
	}
	options.Labels[copyLabel], options.Labels[recordLabel] = d.copy.ID, keep.JSON(d.copy)
	if memory {
		var size int64
		for _, m := range mountsOf(d.unit) {
			if m.Kind == work.ScratchMount && m.Source == name {
				size = max(size, m.Size)
			}
		}
		options.DriverOpts = map[string]string{"type": "tmpfs", "device": "tmpfs", "o": "mode=1777"}
		if size > 0 {
			options.DriverOpts["o"] += ",size=" + strconv.FormatInt(size, 10)
		}
	}
	return d.createVolume(ctx, d.g, options)
}

func (d *design) drawMounts(x *draft) error {
	hosted := x.options.HostConfig
	ownHosts := x.Host
	for _, m := range x.from.Mounts {
		ownHosts = ownHosts || path.Clean(m.Path) == "/etc/hosts"
		m.Subpath = strings.TrimPrefix(path.Clean("/"+m.Subpath), "/")
		name := strconv.Itoa(len(d.uploads))
		switch m.Kind {
		case work.VolumeMount, work.PlatformMount, work.ScratchMount:
			d.drawVolume(x, m)
		case work.HostMount:
			// On their own machine the operator may lack the right to make the folder, and the engine has it.
			from := path.Join(m.Source, m.Subpath)
			x.bind(from, m, m.Writable && d.g.isLocal())
		case work.FileMount:
			made := d.uploaded(keep.Upload{Name: name, File: d.setup.Path(m.Source), Digest: m.Digest, Mode: m.Mode}, x, m.Path)
			made.Source = path.Join(made.Source, m.Subpath)
			hosted.Mounts = append(hosted.Mounts, made)
		case work.TextMount:
			hosted.Mounts = append(hosted.Mounts, d.uploaded(keep.Upload{Name: name, Content: m.Source, Mode: m.Mode}, x, m.Path))
		case work.SecretMount:
			value, err := d.setup.Secret(m.Secret, false)
			if err != nil {
				return fmt.Errorf("the secret at %q: %w", m.Path, err)
			}
			hosted.Mounts = append(hosted.Mounts, d.uploaded(keep.Upload{Name: "secret-" + name, Content: value, Mode: m.Mode}, x, m.Path))
		default:
			return fmt.Errorf("the mount at %q is of the unknown kind %q", m.Path, m.Kind)
		}
	}
	if !ownHosts {
		x.bind(d.HostsFile(d.g.ID), work.Mount{Path: "/etc/hosts"}, false)
	}
	return nil
}

// bind mounts a path of the machine. If it is missing, the container fails to start, unless the engine is to make it.
func (x *draft) bind(from string, m work.Mount, create bool) {
	hosted := x.options.HostConfig
	switch {
	case !create || strings.Contains(from+m.Path, ":"):
		hosted.Mounts = append(hosted.Mounts, mount.Mount{Type: mount.TypeBind, Source: from, Target: m.Path, ReadOnly: !m.Writable})
	case m.Writable:
		hosted.Binds = append(hosted.Binds, from+":"+m.Path)
	default:
		hosted.Binds = append(hosted.Binds, from+":"+m.Path+":ro")
	}
}

func (d *design) drawVolume(x *draft, m work.Mount) {
	s := d.sources[sourceKey{m.Kind, m.Source}]
	r := room{source: s, subpath: m.Subpath}
	if m.Kind == work.VolumeMount && m.Writable && x.from.User != "" {
		r.writer = x
	}
	if !s.memory && (s.scratch || r.subpath != "" || r.writer != nil) {
		d.rooms = append(d.rooms, r)
	}
	switch {
	case m.Subpath != "" && s.memory:
		x.bind(path.Join(s.Mountpoint, m.Subpath), m, true) // it is empty each time that the holder starts
	case m.Subpath != "" && versions.LessThan(d.g.ClientVersion(), "1.45"):
		x.bind(path.Join(placeOf(s.Volume), m.Subpath), m, false)
	default:
		x.options.HostConfig.Mounts = append(x.options.HostConfig.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: s.Name, Target: m.Path, ReadOnly: !m.Writable,
			VolumeOptions: &mount.VolumeOptions{Subpath: m.Subpath, NoCopy: s.scratch || m.Subpath != ""},
		})
	}
}

// makeRooms makes the folders that subpaths name, and opens scratch folders to every user.
func (d *design) makeRooms(ctx context.Context) error {
	anchor := d.drafts[0].options.Name
	for _, r := range d.rooms {
		header := tar.Header{Mode: 0o755}
		if r.scratch {
			header.Mode = 0o1777
		}
		if r.subpath != "" {
			found, err := d.g.ContainerStatPath(ctx, anchor, client.ContainerStatPathOptions{Path: r.anchored(r.subpath)})
			switch {
			case err == nil && found.Stat.LinkTarget != "":
				return fmt.Errorf("the subpath %q is a link", r.subpath)
			case err == nil:
				continue
			case !errdefs.IsNotFound(err):
				return err
			}
		} else if !r.scratch {
			continue
		}
		if err := d.putFolder(ctx, r, header); err != nil {
			return err
		}
	}
	return nil
}

// giveRooms gives each volume that is still empty and root's to the user whom the spec has write to it.
func (d *design) giveRooms(ctx context.Context) error {
	for _, r := range d.rooms {
		if r.writer == nil {
			continue
		}
		uid, gid, err := d.userOf(ctx, r.writer)
		if err != nil {
			return err
		} else if uid == 0 {
			continue
		}
		top, empty, err := d.peek(ctx, r)
		if err == nil && empty && top.Uid == 0 {
			err = d.putFolder(ctx, r, tar.Header{Mode: top.Mode, Uid: uid, Gid: gid})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *design) peek(ctx context.Context, r room) (top *tar.Header, empty bool, err error) {
	got, err := d.g.CopyFromContainer(ctx, d.drafts[0].options.Name, client.CopyFromContainerOptions{SourcePath: r.anchored(r.subpath)})
	if err != nil {
		return nil, false, err
	}
	defer got.Content.Close()
	entries := tar.NewReader(got.Content)
	if top, err = entries.Next(); err != nil {
		return nil, false, err
	}
	if _, err = entries.Next(); errors.Is(err, io.EOF) {
		return top, top.Typeflag == tar.TypeDir, nil
	}
	return top, false, err
}

func (d *design) putFolder(ctx context.Context, r room, header tar.Header) error {
	header.Typeflag, header.Name, header.ModTime = tar.TypeDir, path.Join(r.Name, r.subpath)+"/", time.Now()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := errors.Join(w.WriteHeader(&header), w.Close()); err != nil {
		return err
	}
	_, err := d.g.CopyToContainer(ctx, d.drafts[0].options.Name, client.CopyToContainerOptions{DestinationPath: path.Dir(r.anchored("")), Content: &archive})
	return err
}

// userOf finds the numbers that a container, which has been made, runs under.
func (d *design) userOf(ctx context.Context, x *draft) (uid, gid int, err error) {
	state, err := d.g.inspect(ctx, x.options.Name)
	if err != nil {
		return 0, 0, err
	}
	return keep.UserOf(state.Config.User, func(file string) (string, error) {
		got, err := d.g.CopyFromContainer(ctx, x.options.Name, client.CopyFromContainerOptions{SourcePath: file})
		if errdefs.IsNotFound(err) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		defer got.Content.Close()
		entries := tar.NewReader(got.Content)
		if _, err = entries.Next(); err != nil {
			return "", err
		}
		text, err := io.ReadAll(entries)
		return string(text), err
	})
}
