package docker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
	"golang.org/x/sync/errgroup"

	"consolas/deploy/platform/keep"
	"consolas/deploy/work"
)

const (
	lastLines   = 20
	explainTime = 20 * time.Second
	longestLine = 1 << 20 // a longer one is broken
)

// failure is a container's own. Its words may hold secrets, so only explain shows them.
type failure struct {
	box  *box
	what string
}

func (f *failure) Error() string { return f.box.title() + " failed" }

// explain tells a failure, with the end of the container's output.
func (e *Engines) explain(ctx context.Context, g *engine, p *group, f *failure) string {
	ctx, cancel := context.WithTimeout(ctx, explainTime)
	defer cancel()
	mask, err := e.maskOf(ctx, g, p)
	if err != nil {
		return fmt.Sprintf("%v, and reading why failed too: %v", f, err)
	}
	said := f.box.title() + " " + mask.Replace(f.what)
	var output strings.Builder
	// Some log drivers cannot be read, and the failure stands without.
	_ = g.readLogs(ctx, f.box, lastLines, false, func(line string) error {
		line = mask.Replace(line)
		_, err := fmt.Fprintf(&output, "\n  %.400s", line)
		return err
	})
	if output.Len() > 0 {
		said += "\nthe end of its output:" + output.String()
	}
	return keep.Printable(said)
}

// maskOf hides the secrets that a copy was given, which need not be those that the operator has now.
func (e *Engines) maskOf(ctx context.Context, g *engine, p *group) (*strings.Replacer, error) {
	var values []string
	files, inFiles := path.Join(e.copyFolder(g, p.ID), "files"), false
	for _, b := range p.boxes {
		for _, m := range b.Mounts {
			inFiles = inFiles || strings.Contains(m.Source, "/files/secret-")
		}
		if len(b.Secrets) == 0 {
			continue
		}
		c, err := g.inspect(ctx, b.ID)
		if err != nil {
			return nil, err
		}
		for _, pair := range c.Config.Env {
			if name, value, _ := strings.Cut(pair, "="); slices.Contains(b.Secrets, name) {
				values = append(values, value)
			}
		}
	}
	if inFiles {
		out, err := g.sh(ctx, nil, `for f in "$1"/secret-*; do [ ! -r "$f" ] || cat "$f"; printf '\0'; done`, files)
		if err != nil {
			return nil, err
		}
		values = append(values, strings.Split(out, "\x00")...)
	}
	return keep.Mask(values), nil
}

// Logs implements platform.Runner. Each write is one line, with secrets masked. Those of a sidecar or an
// init container start with its name.
func (e *Engines) Logs(ctx context.Context, c work.Copy, tail int, follow bool, w io.Writer) error {
	var (
		p    *group
		mask *strings.Replacer
		on   *engine
	)
	err := e.patiently(ctx, c.Machine, "read the output of "+c.Instance, func(ctx context.Context, g *engine) (err error) {
		if p, err = e.look(ctx, g, c); err == nil {
			mask, err = e.maskOf(ctx, g, p)
		}
		on = g
		return err
	})
	if err != nil {
		return err
	}
	var mu sync.Mutex
	all, within := errgroup.WithContext(ctx)
	if !follow {
		all.SetLimit(1)
	}
	for _, b := range p.boxes {
		prefix := ""
		if b.Role == anchorRole || b.Role == holderRole {
			continue
		} else if b.Role != mainRole {
			prefix = "[" + b.Name + "] "
		}
		all.Go(func() error {
			return on.readLogs(within, b, tail, follow, func(line string) error {
				mu.Lock()
				defer mu.Unlock()
				_, err := io.WriteString(w, prefix+mask.Replace(line)+"\n")
				return err
			})
		})
	}
	if err := all.Wait(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("read the output of %s on %s: %w", c.Instance, c.Machine, err))
	}
	return nil
}

func (g *engine) readLogs(ctx context.Context, b *box, tail int, follow bool, each func(line string) error) error {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: follow}
	if tail >= 0 {
		options.Tail = strconv.Itoa(tail)
	}
	stream, err := g.ContainerLogs(ctx, b.ID, options)
	if err != nil {
		return err
	}
	defer stream.Close()
	stdout, stderr := &lineWriter{each: each}, &lineWriter{each: each}
	_, err = stdcopy.StdCopy(stdout, stderr, stream)
	return cmp.Or(err, stdout.flush(), stderr.flush())
}

// lineWriter hands on whole lines, so that no secret is split between two writes.
type lineWriter struct {
	each func(line string) error
	rest []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.rest = append(w.rest, piece...)
		if piece[len(piece)-1] == '\n' || len(w.rest) > longestLine {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() error {
	if len(w.rest) == 0 {
		return nil
	}
	line := strings.TrimSuffix(string(w.rest), "\n")
	w.rest = w.rest[:0]
	return w.each(line)
}
