package route

import (
	"context"
	"io"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"consolas/deploy/platform/gate"
)

// inShell opens a shell in a proxy's container, on any engine, also one in a virtual machine.
func (f *front) inShell(ctx context.Context, container string, use func(*gate.Shell) error) error {
	made, err := f.docker.ExecCreate(ctx, container, client.ExecCreateOptions{Cmd: []string{"sh"}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return err
	}
	stream, err := f.docker.ExecAttach(ctx, made.ID, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	defer stream.Close()
	out, w := io.Pipe()
	defer out.Close()
	go func() {
		_, err := stdcopy.StdCopy(w, io.Discard, stream.Reader)
		w.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, stream.Close)()
	return use(gate.NewShell(ctx, stream.Conn, out))
}
