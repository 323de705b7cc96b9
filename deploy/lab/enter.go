//go:build e2e

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// runVariable names the run's scratch folder, inside the namespaces. The value "off" keeps a test binary
// outside them, for the suites that need no lab.
const runVariable = "CONSOLAS_LAB"

// Enter builds what the cache lacks, runs the test binary again in new namespaces, and exits as that does.
// It returns only inside them.
func Enter() {
	if os.Getenv(runVariable) != "" {
		return
	}
	err := runInside()
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // a wrapped one is the lab's failure, not the tests'
		os.Exit(max(exit.ExitCode(), 1))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab: cannot run on this machine (see docs/testing.md):", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runInside() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	if _, err := cachedParts(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	run, lock, err := newRun()
	if err != nil {
		return err
	}
	defer lock.Close()

	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-euc", source("scripts/enter.sh"), "lab", self)
	cmd.Args = append(cmd.Args, os.Args[1:]...)
	cmd.Env = append(os.Environ(), runVariable+"="+run, "SSL_CERT_FILE="+filepath.Join(run, "lab.pem"),
		"SSH_AUTH_SOCK=", "DOCKER_HOST=", "NO_PROXY=*", "no_proxy=*", "AWS_EC2_METADATA_DISABLED=true")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, tied()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err = cmd.Start(); err == nil {
		go func() {
			<-signals
			_ = cmd.Process.Kill()
		}()
		err = cmd.Wait()
	}
	if failed := clearRun(run); failed != nil {
		fmt.Fprintln(os.Stderr, "lab: left for the next run to clear:", failed)
	}
	return err
}

// tied makes a child die with this process.
func tied() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// newRun clears what killed runs have left, and makes a scratch folder that is in use while its lock is held.
func newRun() (string, *flock.Flock, error) {
	all := flock.New(filepath.Join(cacheFolder, "runs.lock"))
	if err := all.Lock(); err != nil {
		return "", nil, err
	}
	defer all.Close()
	others, _ := filepath.Glob(filepath.Join(cacheFolder, "run-*"))
	for _, other := range others {
		lock := flock.New(filepath.Join(other, "lock"))
		if free, _ := lock.TryLock(); free {
			_ = clearRun(other) // the next run tries again
		}
		lock.Close()
	}
	run, err := os.MkdirTemp(cacheFolder, "run-")
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(run, "lock"))
	if err := errors.Join(lock.Lock(), os.Chmod(run, 0o755), writeCertificate(run)); err != nil {
		return "", nil, err
	}
	return run, lock, makeRunGroups(run)
}

// clearRun removes a run's cgroups and files. Its loop devices have gone with its processes.
func clearRun(run string) error {
	groups, err := runGroups(run)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, group := range groups {
		if err := await(func() error { return removeGroup(group) }); err != nil {
			return err
		}
	}
	return os.RemoveAll(run)
}

// output runs a command and gives what it printed, trimmed. The error has all that it said.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%w\n%s%s", err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}

// shell runs a script on the operator's machine.
func shell(script string, args ...string) error {
	_, err := output(exec.Command("sh", append([]string{"-euc", script, "lab"}, args...)...))
	return err
}
