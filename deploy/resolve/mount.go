package resolve

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"consolas/deploy/view"
	"consolas/deploy/work"
	"consolas/model"
)

const longestVolume = 50

// bind is a path of one machine.
type bind struct {
	on     *view.Machine
	source string
}

// placement is the first use of a volume.
type placement struct {
	by     *view.Instance
	folder string // beside the spec, that the volume stands for on a server
}

func (r *resolver) mount(x *view.Instance, m view.Mount, u *work.Unit) work.Mount {
	made := work.Mount{Path: m.Path, Source: m.Source, Subpath: m.Subpath, Writable: m.Writable, Mode: m.Mode, Memory: m.Memory, Size: m.Size}
	keep := func(v work.Volume, folder string) {
		made.Kind, made.Source, u.Volumes = work.VolumeMount, v.Name, append(u.Volumes, v)
		r.place(x, v, folder)
	}
	switch m.Kind {
	case model.VolumeMount:
		switch v := m.Volume; {
		case v.Platform != "":
			made.Kind, made.Source = work.PlatformMount, v.Platform
		case v.Shared:
			keep(work.Volume{Name: view.Digested(m.Source, longestVolume, "shared", m.Source), Size: v.Size}, "")
		default:
			keep(work.Volume{Name: view.Digested(x.Name+"-"+m.Source, longestVolume, "own", x.Name, m.Source), Size: v.Size}, "")
		}
	case model.HostMount:
		source := m.Source
		if m.Relative {
			source = r.fromBase(source)
		}
		v := work.Volume{Name: view.Digested(source, longestVolume, "bind", source)}
		// A server has no folder of the spec, and the operator's own path would differ from one operator to the next.
		if m.Relative && !r.Local {
			keep(v, source)
			break
		}
		if made.Kind, made.Source = work.HostMount, view.Absolute(m.Source); m.Keep {
			v.Path = made.Source
			if !r.Local {
				v.Name = view.Digested(source, longestVolume, "bind", source, r.firstToBind(x.On, m.Source))
			}
			u.Volumes = append(u.Volumes, v)
		}
	case model.FileMount:
		made.Kind, made.Source, made.Digest = work.FileMount, r.stored(m.Source), r.digest(x, m.Source)
	case model.TextMount:
		made.Kind = work.TextMount
	case model.SecretMount:
		made.Kind, made.Secret = work.SecretMount, r.secret(x, m.Secret)
	case model.ScratchMount:
		made.Kind = work.ScratchMount
	case model.PlatformMount:
		r.Refuse(x, `it mounts the configuration %q from the platform, and Docker has none for containers; use file("path") or text("…")`, m.Source)
	}
	return made
}

// firstToBind names the first of the instances that keep data at a path of a machine. Each machine has
// its own data there, which goes by that instance, so that it can move with it.
func (r *resolver) firstToBind(on *view.Machine, source string) string {
	if r.binders == nil {
		r.binders = map[bind]string{}
		for _, x := range r.Instances {
			for _, c := range x.Programs {
				for _, m := range c.Mounted {
					if b := (bind{x.On, m.Source}); m.Kind == model.HostMount && m.Keep {
						r.binders[b] = min(x.Name, cmp.Or(r.binders[b], x.Name))
					}
				}
			}
		}
	}
	return r.binders[bind{on, source}]
}

// place notes where a volume is, and refuses to have it in two places.
func (r *resolver) place(x *view.Instance, v work.Volume, folder string) {
	first, known := r.volumes[v.Name]
	if !known {
		r.volumes[v.Name] = placement{x, folder}
	} else if r.ids[first.by.On] != r.ids[x.On] {
		r.Refuse(x, "it shares the folder %q with %q on another machine; keep them together with a rule, or give each a volume", folder, first.by.Type)
	}
}

// checkFolders looks at the folders beside the spec that volumes stand for.
func (r *resolver) checkFolders() {
	folders := map[string]*view.Instance{}
	for _, p := range r.volumes {
		if p.folder != "" {
			folders[p.folder] = p.by
		}
	}
	for _, folder := range sortedKeys(folders) {
		x, own := folders[folder], Path(r.Base, folder)
		if info, err := os.Stat(own); err == nil && !info.IsDir() {
			r.Refuse(x, "no server has the file %q; mount it with file(…) to upload it", folder)
		} else if entries, _ := os.ReadDir(own); len(entries) > 0 {
			r.Warn(x, "on a server %q is a volume, which starts without your files; mount it with file(…) to upload them", folder)
		}
		for inner, outer := folder, path.Dir(folder); outer != inner; inner, outer = outer, path.Dir(outer) {
			if folders[outer] != nil {
				r.Refuse(x, "on a server %q and %q would be two volumes, not one within the other; mount one volume with a subpath", folder, outer)
			}
		}
	}
}

func (r *resolver) digest(x *view.Instance, file string) string {
	digest, known := r.digests[file]
	if known {
		return digest
	}
	digest, err := Digest(file)
	if errors.Is(err, fs.ErrNotExist) {
		r.Refuse(x, "it mounts %q, which is not there", file)
	} else if err != nil {
		r.Refuse(x, "cannot mount %q: %v", file, err)
	}
	r.digests[file] = digest
	return digest
}

// stored names one of the operator's files so that it is found from another checkout too.
func (r *resolver) stored(file string) string {
	if way := r.fromBase(file); filepath.IsLocal(way) || !filepath.IsAbs(file) {
		return way
	}
	return file
}

func (r *resolver) fromBase(file string) string {
	way, err := filepath.Rel(view.Absolute(r.Base), view.Absolute(file))
	if err != nil {
		return view.Absolute(file)
	}
	return filepath.ToSlash(way)
}

// Path finds a file that a target names, given the Base that it was resolved with.
func Path(base, source string) string {
	if source = filepath.FromSlash(source); filepath.IsAbs(source) {
		return source
	}
	return filepath.Join(base, source)
}
