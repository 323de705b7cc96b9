// Package gate changes and watches running proxies through a shell in their containers, whatever runs those.
// The proxies' images need a POSIX shell, awk and nc, as BusyBox has them.
package gate

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"consolas/deploy/host"
	"consolas/deploy/proxy"
)

// Shell is one shell in a proxy's container. It reaches the proxy's loopback wherever that is, and each command
// after the first costs only a round trip.
type Shell struct {
	in    io.Writer
	out   *bufio.Reader
	ended func() error // why the context has
}

// NewShell talks to a shell that ends with the context.
func NewShell(ctx context.Context, in io.Writer, out io.Reader) *Shell {
	return &Shell{in, bufio.NewReader(out), func() error { return context.Cause(ctx) }}
}

// Run returns all that a script writes, whether or not it fails.
func (s *Shell) Run(script string) (string, error) {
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
func (s *Shell) tell(commands ...string) (string, error) {
	lines := []string{":"}
	for _, c := range commands {
		lines = append(lines, fmt.Sprintf("echo %s | nc 127.0.0.1 %d", host.Quote(c), proxy.AdminPort))
	}
	return s.Run(strings.Join(lines, "\n"))
}

// state gives commands to HAProxy, and asks what has come of them.
func (s *Shell) state(commands ...string) (proxy.State, error) {
	answer, err := s.tell(append(commands, proxy.AskState)...)
	if err != nil {
		return proxy.State{}, err
	}
	return proxy.ParseState(answer)
}

// Peers lists the addresses, as /proc/net/tcp writes them, that any process of HAProxy has a connection to, and
// the clients that it still has something to send.
func (s *Shell) Peers() ([]string, error) {
	out, err := s.Run(fmt.Sprintf(`awk 'NR > 1 && $4 != "0A" && $10 != 0 && ($2 !~ /:%04X$/ || $5 !~ /^0+:/) {
	a = substr($3, 1, 8); if (!seen[a]++) print a }' /proc/net/tcp`, proxy.ListenPort))
	return strings.Fields(out), err
}
