package system

import (
	"context"

	"consolas/deploy/host"
)

// Script makes a platform's own script whole, for OnBoot: it may use what prelude.sh defines.
func Script(text string) string { return prelude + text }

// Run runs a platform's own script, which may use what prelude.sh and install.sh define. An error says what it was doing.
func Run(ctx context.Context, h host.Host, doing, script, stdin string, args ...string) (string, error) {
	return run(ctx, h, installTime, doing, installScript+script, stdin, args...)
}
