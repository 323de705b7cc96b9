//go:build e2e

package lab

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"sync"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
)

// BackingOptions describes the image that a cloud's machines boot.
type BackingOptions struct {
	Kubernetes bool
	NoDocker   bool
	User       string // that the image has, with sudo but with no key; by default there is only root
}

// Backing is a cloudtest.Backing with a host behind each machine. A machine admits nothing before Admit,
// and nobody can log in before its user data has run. The first address of a subnet is the gateway's.
type Backing struct {
	lab     *Lab
	options BackingOptions

	mu       sync.Mutex
	machines map[string]*Host        // until they are halted
	rules    map[string][]cloud.Rule // by machine, which may not have booted yet
	led      map[netip.Addr]*network // where each public address is translated
	disks    map[string]*disk
	peak     int
}

var _ cloudtest.Backing = (*Backing)(nil)

// Backing makes a Backing whose machines and disks end with the test.
func (l *Lab) Backing(o BackingOptions) *Backing {
	b := &Backing{
		lab: l, options: o, machines: map[string]*Host{}, rules: map[string][]cloud.Rule{},
		led: map[netip.Addr]*network{}, disks: map[string]*disk{},
	}
	l.t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, d := range b.disks {
			d.release()
		}
	})
	return b
}

// Boot starts a machine, and does not wait for it.
func (b *Backing) Boot(boot cloudtest.Boot) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.machines[boot.Machine] != nil {
		return fmt.Errorf("machine %s has booted already", boot.Machine)
	}
	h, err := b.add(boot)
	if err != nil {
		return err
	}
	b.machines[boot.Machine] = h
	b.peak = max(b.peak, len(b.machines))
	if len(boot.UserData) > 0 {
		if err := os.WriteFile(h.folder+"/dev/user-data", boot.UserData, 0o600); err != nil {
			return err
		}
	}
	if err := h.network.change(func() { h.network.admits[h] = b.rules[boot.Machine] }); err != nil {
		return err
	}
	return h.start()
}

func (b *Backing) add(boot cloudtest.Boot) (*Host, error) {
	b.lab.mu.Lock()
	defer b.lab.mu.Unlock()
	o := HostOptions{Name: boot.Machine, NoDocker: b.options.NoDocker, Kubernetes: b.options.Kubernetes, Network: "cloud " + boot.Network, User: b.options.User}
	n, err := b.lab.network(o.Network)
	if err != nil {
		return nil, err
	}
	return b.lab.add(o, n, boot.Private)
}

// Host is the host behind a machine, or nil. Its Kill stops the machine, and its Cut only makes it unreachable.
func (b *Backing) Host(machine string) *Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.machines[machine]
}

// At is the host that a public address leads to, or nil.
func (b *Backing) At(public netip.Addr) *Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.led[public]
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.leads[public].host
}

// Machines lists those that have booted and were not halted, killed ones too.
func (b *Backing) Machines() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.machines))
}

// Peak is the most Machines that there have been at once, since the start or the last ResetPeak.
func (b *Backing) Peak() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.peak
}

// ResetPeak begins the count again, from the machines that there are now.
func (b *Backing) ResetPeak() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.peak = len(b.machines)
}

// Console is what the machine's boot and its user data have printed.
func (b *Backing) Console(machine string) string {
	h := b.Host(machine)
	if h == nil {
		return ""
	}
	text, _ := os.ReadFile(h.console())
	return string(text)
}

// Running reports whether a machine has booted, and was neither killed nor halted.
func (b *Backing) Running(machine string) bool {
	h := b.Host(machine)
	return h != nil && h.running()
}

// Halt ends a machine. Its addresses then lead nowhere, and its disks are unplugged.
func (b *Backing) Halt(machine string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.machines[machine]
	if h == nil {
		return nil
	}
	h.Kill()
	delete(b.machines, machine)
	for _, d := range b.disks {
		if d.host == h {
			d.release()
		}
	}
	return h.network.change(func() {
		maps.DeleteFunc(h.network.leads, func(_ netip.Addr, to lead) bool { return to.host == h })
	})
}

// Address gives out a new public address.
func (b *Backing) Address() netip.Addr { return newPublic() }

// Lead changes where new connections to a public address go. Those that exist go on, unless the address
// moves to another network.
func (b *Backing) Lead(public netip.Addr, machine string, private netip.Addr) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.machines[machine]
	if h == nil && machine != "" {
		return fmt.Errorf("there is no machine %s", machine)
	}
	if old := b.led[public]; old != nil && (h == nil || h.network != old) {
		delete(b.led, public)
		if err := old.change(func() { delete(old.leads, public) }); err != nil {
			return err
		}
	}
	if h == nil {
		return nil
	}
	b.led[public] = h.network
	return h.network.lead(public, lead{h, private})
}

// Admit sets which new connections reach a machine at its public addresses.
func (b *Backing) Admit(machine string, rules []cloud.Rule) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rules[machine] = slices.Clone(rules)
	h := b.machines[machine]
	if h == nil {
		return nil
	}
	return h.network.change(func() { h.network.admits[h] = b.rules[machine] })
}
