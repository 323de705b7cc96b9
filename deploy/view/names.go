package view

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The longest names. A Swarm service is called APP_INSTANCE, which has to be one DNS label.
const (
	LongestLabel    = 63
	LongestApp      = 20
	LongestInstance = 42
	digestLength    = 8
)

// Label turns any text into a DNS label that starts with a letter, which every format accepts as a name.
func Label(text string, most int) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !isLetter(r) && !isDigit(r) })
	if len(words) == 0 || isDigit(rune(words[0][0])) {
		words = append([]string{"x"}, words...)
	}
	name := strings.Join(words, "-")
	return strings.TrimRight(name[:min(len(name), most)], "-")
}

// Digested is a label that depends on nothing but the parts, and tells them from all others.
func Digested(text string, most int, parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return Label(text, most-digestLength-1) + "-" + hex.EncodeToString(sum[:digestLength/2])
}

// Lasting names what outlives a configuration, such as a machine. No other name can change it.
func Lasting(text string, most int) string {
	if Label(text, most) == text {
		return text
	}
	return Digested(text, most, text)
}

// Variable turns any text into the name of an environment variable.
func Variable(text string) string {
	return strings.ToUpper(strings.ReplaceAll(Label(text, 2*LongestLabel), "-", "_"))
}

// Names is one namespace.
type Names struct {
	given map[string]string
	taken map[string]bool
}

// NewNames returns an empty namespace.
func NewNames() *Names { return &Names{map[string]string{}, map[string]bool{}} }

// Take gives a key the valid name that it wants or, if another key has that, one with a digest.
func (n *Names) Take(key, wanted string) string {
	if name, known := n.given[key]; known {
		return name
	}
	name := wanted
	for n.taken[name] {
		name = Digested(wanted, LongestInstance, key, name)
	}
	n.given[key], n.taken[name] = name, true
	return name
}

// Len is the number of names that are taken.
func (n *Names) Len() int { return len(n.taken) }

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }

// Spelled reports whether the text has only letters, digits and the marks, and is not empty.
func Spelled(text, marks string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !isLetter(r) && !isDigit(r) && !strings.ContainsRune(marks, r)
	})
}

// IsIdentifier reports whether a shell can have a variable of that name.
func IsIdentifier(text string) bool { return Spelled(text, "_") && !isDigit(rune(text[0])) }
