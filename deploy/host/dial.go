package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"golang.org/x/crypto/ssh"
)

// Dial implements Host. The connection is made by sshd, as the user who logged in.
func (r *Remote) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	channel, conn, err := open(ctx, r, false, func(c *ssh.Client) (net.Conn, error) { return c.Dial(network, address) })
	if err != nil {
		return nil, err
	}
	s := newStream(func() { channel.Close() })
	go func() {
		_, _ = io.Copy(channel, s.sink) // The writer learns of a failure from the closed pipe.
		if half, ok := channel.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		s.flush()
	}()
	go func() {
		_, err := io.Copy(s.source, channel)
		// A channel reads the same whether it ended or its connection did.
		if err == nil && conn.wire.broken.Load() {
			err = r.lost(conn)
		}
		s.end(err)
	}()
	return s, nil
}

// Docker implements Host. Where sshd may not connect to the socket, the docker command does, as root.
func (r *Remote) Docker(ctx context.Context) (net.Conn, error) {
	conn, err := r.Dial(ctx, "unix", dockerSocket)
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
		return conn, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := newStream(cancel)
	go func() {
		const script = `[ -S "$1" ] && command -v docker >/dev/null || exit; echo; exec docker -H "unix://$1" system dial-stdio`
		s.end(r.Run(life, Command{Script: script, Args: []string{dockerSocket}, Stdin: s.sink, Stdout: s.source}))
		s.flush()
	}()
	keep := context.AfterFunc(ctx, func() { s.Close() })
	_, err = s.Read(make([]byte, 1))
	if !keep() {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		return s, nil
	}
	s.Close()
	if _, exited := errors.AsType[*ExitError](err); exited {
		return nil, fmt.Errorf("%w on %s", ErrNoDocker, r)
	}
	return nil, err
}
