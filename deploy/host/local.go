package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const dockerSocket = "/var/run/docker.sock"

// Local is the operator's own machine.
func Local() Host { return local{} }

type local struct{}

func (local) Run(ctx context.Context, c Command) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var stderr tail
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", setPath + c.Script, "sh"}, c.Args...)...)
	cmd.Stdout, cmd.Stderr = c.Stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err = cmd.Start(); err == nil {
		go feed(stdin, c.Stdin, fail)
		err = cmd.Wait()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code := exit.ExitCode()
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
		return &ExitError{Code: code, Stderr: stderr.String()}
	}
	return err
}

func (local) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (l local) Docker(ctx context.Context) (net.Conn, error) {
	address, source, err := localEngine()
	if err != nil {
		return nil, err
	}
	socket, ok := strings.CutPrefix(address, "unix://")
	if !ok {
		return nil, fmt.Errorf("%s names the engine %q, which is no socket of this machine: choose a local engine, or give that server an `ssh` label in the spec", source, address)
	}
	conn, err := l.Dial(ctx, "unix", socket)
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("you may not use the Docker engine at %s: join the group docker, and log in again", socket)
	}
	return nil, fmt.Errorf("%w at %s: install Docker, or start it", ErrNoDocker, socket)
}

// localEngine gives the address that the docker command would use, and what chose it.
func localEngine() (address, source string, err error) {
	if address := os.Getenv("DOCKER_HOST"); address != "" {
		return address, "DOCKER_HOST", nil
	}
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home(), ".docker"))
	config := struct{ CurrentContext string }{os.Getenv("DOCKER_CONTEXT")}
	if config.CurrentContext == "" {
		if err := readJSON(filepath.Join(dir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", err
		}
	}
	name := config.CurrentContext
	if name == "" || name == "default" {
		return "unix://" + dockerSocket, "", nil
	}
	source = fmt.Sprintf("the Docker context %q", name)
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	if err := readJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return "", "", fmt.Errorf("%s: %w", source, err)
	}
	return meta.Endpoints.Docker.Host, source, nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (local) Folder() string {
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(home(), ".local", "state")
	}
	return filepath.Join(dir, "consolas")
}

func (local) Close() error { return nil }
