//go:build e2e

package lab

import (
	"fmt"
	"os"
)

// offered is the repository that hosts get in place of the usual one, or empty.
var offered string

// Offer makes the hosts' package repository hold just these packages, and all that they need. A TestMain calls it before Main.
func Offer(packages ...string) {
	if os.Getenv(runVariable) == "off" {
		return
	}
	base, err := Cached("base", source("scripts/base.sh"))
	if err == nil {
		offered, err = Cached("packages", source("scripts/packages.sh"), append([]string{base}, packages...)...)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab: cannot fetch packages (see docs/testing.md):", err)
		os.Exit(1)
	}
}
