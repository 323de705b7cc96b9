// Package cloudtest holds the conformance test that every driver passes, and the seam between a
// cloud's test service and the machines behind it.
package cloudtest

import (
	"net/netip"

	"consolas/deploy/cloud"
)

// Backing stands behind the machines that a test service reports. The service's proxy calls it as the
// cloud's own state changes. Machines and disks go by the cloud's ids. Several clouds may share one.
type Backing interface {
	// Boot starts a machine, which runs the user data. It need not wait for that.
	Boot(b Boot) error
	// Console is what the machine has written to its console so far.
	Console(machine string) string
	// Halt ends a machine for good. An unknown one is ignored.
	Halt(machine string) error
	// Running reports whether a machine is there, so that the service can report a killed one as stopped.
	Running(machine string) bool

	// Address gives out a public address that leads nowhere yet. No other may be reported to a driver.
	Address() netip.Addr
	// Lead translates a public address to one of a machine's private ones or, with no machine, to nothing.
	// If the two addresses are the same, packets reach the machine as they are.
	// A machine's own connections leave from the address that leads to its first private one.
	Lead(public netip.Addr, machine string, private netip.Addr) error
	// Admit sets all that reaches a machine from outside its network.
	Admit(machine string, rules []cloud.Rule) error

	// Plug shows a disk to a machine at a device path. A disk is blank when first plugged.
	Plug(disk string, gib int, machine, device string) error
	// Unplug takes it away again, and Discard ends its content.
	Unplug(disk string) error
	Discard(disk string) error
}

// Boot describes a machine to start.
type Boot struct {
	Machine  string
	Network  string       // machines with the same text reach each other's private addresses
	Private  netip.Prefix // its address, with the length of its subnet
	UserData []byte
}
