package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/moby/moby/api/types/mount"

	"consolas/deploy/resolve"
)

// upload is a file or folder that is put on the machine for one copy.
type upload struct {
	name         string
	file, digest string // the operator's; or else there is content
	content      string
	mode         uint32 // of each file, if it is stated
	reader       *draft
	private      bool // not every user may read all of it; known once it is packed
}

func (d *design) filesFolder() string { return path.Join(d.copyFolder(d.g, d.copy.ID), "files") }

// uploaded adds an upload, and returns its mount.
func (d *design) uploaded(u upload, target string) mount.Mount {
	d.uploads = append(d.uploads, u)
	return mount.Mount{Type: mount.TypeBind, Source: path.Join(d.filesFolder(), u.name), Target: target, ReadOnly: true}
}

// uploadScript reads a copy's record and an archive, whose last entry shows that it is whole. Containers
// that exist keep the files that they have.
const uploadScript = `mkdir -p "$1"; cd "$1"
IFS= read -r record; printf '%s\n' "$record" >record
if [ "$2" = keep ] && [ -d files ]; then cat >/dev/null; exit; fi
new=$(mktemp -d new.XXXXXX); trap 'erase "$new"' EXIT
tar -xpof - -C "$new"; cat >/dev/null
[ -e "$new/whole" ] || fail 'the upload was cut short'
sync -f "$new" 2>/dev/null || true
for old in files new.*; do [ "$old" = "$new" ] || erase "$old"; done
mv "$new" files`

func (d *design) upload(ctx context.Context, keep bool) error {
	if len(d.uploads) == 0 {
		return nil
	}
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packed <- d.pack(w)
		w.Close()
	}()
	existing := "replace"
	if keep {
		existing = "keep"
	}
	_, err := d.g.sh(ctx, r, uploadScript, d.copyFolder(d.g, d.copy.ID), existing)
	r.Close()
	if cause := <-packed; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	} else if err != nil {
		return fmt.Errorf("upload its files: %w", err)
	}
	return nil
}

func (d *design) pack(out io.Writer) error {
	if _, err := fmt.Fprintln(out, toJSON(d.copy)); err != nil {
		return err
	}
	w := tar.NewWriter(out)
	for i := range d.uploads {
		if err := d.uploads[i].pack(w); err != nil {
			return err
		}
	}
	if err := (&upload{name: "whole"}).pack(w); err != nil {
		return err
	}
	return w.Close()
}

func (u *upload) pack(w *tar.Writer) error {
	if u.file == "" {
		// A time that is ahead of the machine's clock would make tar complain.
		header := &tar.Header{Name: u.name, Mode: int64(cmp.Or(u.mode, 0o444)), Size: int64(len(u.content)), ModTime: time.Now().Add(-time.Minute)}
		u.private = header.Mode&0o004 == 0
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.WriteString(w, u.content)
		return err
	}
	root, err := filepath.EvalSymlinks(u.file)
	if err != nil {
		return err
	}
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		within, _ := filepath.Rel(root, file) // the walk stays below root
		return u.packEntry(w, file, path.Join(u.name, filepath.ToSlash(within)), entry)
	})
	if err != nil {
		return err
	}
	// Checking last also catches a change during the upload.
	digest, err := resolve.Digest(u.file)
	if err == nil && digest != u.digest {
		return fmt.Errorf("%q has changed since the plan was made: make a new plan", u.file)
	}
	return err
}

func (u *upload) packEntry(w *tar.Writer, file, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, u.private = tar.TypeDir, u.private || header.Mode&0o005 != 0o005
		return w.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		return w.WriteHeader(header)
	case 0:
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		header.Size, header.Mode = info.Size(), cmp.Or(int64(u.mode), header.Mode)
		u.private = u.private || header.Mode&0o004 == 0
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.CopyN(w, f, header.Size)
		return err
	}
	return fmt.Errorf("%q is neither a file nor a folder", file)
}

// giveScript takes pairs of an owner and a path. An operator who is not root cannot give files away, and
// opens them instead: the folder around them stays closed.
const giveScript = `while [ $# -gt 0 ]; do chown -hR "$1" "$2" 2>/dev/null || chmod -R a+rX "$2"; shift 2; done`

// giveUploads lets each container read the uploads that not every user may read.
func (d *design) giveUploads(ctx context.Context) error {
	var args []string
	for _, u := range d.uploads {
		if !u.private {
			continue
		}
		uid, gid, err := d.userOf(ctx, u.reader)
		if err != nil {
			return err
		}
		if uid != 0 || len(u.reader.from.DropCaps) > 0 {
			args = append(args, fmt.Sprintf("%d:%d", uid, gid), path.Join(d.filesFolder(), u.name))
		}
	}
	if len(args) == 0 {
		return nil
	}
	_, err := d.g.sh(ctx, nil, giveScript, args...)
	return err
}
