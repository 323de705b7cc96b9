package proxy

import (
	"fmt"
	"strconv"
	"strings"
)

// Commands of HAProxy's runtime API.
const (
	// AskState is answered with what ParseState reads.
	AskState = "show info; show servers state copies"
	// Last tells a process that none will follow it, so that it serves its clients itself while it stops.
	Last = "experimental-mode on; set var proc.last int(1)"
)

// nowhere is a slot's address until its copy's name has been looked up.
const nowhere = "127.0.0.1"

// State is what a running HAProxy says of itself.
type State struct {
	Settings string
	Slots    []Slot
}

// Slot is one of its servers.
type Slot struct {
	Backend
	Trial  bool // it gets no clients yet
	Found  bool // its name has an address
	Passes bool // its last check
}

// Serving lists the backends that get clients, by slot.
func (s State) Serving() []Backend {
	all := make([]Backend, len(s.Slots))
	for i, slot := range s.Slots {
		if !slot.Trial {
			all[i] = slot.Backend
		}
	}
	return all
}

// ParseState reads the answer to AskState. The columns are those of format 1 in HAProxy's management guide.
func ParseState(answer string) (State, error) {
	const (
		name, address, operation, admin, result, fqdn, port = 3, 4, 5, 6, 11, 17, 18

		running, passed          = "2", "3"
		forcedMaint, forcedDrain = 0x01, 0x08
	)
	var s State
	for line := range strings.Lines(answer) {
		f := strings.Fields(line)
		if len(f) == 2 && strings.EqualFold(f[0], "description:") {
			s.Settings = f[1]
		}
		if len(f) <= port || f[1] != "copies" || f[name] != "s"+strconv.Itoa(len(s.Slots)) {
			continue
		}
		var slot Slot
		if flags, _ := strconv.Atoi(f[admin]); flags&forcedMaint == 0 {
			slot.Name = f[fqdn]
			slot.Port, _ = strconv.Atoi(f[port])
			slot.Trial = flags&forcedDrain != 0
			slot.Found = f[address] != nowhere && f[address] != "-"
			slot.Passes = slot.Found && f[operation] == running && f[result] == passed
		}
		s.Slots = append(s.Slots, slot)
	}
	if s.Settings == "" || len(s.Slots) == 0 {
		return State{}, fmt.Errorf("HAProxy did not tell its state: %.200q", answer)
	}
	return s, nil
}

// Try is the command that puts a slot's backend on trial. It empties the slot first: a trial that was cut
// short has left the name there, and HAProxy looks up only one that changes.
func (h HAProxy) Try(slot int) string {
	b := h.Slots[slot]
	return h.Free(slot) + "; " + set(slot, "fqdn "+b.Name, fmt.Sprintf("addr %s port %d", nowhere, b.Port), "state drain", "health down")
}

// Admit is the command that ends a trial, and gives the backend clients.
func (h HAProxy) Admit(slot int) string { return set(slot, "state ready") }

// Free is the command that empties a slot. Its connections go on.
func (h HAProxy) Free(slot int) string { return set(slot, "state maint", "fqdn "+h.Self) }

func set(slot int, changes ...string) string {
	for i, c := range changes {
		changes[i] = fmt.Sprintf("set server copies/s%d %s", slot, c)
	}
	return strings.Join(changes, "; ")
}
