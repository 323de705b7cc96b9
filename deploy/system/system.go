// Package system does to a machine's operating system what any platform needs: packages, services,
// the firewall, tunnels and disks. All that it keeps is under /etc/consolas, and one boot hook
// restores it. Every function may be called again, also after it was cut off, and by several
// processes at once.
package system

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"consolas/deploy/host"
)

var (
	//go:embed prelude.sh
	prelude string
	//go:embed install.sh
	installScript string
	//go:embed hook.sh
	hookScript string
)

const (
	installTime = 20 * time.Minute // cloud-init and unattended upgrades may come first
	changeTime  = 5 * time.Minute
)

// run runs a script after the prelude, and says what it was doing if that fails.
func run(ctx context.Context, h host.Host, limit time.Duration, doing, script, stdin string, args ...string) (string, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var out strings.Builder
	err := h.Run(bounded, host.Command{Script: prelude + script, Args: args, Stdin: strings.NewReader(stdin), Stdout: &out})
	switch {
	case err == nil:
		return out.String(), nil
	case ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("%s: not done after %v", doing, limit)
	}
	return "", fmt.Errorf("%s: %w", doing, err)
}

// Program is a command, and the packages that have it.
type Program struct {
	Command string
	Apt     string // the package; empty if it is named as the command
	Dnf     string // packages, of which the first that exists is taken; empty if it is as for apt
	With    string // further packages for apt, taken where they exist
}

// Ensure installs a program from the machine's packages, if it is missing.
func Ensure(ctx context.Context, h host.Host, p Program) error {
	_, err := run(ctx, h, installTime, "installing "+p.Command, installScript+`ensure "$@"`, "", p.Command, p.Apt, p.Dnf, p.With)
	return err
}

// Start starts a service, now and after each boot.
func Start(ctx context.Context, h host.Host, service string) error {
	const script = `
if systemd; then
	systemctl enable --now "$1" >&2
else
	update-rc.d "$1" defaults >&2
	update-rc.d "$1" enable >&2
	service "$1" status >/dev/null 2>&1 || setsid -w service "$1" start >&2 </dev/null
fi`
	_, err := run(ctx, h, changeTime, "starting "+service, script, "", service)
	return err
}

// OnBoot has a script for the POSIX shell run with its arguments at each boot, after the firewall is
// up and before any container starts. It does not run it now. The name is a file's name that holds the
// deployment's id, and replaces an earlier script of that name.
func OnBoot(ctx context.Context, h host.Host, name, script string, args ...string) error {
	_, err := run(ctx, h, changeTime, "adding to the boot hook", hookScript+`lock; on_boot "$@"`, "", append([]string{"50-" + name, script}, args...)...)
	return err
}

// OffBoot undoes OnBoot. The hook itself goes with its last script.
func OffBoot(ctx context.Context, h host.Host, name string) error {
	_, err := run(ctx, h, changeTime, "removing from the boot hook", hookScript+`lock; off_boot "$1"`, "", "50-"+name)
	return err
}
