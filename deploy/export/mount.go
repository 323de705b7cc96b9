package export

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"consolas/deploy/view"
	"consolas/model"
)

// mostFiles bounds a mounted folder where each of its files has to be shipped by itself.
const mostFiles = 200

// mount is a file or folder of a container. A HostMount's Source is absolute, and a FileMount's
// is relative to the export.
type mount struct {
	view.Mount
	name string // of the volume, file or secret, unique in the application
}

func (v *draft) resolveMounts(x *instance, c *container) {
	for _, mounted := range c.Mounted {
		m := mount{Mount: mounted}
		switch m.Kind {
		case model.VolumeMount:
			m.name = v.volumeName(x, m)
		case model.ScratchMount:
			m.name = view.Digested(v.app+"-"+x.Label+"-"+m.Source, view.LongestLabel, v.app, x.Name, m.Source, "scratch")
		case model.HostMount:
			m.Source = view.Absolute(m.Source)
			m.name = view.Digested(m.Source, view.LongestLabel, m.Source)
		case model.TextMount: // Named after its content, since a Swarm config cannot change.
			m.name = view.Digested(v.app+"-"+path.Base(m.Path), view.LongestLabel, m.Source)
		case model.SecretMount:
			m.name = v.secretName(m.Secret, "file")
		case model.PlatformMount:
			m.name = view.Digested(m.Source+"-"+m.Subpath, view.LongestLabel, m.Source, m.Subpath)
		case model.FileMount:
			v.mounts[c] = append(v.mounts[c], v.fileMounts(x, m)...)
			continue
		}
		v.mounts[c] = append(v.mounts[c], m)
	}
}

// volumeName depends on no other instance, so that no later change of the spec parts a volume from its data.
func (v *draft) volumeName(x *instance, m mount) string {
	switch {
	case m.Volume.Platform != "":
		return view.Digested(m.Volume.Platform, view.LongestLabel, m.Volume.Platform)
	case m.Volume.Shared:
		return view.Digested(v.app+"-"+m.Source, view.LongestLabel, v.app, m.Source)
	}
	return view.Digested(v.app+"-"+x.Name+"-"+m.Source, view.LongestLabel, v.app, x.Name, m.Source)
}

// fileMounts gives one mount for each file of a folder, except for Compose, which mounts it whole.
func (v *draft) fileMounts(x *instance, m mount) []mount {
	source := m.Source
	one := func(within string) mount {
		file := m
		file.Source, file.Path = v.relative(filepath.Join(source, within)), path.Join(m.Path, within)
		file.name = view.Digested(v.app+"-"+filepath.Base(file.Source), view.LongestLabel, file.Source)
		return file
	}
	info, err := os.Stat(source)
	if err != nil {
		v.Warn(x, "it mounts %q, which has to be there when you deploy", v.relative(source))
	}
	if err != nil || !info.IsDir() || v.format == Compose {
		return []mount{one(".")}
	}
	var mounts []mount
	err = fs.WalkDir(os.DirFS(source), ".", func(within string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if mounts = append(mounts, one(within)); len(mounts) > mostFiles {
			return errors.New("it has too many files")
		}
		return nil
	})
	if err != nil {
		v.Refuse(x, "cannot ship the folder %q (%q); mount at most %d files, or put them in the image", source, err, mostFiles)
	}
	return mounts
}

// relative is the way to the operator's file from the export, which so stays valid in a repository.
func (v *draft) relative(file string) string {
	way, err := filepath.Rel(view.Absolute(v.folder), view.Absolute(file))
	switch {
	case err != nil:
		return view.Absolute(file)
	case strings.HasPrefix(way, "../"):
		return way
	}
	return "./" + way
}
