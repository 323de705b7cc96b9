package keep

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
	"strconv"
	"strings"
	"time"

	"consolas/deploy/host"
	"consolas/deploy/resolve"
	"consolas/deploy/work"
)

// Upload is a file or folder that is put on the machine for one copy.
type Upload struct {
	Name         string
	File, Digest string // the operator's; or else there is Content
	Content      string
	Mode         uint32 // of each file, if it is stated
	Private      bool   // not every user may read all of it; Put sets it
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

// Put writes a copy's record in its folder, and the uploads in files/ there. With keep, files that exist stay.
func Put(ctx context.Context, h host.Host, folder string, c work.Copy, uploads []*Upload, keep bool) error {
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		packed <- pack(w, c, uploads)
		w.Close()
	}()
	existing := "replace"
	if keep {
		existing = "keep"
	}
	_, err := Sh(ctx, h, r, uploadScript, folder, existing)
	r.Close()
	if cause := <-packed; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	} else if err != nil {
		return fmt.Errorf("upload its files: %w", err)
	}
	return nil
}

func pack(out io.Writer, c work.Copy, uploads []*Upload) error {
	if _, err := fmt.Fprintln(out, JSON(c)); err != nil {
		return err
	}
	w := tar.NewWriter(out)
	for _, u := range uploads {
		if err := u.pack(w); err != nil {
			return err
		}
	}
	if err := (&Upload{Name: "whole"}).pack(w); err != nil {
		return err
	}
	return w.Close()
}

func (u *Upload) pack(w *tar.Writer) error {
	if u.File == "" {
		// A time that is ahead of the machine's clock would make tar complain.
		header := &tar.Header{Name: u.Name, Mode: int64(cmp.Or(u.Mode, 0o444)), Size: int64(len(u.Content)), ModTime: time.Now().Add(-time.Minute)}
		u.Private = header.Mode&0o004 == 0
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.WriteString(w, u.Content)
		return err
	}
	root, err := filepath.EvalSymlinks(u.File)
	if err != nil {
		return err
	}
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		within, _ := filepath.Rel(root, file) // the walk stays below root
		return u.packEntry(w, file, path.Join(u.Name, filepath.ToSlash(within)), entry)
	})
	if err != nil {
		return err
	}
	// Checking last also catches a change during the upload.
	digest, err := resolve.Digest(u.File)
	if err == nil && digest != u.Digest {
		return fmt.Errorf("%q has changed since the plan was made: make a new plan", u.File)
	}
	return err
}

func (u *Upload) packEntry(w *tar.Writer, file, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, u.Private = tar.TypeDir, u.Private || header.Mode&0o005 != 0o005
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
		header.Size, header.Mode = info.Size(), cmp.Or(int64(u.Mode), header.Mode)
		u.Private = u.Private || header.Mode&0o004 == 0
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.CopyN(w, f, header.Size)
		return err
	}
	return fmt.Errorf("%q is neither a file nor a folder", file)
}

// Give takes pairs of an owner and a path. An operator who is not root cannot give files away, and
// opens them instead: the folder around them stays closed.
func Give(ctx context.Context, h host.Host, pairs []string) error {
	if len(pairs) == 0 {
		return nil
	}
	_, err := Sh(ctx, h, nil, `while [ $# -gt 0 ]; do chown -hR "$1" "$2" 2>/dev/null || chmod -R a+rX "$2"; shift 2; done`, pairs...)
	return err
}

// UserOf finds the numbers of "user" or "user:group", given a way to read an image's files. A missing file is empty.
func UserOf(text string, read func(file string) (string, error)) (uid, gid int, err error) {
	user, group, _ := strings.Cut(text, ":")
	if user != "" {
		if uid, gid, err = lookUp(read, "/etc/passwd", user); err != nil {
			return 0, 0, err
		}
	}
	if group != "" {
		gid, _, err = lookUp(read, "/etc/group", group)
	}
	return uid, gid, err
}

// lookUp gives the first two numbers of a user's or group's line. A number needs no line.
func lookUp(read func(string) (string, error), file, name string) (first, second int, err error) {
	text, err := read(file)
	if err != nil {
		return 0, 0, err
	}
	for line := range strings.Lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && (fields[0] == name || fields[2] == name) {
			second, _ = strconv.Atoi(fields[3]) // a group has its members there
			first, err = strconv.Atoi(fields[2])
			return first, second, err
		}
	}
	if first, err = strconv.Atoi(name); err != nil {
		return 0, 0, fmt.Errorf("the image's %s has no %q", file, name)
	}
	return first, 0, nil
}
