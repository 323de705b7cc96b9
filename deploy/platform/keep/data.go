package keep

// Data goes from GNU tar on one machine, through the operator's, to GNU tar on the other. A mark in
// filling/ stands from before the first byte is replaced until both ends have given the same digest, and
// while it does nothing starts on the volume. A mark in filled/ remembers that a bind's path was empty
// when it was first copied to, so that a second try may replace what it holds.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"consolas/deploy/host"
	"consolas/deploy/platform"
	"consolas/deploy/work"
)

// enter goes to the data at $1, and sets $top to its name there: a bind may be of a single file.
const enter = `if [ -d "$1" ]; then cd "$1"; top=.; else cd "$(dirname "$1")"; top=./$(basename "$1"); fi
`

// measureScript prints the kind of the data, and the KiB that it takes.
const measureScript = `[ -e "$1" ] || fail "$1 is not there"
if [ -d "$1" ]; then echo folder; else echo file; fi
` + enter + `size=$(du -sk "$top"); echo "${size%%[!0-9]*}"`

// admitScript takes the path, the deployment's folder, the volume's name, a bind's record or none, and the kind and size.
const admitScript = `mkdir -p "$2/filling" "$2/filled" "$2/binds"
if [ -n "$4" ]; then
	if [ "$(cat "$2/filled/$3" 2>/dev/null)" != "$1" ] && [ -e "$1" ]; then
		[ -d "$1" ] && [ -z "$(find "$1/" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit)" ] ||
			fail "$1 holds files that the deployment did not put there: move them away"
	fi
	(umask 022; if [ "$5" = folder ]; then mkdir -p "$1"; else mkdir -p "$(dirname "$1")"; fi)
fi
if [ "$5" = folder ]; then [ -d "$1" ] || fail "$1 is not there"; else [ ! -d "$1" ] || fail "$1 is a folder here, and a file there"; fi
` + enter + `free=$(($(df -Pk . | awk 'NR == 2 { print $(NF - 2) }') + $(du -sk "$top" 2>/dev/null | awk '{ n = $1 } END { print n + 0 }')))
[ "$free" -ge "$6" ] || fail "it takes $(($6 / 1024)) MiB, and only $((free / 1024)) MiB are free"
: >>"$2/filling/$3"
if [ -n "$4" ]; then printf %s "$1" >"$2/filled/$3"; printf '%s\n' "$4" >"$2/binds/.$3"; mv "$2/binds/.$3" "$2/binds/$3"; fi
sync -f "$2"`

const tarOptions = `--numeric-owner --xattrs --xattrs-include='*' --xattrs-exclude=security.selinux`

const packScript = enter + `tar -cf - --format=posix --sparse ` + tarOptions + ` --anchored --exclude=./lost+found "$top"`

// unpackScript waits on its mark, $2, for the tar of a try that was killed.
const unpackScript = `exec 9>>"$2"; flock 9
` + enter + `if [ "$top" = . ]; then find . -mindepth 1 -maxdepth 1 ! -name lost+found -exec rm -rf --one-file-system {} +; else rm -f "$top"; fi
tar -xpf - --same-owner --warning=no-timestamp ` + tarOptions + `; cat >/dev/null
sync -f .`

// digestScript leaves out sockets, as tar does. The shell has no pipefail, so a step that fails ends it.
const digestScript = enter + `walk() { find "$top" -path ./lost+found -prune -o "$@" || kill $$; }
{
	walk ! -type s -printf '%p %y %U %G %m %l\0' | sort -z || kill $$
	walk -type f -print0 | sort -z | xargs -0r sha256sum -z || kill $$
} | sha256sum`

// Place is where a machine has a volume's data.
type Place struct {
	Host   host.Host
	Folder string // the deployment's
	Volume string // its name
	Path   string
}

// Size is what Measure finds.
type Size struct {
	kind string // "folder" or "file"
	kib  int64
}

// Measure looks at the data that is to be copied.
func (p Place) Measure(ctx context.Context) (s Size, err error) {
	out, err := Sh(ctx, p.Host, nil, measureScript, p.Path)
	if err != nil {
		return s, err
	}
	if _, err := fmt.Sscan(out, &s.kind, &s.kib); err != nil {
		return s, fmt.Errorf("its size is given as %q", out)
	}
	return s, nil
}

// Mark marks a volume that is about to be made for a copy, so that the empty one never passes for the data.
func (p Place) Mark(ctx context.Context) error {
	_, err := Sh(ctx, p.Host, nil, `mkdir -p "$1/filling"; : >>"$1/filling/$2"`, p.Folder, p.Volume)
	return err
}

// Admit checks that the place may be filled and has room, and marks it. A bind gets its record.
func (p Place) Admit(ctx context.Context, v work.Stored, s Size) error {
	record := ""
	if v.Path != "" {
		record = JSON(v)
	}
	_, err := Sh(ctx, p.Host, nil, admitScript, p.Path, p.Folder, p.Volume, record, s.kind, strconv.FormatInt(s.kib, 10))
	return err
}

// RefuseUnfilled fails if copying to one of the volumes began and was not verified.
func RefuseUnfilled(ctx context.Context, m platform.Member, folder string, volumes []work.Volume) error {
	if len(volumes) == 0 {
		return nil
	}
	args := []string{folder}
	for _, v := range volumes {
		args = append(args, v.Name)
	}
	name, err := Sh(ctx, m.Host, nil, `folder=$1; shift; for name; do [ ! -e "$folder/filling/$name" ] || { printf %s "$name"; break; }; done`, args...)
	if err == nil && name != "" {
		return fmt.Errorf("%s has only a part of volume %s, since copying it there did not end", m.ID, name)
	}
	return err
}

// Transfer replaces the data of a place that has admitted it, and checks what arrived.
func Transfer(ctx context.Context, source, target Place, s Size, patience time.Duration) error {
	mark := target.Folder + "/filling/" + target.Volume
	// No deadline suits every size, so the stream has only to move, and a disk to read 4 MiB a second.
	quiet := patience + time.Duration(s.kib/4096)*time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(quiet, func() { cancel(fmt.Errorf("nothing has moved for %s", quiet)) })
	defer stalled.Stop()

	var sent, arrived string
	r, w := io.Pipe()
	all, within := errgroup.WithContext(ctx)
	defer context.AfterFunc(within, func() { r.Close() })()
	all.Go(func() error {
		moving := writerFunc(func(p []byte) (int, error) { stalled.Reset(quiet); return w.Write(p) })
		if err := source.Host.Run(within, host.Command{Script: prelude + packScript, Args: []string{source.Path}, Stdout: moving}); err != nil {
			return fmt.Errorf("read it: %w", err)
		}
		w.Close()
		var err error
		sent, err = Sh(within, source.Host, nil, digestScript, source.Path)
		return err
	})
	all.Go(func() (err error) {
		if _, err = Sh(within, target.Host, r, unpackScript, target.Path, mark); err != nil {
			return fmt.Errorf("write it: %w", err)
		}
		arrived, err = Sh(within, target.Host, nil, digestScript, target.Path)
		return err
	})
	if err := all.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if sent == "" || sent != arrived {
		return errors.New("what arrived differs from the source; does something still write to it?")
	}
	_, err := Sh(ctx, target.Host, nil, `rm "$1"; sync -f "${1%/*}"`, mark)
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
