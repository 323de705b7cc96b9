package cloudtest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"consolas/deploy/cloud"
)

// Pretend is a Backing that runs nothing, and remembers what it was told. Its addresses are from the ranges
// for documentation. Its zero value is ready.
type Pretend struct {
	mu       sync.Mutex
	given    int
	machines map[string]Boot
	rules    map[string][]cloud.Rule
	leads    map[netip.Addr]lead
	plugs    map[string]plug
}

type lead struct {
	machine string
	private netip.Addr
}

type plug struct{ machine, device string }

// lock also makes the maps; it returns the unlock.
func (p *Pretend) lock() func() {
	p.mu.Lock()
	if p.machines == nil {
		p.machines, p.rules = map[string]Boot{}, map[string][]cloud.Rule{}
		p.leads, p.plugs = map[netip.Addr]lead{}, map[string]plug{}
	}
	return p.mu.Unlock
}

// Key is a public key that depends only on the text. A pretended machine's host key is that of its id.
func Key(text string) string {
	seed := sha256.Sum256([]byte(text))
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed[:]).Public())
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// Boot implements Backing.
func (p *Pretend) Boot(b Boot) error {
	defer p.lock()()
	if _, ok := p.machines[b.Machine]; ok {
		return fmt.Errorf("machine %s is booted twice", b.Machine)
	}
	p.machines[b.Machine] = b
	return nil
}

// Console shows a host key, if the user data would.
func (p *Pretend) Console(machine string) string {
	defer p.lock()()
	if !strings.Contains(string(p.machines[machine].UserData), cloud.KeyBegin) {
		return ""
	}
	return fmt.Sprintf("[    0.000000] Linux\r\n%s %s %s\r\nlogin: ", cloud.KeyBegin, Key(machine), cloud.KeyEnd)
}

// Halt implements Backing. A test calls it to kill a machine.
func (p *Pretend) Halt(machine string) error {
	defer p.lock()()
	delete(p.machines, machine)
	return nil
}

// Running implements Backing.
func (p *Pretend) Running(machine string) bool {
	defer p.lock()()
	_, ok := p.machines[machine]
	return ok
}

// Address implements Backing. It starts over after 762.
func (p *Pretend) Address() netip.Addr {
	defer p.lock()()
	address := [][4]byte{{192, 0, 2}, {198, 51, 100}, {203, 0, 113}}[p.given/254%3]
	address[3] = byte(p.given%254 + 1)
	p.given++
	return netip.AddrFrom4(address)
}

// Lead implements Backing.
func (p *Pretend) Lead(public netip.Addr, machine string, private netip.Addr) error {
	defer p.lock()()
	p.leads[public] = lead{machine, private}
	return nil
}

// Admit implements Backing.
func (p *Pretend) Admit(machine string, rules []cloud.Rule) error {
	defer p.lock()()
	p.rules[machine] = cloud.SortRules(slices.Clone(rules))
	return nil
}

// Plug implements Backing.
func (p *Pretend) Plug(disk string, _ int, machine, device string) error {
	defer p.lock()()
	if at, ok := p.plugs[disk]; ok && at.machine != machine {
		return fmt.Errorf("disk %s is still plugged into %s", disk, at.machine)
	}
	p.plugs[disk] = plug{machine, device}
	return nil
}

// Unplug implements Backing.
func (p *Pretend) Unplug(disk string) error {
	defer p.lock()()
	delete(p.plugs, disk)
	return nil
}

// Discard implements Backing.
func (p *Pretend) Discard(disk string) error { return p.Unplug(disk) }

// Booted is how a running machine was started.
func (p *Pretend) Booted(machine string) Boot {
	defer p.lock()()
	return p.machines[machine]
}

// Admitted is what reaches a machine, sorted.
func (p *Pretend) Admitted(machine string) []cloud.Rule {
	defer p.lock()()
	return p.rules[machine]
}

// Led is where a public address leads.
func (p *Pretend) Led(public netip.Addr) (machine string, private netip.Addr) {
	defer p.lock()()
	return p.leads[public].machine, p.leads[public].private
}

// Plugged is where a disk is.
func (p *Pretend) Plugged(disk string) (machine, device string) {
	defer p.lock()()
	return p.plugs[disk].machine, p.plugs[disk].device
}
