// Package keep has what every platform keeps in the deployment's folder on a machine: the record of the state, the
// files of copies, and the marks that make copying data safe. It also keeps secrets out of a container's output.
package keep

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"consolas/deploy/host"
	"consolas/deploy/work"
)

const prelude = `set -eu; umask 077; export LC_ALL=C
fail() { printf '%s\n' "$*" >&2; exit 1; }
erase() { for x; do [ ! -e "$x" ] || { chmod -R u+rwX "$x" 2>/dev/null || true; rm -rf "$x"; }; done; }
`

// Sh runs a script that stops at its first failure, and makes files for its owner alone.
func Sh(ctx context.Context, h host.Host, stdin io.Reader, script string, args ...string) (string, error) {
	var out strings.Builder
	err := h.Run(ctx, host.Command{Script: prelude + script, Args: args, Stdin: stdin, Stdout: &out})
	return out.String(), err
}

// CheckName refuses what cannot name a copy, a volume or a deployment, and so a file.
func CheckName(name string) error {
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("%q is not a DNS label", name)
	}
	return nil
}

// JSON writes plain data on one line.
func JSON[T any](v T) string {
	text, _ := json.Marshal(v) // plain data
	return string(text)
}

// Heading is the first line of a record.
type Heading struct {
	work.Deployment
	Serial int `json:"serial"`
	Size   int `json:"size"`
}

// recordScript checks the length, since a lost connection looks like the end of the input.
const recordScript = `mkdir -p "$1"; cd "$1"
new=$(mktemp record.XXXXXX); trap 'rm -f "$new"' EXIT
cat >"$new"
[ $(($(wc -c <"$new"))) = "$2" ] || fail 'the record was cut short'
sync "$new" 2>/dev/null || true
mv "$new" record`

// Record keeps a copy of a deployment's state.
func Record(ctx context.Context, h host.Host, d work.Deployment, serial int, state []byte) error {
	first := JSON(Heading{d, serial, len(state)}) + "\n"
	_, err := Sh(ctx, h, io.MultiReader(strings.NewReader(first), bytes.NewReader(state)),
		recordScript, path.Join(h.Folder(), d.ID), fmt.Sprint(len(first)+len(state)))
	return err
}

// Recall reads the state of the deployment with an id. If the machine has none, the error is fs.ErrNotExist.
func Recall(ctx context.Context, h host.Host, id string) ([]byte, error) {
	if err := CheckName(id); err != nil {
		return nil, err
	}
	text, err := Sh(ctx, h, nil, `[ ! -e "$1/record" ] || cat "$1/record"`, path.Join(h.Folder(), id))
	first, state, _ := strings.Cut(text, "\n")
	var heading Heading
	switch {
	case err != nil:
		return nil, err
	case text == "":
		return nil, fs.ErrNotExist
	case json.Unmarshal([]byte(first), &heading) != nil || heading.Size != len(state):
		return nil, errors.New("it is damaged")
	}
	return []byte(state), nil
}
