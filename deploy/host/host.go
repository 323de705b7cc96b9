// Package host reaches a machine: another over SSH, or the operator's own.
package host

import (
	"context"
	"io"
	"net"
)

// Host is a machine that runs commands. It is safe for any number of goroutines, connects when first
// used, and connects again if the connection was lost between calls. Each call ends with its context.
type Host interface {
	// Run runs a command: as root over SSH, and as the operator on their own machine. If the command
	// fails, the error is an *ExitError.
	Run(ctx context.Context, c Command) error
	// Dial connects from the machine, to a "tcp" or "unix" address.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// Docker connects to the machine's Docker engine.
	Docker(ctx context.Context) (net.Conn, error)
	// Folder is where deployments keep files on the machine, each under its id. It may not exist yet.
	Folder() string
	Close() error
}

// Command is a script for the POSIX shell. The script is ours and constant; all that comes from users
// goes in Args, where it stays text, and secrets go in Stdin, since others can list arguments.
type Command struct {
	Script string
	Args   []string  // $1, $2, …
	Stdin  io.Reader // or nil
	Stdout io.Writer // or nil
}

// ExitError is a command's failure.
type ExitError struct {
	Code   int
	Stderr string // its end
}
