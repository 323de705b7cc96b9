package route

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"consolas/deploy/work"
)

// Programs read the hosts file at any moment, from its start to its end, in pieces and with no lock, and since it
// is mounted it cannot be swapped for another. So no line ever moves. New lines are appended first, and then the
// first byte of each old one becomes '#': a reader that finds an old line gone is yet to come to the new. When no
// name is steered the file is cut back. No line lies across the end of a piece, so that too tears none.

// plainHosts is the file while no name is steered, and always its start.
const plainHosts = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\nff02::1\tip6-allnodes\nff02::2\tip6-allrouters\n"

// piece is the least that a C library reads at once.
const piece = 1024

// steering is the sorted lines that follow plainHosts.
type steering struct{ lines []string }

func newSteering(names map[string][]work.Copy) (*steering, error) {
	var lines []string
	for name, copies := range names {
		if name == "" || len(name) > 253 || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == '#' }) {
			return nil, fmt.Errorf("%q is not a name that can be looked up", name)
		}
		for _, c := range copies {
			if address, err := netip.ParseAddr(c.Address); err == nil {
				lines = append(lines, fmt.Sprintf("%s\t%s\n", address, name))
			}
		}
	}
	slices.Sort(lines)
	return &steering{slices.Compact(lines)}, nil
}

// edit returns what a file becomes.
func (s *steering) edit(old string) string {
	if len(s.lines) == 0 {
		return plainHosts
	}
	rest, ours := strings.CutPrefix(old, plainHosts)
	if !ours {
		rest = ""
	}
	next := []byte(plainHosts)
	kept := make([]bool, len(s.lines))
	for line := range strings.Lines(rest) {
		if i, wanted := slices.BinarySearch(s.lines, line); wanted {
			kept[i] = true
		} else if line != "\n" {
			line = "#" + strings.TrimSuffix(line[1:], "\n") + "\n"
		}
		next = append(next, line...)
	}
	for i, line := range s.lines {
		if kept[i] {
			continue
		}
		if room := piece - len(next)%piece; room < len(line) {
			next = append(next, strings.Repeat("\n", room)...)
		}
		next = append(next, line...)
	}
	return string(next)
}
