package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Output runs a script and gives what it printed, without the final line ends, as $(…) does.
func Output(ctx context.Context, h Host, script string, args ...string) (string, error) {
	var out strings.Builder
	if err := h.Run(ctx, Command{Script: script, Args: args, Stdout: &out}); err != nil {
		return "", err
	}
	return strings.TrimRight(out.String(), "\n"), nil
}

// Quote makes text one word of the POSIX shell.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@_+:,./-"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

const (
	setPath = `export PATH="${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"; `
	// greet prints greetingMark and the process group. That parts our output from what login files
	// print, shows that sudo let us through, and tells what to end if the call is cancelled.
	greet        = `(read -r x x x x group x </proc/$$/stat; printf '\001consolas %s\n' "$group"); `
	greetingMark = "\x01consolas "
)

// commandLine gives what the login shell is to run. That may be csh or fish, which agree with sh only
// on single quotes around printable text without ' and !, and without a backslash before another. So
// the script and its arguments travel as a format for printf, with all else in octal, and sh decodes them.
func commandLine(c Command, sudo bool) (string, error) {
	var program strings.Builder
	program.WriteString("set --")
	for _, arg := range c.Args {
		program.WriteString(" " + Quote(arg))
	}
	program.WriteString("; " + setPath + greet + c.Script)

	var line strings.Builder
	if sudo {
		line.WriteString("sudo -n -H ")
	}
	line.WriteString(`/bin/sh -c 'eval "$(printf "$1")"' sh '`)
	for _, b := range []byte(program.String()) {
		switch {
		case b == 0:
			return "", errors.New("a command's argument holds a zero byte")
		case b < ' ' || b > '~' || strings.IndexByte(`'\!%`, b) >= 0:
			fmt.Fprintf(&line, `\%03o`, b)
		default:
			line.WriteByte(b)
		}
	}
	line.WriteByte('\'')
	// Linux takes 128 KiB in one argument, and the login shell gets the line as one.
	if line.Len() >= 128<<10 {
		return "", fmt.Errorf("a command of %d KiB is too long for SSH, which takes 128", line.Len()>>10)
	}
	return line.String(), nil
}

// output passes on what a remote command prints after its greeting.
type output struct {
	greeted chan struct{}
	group   int // set before greeted is closed

	mu     sync.Mutex
	before []byte
	to     io.Writer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if closed(o.greeted) {
		return o.to.Write(p)
	}
	o.before = append(o.before, p...)
	_, rest, _ := bytes.Cut(o.before, []byte(greetingMark))
	group, rest, whole := bytes.Cut(rest, []byte("\n"))
	if !whole {
		o.before = o.before[max(0, len(o.before)-tailSize):]
		return len(p), nil
	}
	o.group, _ = strconv.Atoi(string(group)) // Without /proc there is none.
	close(o.greeted)
	if len(rest) == 0 {
		return len(p), nil
	}
	_, err := o.to.Write(rest)
	return len(p), err
}

// detach ends the use of the caller's writer. It waits for a write that is under way, unless that is stuck.
func (o *output) detach() {
	done := make(chan struct{})
	go func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.to = io.Discard
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
}

// feed copies a command's input, and closes it at the end. If it breaks off, feed calls fail and leaves
// it open, or the command would take the part for the whole.
func feed(to io.WriteCloser, from io.Reader, fail func(error)) {
	if from != nil {
		source := &reader{Reader: from}
		if _, _ = io.Copy(to, source); source.err != nil {
			fail(source.err)
			return
		}
	}
	to.Close()
}

// reader tells a failure to read from one to write, which only means that the command wants no more.
type reader struct {
	io.Reader
	err error
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

const tailSize = 4096

// tail keeps the end of what is written to it.
type tail struct {
	mu  sync.Mutex
	end []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, p...)
	t.end = t.end[max(0, len(t.end)-tailSize):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.end))
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
