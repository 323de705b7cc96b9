package route

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"consolas/deploy/host"
	"consolas/deploy/proxy"
)

// shell is one shell in a proxy's container. It reaches the proxy's loopback on any engine, also one in a virtual
// machine, and each command after the first costs only a round trip.
type shell struct {
	in    io.Writer
	out   *bufio.Reader
	ended func() error // why the context has
	close func()
}

func openShell(ctx context.Context, c *client.Client, container string) (*shell, error) {
	made, err := c.ExecCreate(ctx, container, client.ExecCreateOptions{Cmd: []string{"sh"}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return nil, err
	}
	stream, err := c.ExecAttach(ctx, made.ID, client.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	out, w := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(w, io.Discard, stream.Reader)
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, stream.Close)
	return &shell{
		in: stream.Conn, out: bufio.NewReader(out),
		ended: func() error { return context.Cause(ctx) },
		close: func() { stop(); stream.Close(); out.Close() },
	}, nil
}

// run returns all that a script writes, whether or not it fails.
func (s *shell) run(script string) (string, error) {
	var out string
	_, err := fmt.Fprintf(s.in, "{\n%s\n} </dev/null 2>&1; printf '\\0'\n", script)
	if err == nil {
		out, err = s.out.ReadString(0)
	}
	switch {
	case err == nil:
		return strings.TrimSuffix(out, "\x00"), nil
	case s.ended() != nil:
		return "", s.ended()
	}
	return "", fmt.Errorf("the proxy has ended, or its image has no shell: %w", err)
}

// tell gives commands to HAProxy's runtime API, one after the other.
func (s *shell) tell(commands ...string) (string, error) {
	lines := []string{":"}
	for _, c := range commands {
		lines = append(lines, fmt.Sprintf("echo %s | nc 127.0.0.1 %d", host.Quote(c), proxy.AdminPort))
	}
	return s.run(strings.Join(lines, "\n"))
}

// state gives commands to HAProxy, and asks what has come of them.
func (s *shell) state(commands ...string) (proxy.State, error) {
	answer, err := s.tell(append(commands, proxy.AskState)...)
	if err != nil {
		return proxy.State{}, err
	}
	return proxy.ParseState(answer)
}

// peers lists the addresses, as /proc/net/tcp writes them, that any process of HAProxy has a connection to, and
// the clients that it still has something to send.
func (s *shell) peers() ([]string, error) {
	out, err := s.run(fmt.Sprintf(`awk 'NR > 1 && $4 != "0A" && $10 != 0 && ($2 !~ /:%04X$/ || $5 !~ /^0+:/) {
	a = substr($3, 1, 8); if (!seen[a]++) print a }' /proc/net/tcp`, proxy.ListenPort))
	return strings.Fields(out), err
}
