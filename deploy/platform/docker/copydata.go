package docker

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
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"consolas/deploy/host"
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

// end is one side of a copy.
type end struct {
	*engine
	place string
}

// CopyData implements platform.Keeper.
func (e *Engines) CopyData(ctx context.Context, v work.Stored, from, to string) error {
	if from == to {
		return fmt.Errorf("volume %s cannot be copied from %s to itself", v.Name, from)
	}
	var source, target end
	var measures []string
	err := e.onVolume(ctx, from, "read", v.Name, func(ctx context.Context, g *engine) (err error) {
		source.engine = g
		source.place, measures, err = e.measure(ctx, g, v.Volume)
		return err
	})
	if err != nil {
		return err
	}
	err = e.onVolume(ctx, to, "fill", v.Name, func(ctx context.Context, g *engine) (err error) {
		target.engine = g
		target.place, err = e.admit(ctx, g, v, measures)
		return err
	})
	if err != nil {
		return err
	}
	kib, _ := strconv.ParseInt(measures[1], 10, 64) // the target's shell has compared it as a number
	if err := e.transfer(ctx, v, source, target, kib); err != nil {
		return fmt.Errorf("copy volume %s from %s to %s: %w", v.Name, from, to, err)
	}
	return nil
}

func (e *Engines) measure(ctx context.Context, g *engine, v work.Volume) (place string, measures []string, err error) {
	if err := errors.Join(e.refuseUsed(ctx, g, v, false), e.refuseUnfilled(ctx, g, []work.Volume{v})); err != nil {
		return "", nil, err
	}
	if place = v.Path; place == "" {
		found, err := e.findVolume(ctx, g, v.Name)
		if err != nil {
			return "", nil, err
		} else if found == nil {
			return "", nil, errors.New("it is not there")
		}
		place = placeOf(*found)
	}
	out, err := g.sh(ctx, nil, measureScript, place)
	if measures = strings.Fields(out); err == nil && len(measures) != 2 {
		err = fmt.Errorf("its size is given as %q", out)
	}
	return place, measures, err
}

func (e *Engines) admit(ctx context.Context, g *engine, v work.Stored, measures []string) (string, error) {
	if err := e.refuseUsed(ctx, g, v.Volume, false); err != nil {
		return "", err
	}
	place, record := v.Path, toJSON(v)
	if place == "" {
		found, err := e.findVolume(ctx, g, v.Name)
		if err != nil {
			return "", err
		} else if found == nil {
			// Marked first, so that the empty volume never passes for the data.
			if _, err := g.sh(ctx, nil, `mkdir -p "$1/filling"; : >>"$1/filling/$2"`, e.folder(g), v.Name); err != nil {
				return "", err
			}
		}
		made, err := e.makeVolume(ctx, g, v, nil)
		if err != nil {
			return "", err
		}
		place, record = placeOf(made), ""
	}
	_, err := g.sh(ctx, nil, admitScript, place, e.folder(g), v.Name, record, measures[0], measures[1])
	return place, err
}

func (e *Engines) transfer(ctx context.Context, v work.Stored, source, target end, kib int64) error {
	mark := e.folder(target.engine) + "/filling/" + v.Name
	// No deadline suits every size, so the stream has only to move, and a disk to read 4 MiB a second.
	quiet := e.setup.Deploy.Patience + time.Duration(kib/4096)*time.Second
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
		if err := source.Host.Run(within, host.Command{Script: prelude + packScript, Args: []string{source.place}, Stdout: moving}); err != nil {
			return fmt.Errorf("read it: %w", err)
		}
		w.Close()
		var err error
		sent, err = source.sh(within, nil, digestScript, source.place)
		return err
	})
	all.Go(func() (err error) {
		if _, err = target.sh(within, r, unpackScript, target.place, mark); err != nil {
			return fmt.Errorf("write it: %w", err)
		}
		arrived, err = target.sh(within, nil, digestScript, target.place)
		return err
	})
	if err := all.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if sent == "" || sent != arrived {
		return errors.New("what arrived differs from the source; does something still write to it?")
	}
	_, err := target.sh(ctx, nil, `rm "$1"; sync -f "${1%/*}"`, mark)
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
