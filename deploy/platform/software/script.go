package software

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"consolas/deploy/platform/keep"
	"consolas/deploy/resolve"
	"consolas/deploy/work"
	"consolas/model"
)

var (
	//go:embed runner.sh
	runnerScript string
	//go:embed turns.sh
	turnsScript string
)

// key names an operation's folder.
func key(o work.Operation) string {
	if slices.Contains(model.Lifecycle(), o.Name) {
		return o.Name
	}
	return work.Content{Text: keep.JSON(o)}.Print()
}

// keepReady puts some of a unit's calls for the way down on their machines, unless they are there as they should be.
func (p *Platform) keepReady(ctx context.Context, u *work.Unit, wanted func(work.Operation) bool) error {
	var calls []work.Call
	p.know(func(f *work.Facts) {
		calls = slices.DeleteFunc(f.Calls(u), func(c work.Call) bool { return !c.Undoes() || !wanted(c.Operation) || f.Ready(c) })
	})
	for _, c := range calls {
		if err := p.put(ctx, c, c); err != nil {
			return fmt.Errorf("upload %s: %w", c.Name, err)
		}
	}
	return nil
}

// putScript replaces an operation's folder, when no script of the copy runs. The archive's last file shows that it is whole.
const putScript = `cd "$1"
new=$(mktemp -d new.XXXXXX); trap 'erase "$new"' EXIT
tar -xmof - -C "$new"; cat >/dev/null
[ -e "$new/whole" ] || fail 'the upload was cut short'
sync "$new"/*
exec 9>>lock; flock 9
rm -f "runs/$2/entry"; erase "runs/$2"; mv "$new" "runs/$2"`

// put uploads a call, which the journal takes for another.
func (p *Platform) put(ctx context.Context, c, as work.Call) error {
	at := place{c.Machine, c.Unit.InPlace()}
	text, err := p.text(c.Content)
	if err != nil {
		return err
	}
	env, hidden, err := p.environment(c)
	if err != nil {
		return err
	}
	entry := work.Entry{Copy: at.copy, Instance: c.Unit.Instance, Operation: c.Operation}
	p.know(func(f *work.Facts) { entry.Prints = f.Prints(as) })
	title := c.Name
	if c.Link != "" {
		title += " for " + c.Target
	}
	settings := []string{title, seconds(cmp.Or(c.Timeout, p.setup.Deploy.Patience)), strconv.Itoa(c.Retries), strings.Join(c.Outputs, " ")}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, file := range [][2]string{
		{"script", text}, {"settings", list(append(settings, interpreter(text, c.Outputs)...))}, {"env", list(env)}, {"hidden", list(hidden)},
		{"runner", runnerScript}, {"turns", turnsScript}, {"entry", keep.JSON(entry)}, {"whole", ""},
	} {
		// A buffer takes whatever fits its header.
		_ = w.WriteHeader(&tar.Header{Name: file[0], Mode: 0o700, Size: int64(len(file[1]))})
		_, _ = w.Write([]byte(file[1]))
	}
	if err := cmp.Or(w.Close(), p.upload(ctx, at, c.Unit)); err != nil {
		return err
	}
	if _, err := p.sh(ctx, at, &archive, putScript, key(c.Operation)); err != nil {
		return err
	}
	return p.read(ctx, at)
}

func list(items []string) string {
	var b strings.Builder
	for _, item := range items {
		b.WriteString(item + "\x00")
	}
	return b.String()
}

// text reads a script, without what an editor on Windows adds.
func (p *Platform) text(c work.Content) (string, error) {
	if c.File != "" {
		content, err := os.ReadFile(p.setup.Path(c.File))
		if err != nil {
			return "", err
		}
		// Checking last also catches a change while it was read.
		digest, err := resolve.Digest(p.setup.Path(c.File))
		if c.Text = string(content); err != nil || digest != c.Digest {
			return "", cmp.Or(err, fmt.Errorf("%q has changed since the plan was made: apply the spec again", c.File))
		}
	}
	text := strings.TrimPrefix(c.Text, "\uFEFF")
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return text, nil
}

// interpreter gives the command that a script's path is added to. A shell reads a script that has outputs
// as a part of its own, so that it can tell the variables afterwards.
func interpreter(text string, outputs []string) []string {
	first, _, _ := strings.Cut(text, "\n")
	words := []string{"bash"}
	if line, named := strings.CutPrefix(first, "#!"); named && strings.TrimSpace(line) != "" {
		words = strings.Fields(line)
	}
	isShell := func(word string) bool { return slices.Contains([]string{"sh", "bash", "dash"}, path.Base(word)) }
	if len(outputs) == 0 || !slices.ContainsFunc(words, isShell) {
		return words
	}
	var tell strings.Builder
	tell.WriteString("_consolas_tell() { { set +x; } 2>/dev/null\n")
	for _, name := range outputs { // the checker has seen to it that they name variables
		fmt.Fprintf(&tell, `[ -z "${%s+set}" ] || printf '%%s\0' "%[1]s=$%[1]s" >>"$CONSOLAS_OUTPUTS.set"`+"\n", name)
	}
	return append(words, "-c", tell.String()+`}; trap _consolas_tell EXIT; . "$0"; _consolas_status=$?; _consolas_tell; exit $_consolas_status`)
}

// shortestHidden keeps an output such as a port's number from being hidden wherever it stands.
const shortestHidden = 6

// environment gives a call's variables, and the values among them that no log may show.
func (p *Platform) environment(c work.Call) (env, hidden []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		var text strings.Builder
		for _, part := range c.Inputs[name] {
			value, known := p.Value(part)
			switch {
			case part.Secret != model.Secret{}:
				if value, err = p.setup.Secret(part.Secret, true); err != nil {
					return nil, nil, err
				}
				hidden = append(hidden, value)
			case !known:
				return nil, nil, fmt.Errorf("the address of %q is not known, since its machine has not joined", part.Instance)
			case part.Fact == work.OutputFact && len(value) >= shortestHidden:
				hidden = append(hidden, value)
			}
			text.WriteString(value)
		}
		if env = append(env, name+"="+text.String()); strings.ContainsRune(text.String(), 0) {
			return nil, nil, errors.New("the input " + name + " has a zero byte, which no variable can hold")
		}
	}
	return env, hidden, nil
}
