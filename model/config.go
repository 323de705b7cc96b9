package model

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// Format is the version of the configuration file that this program writes.
const Format = 1

// Status says how much is known about an answer.
type Status string

// The statuses. Optimal and Infeasible are proved.
const (
	Optimal    Status = "optimal"
	Feasible   Status = "feasible"
	Infeasible Status = "infeasible"
	Unknown    Status = "unknown"
)

// Answered reports whether a configuration of this status holds an answer.
func (s Status) Answered() bool { return s == Optimal || s == Feasible }

// Config is an answer, in the form of the configuration file.
type Config struct {
	Format int    `json:"format"`
	App    string `json:"app,omitempty"`
	Basis  Basis  `json:"basis,omitzero"`
	Status Status `json:"status"`
	Costs
	Bound    Money  `json:"bound"`
	Currency string `json:"currency,omitempty"` // of all amounts, if it is known
	// Scope, if present, gives the counts up to which Status was proved, by type or "Machine".
	Scope     map[string]int `json:"scope,omitempty"`
	Catalogs  []Catalog      `json:"catalogs,omitempty"`
	Guesses   []Guess        `json:"guesses,omitempty"`
	Hints     []string       `json:"hints,omitempty"`
	Machines  []Machine      `json:"machines"`
	Instances []Instance     `json:"instances"`
	Broken    []Broken       `json:"broken,omitempty"`
	Conflict  []Culprit      `json:"conflict,omitempty"`
	Diagnosis *Diagnosis     `json:"diagnosis,omitempty"`
	// Alternatives is nil unless they were asked for.
	Alternatives []Outcome `json:"alternatives,omitzero"`
	// Improvement, if present, is a large saving that solving with Problem.Improve would make.
	Improvement *Improvement `json:"improvement,omitempty"`
}

// Improvement is a saving in price, and the running instances that it would disturb.
type Improvement struct {
	Saving Money `json:"saving"`
	Moves  int   `json:"moves"`
}

// Costs is the figure that the solver minimises, and its parts. Cost is more than their sum where
// Price lies below the previous configuration's.
type Costs struct {
	Cost    Money `json:"cost"`
	Price   Money `json:"price"`
	Penalty Money `json:"penalty"`
	Change  Money `json:"change"`
}

// Better reports whether c is to be preferred: a lower cost, or the same at a lower price.
func (c Costs) Better(other Costs) bool {
	return c.Cost < other.Cost || c.Cost == other.Cost && c.Price < other.Price
}

// Machine is one rented machine. Resources and Reserved, in base units, let it stay after its
// offer has left the catalogue.
type Machine struct {
	Name      string            `json:"name"`
	Offer     string            `json:"offer"`
	Price     Money             `json:"price"`
	Parts     Parts             `json:"parts,omitzero"` // of Price
	Labels    map[string]string `json:"labels,omitempty"`
	Resources map[string]int64  `json:"resources,omitempty"`
	Reserved  map[string]int64  `json:"reserved,omitempty"`
}

// NewMachine returns the record of a machine of an offer.
func (s *Spec) NewMachine(name string, o *Offer) Machine {
	byName := func(amounts []int64) map[string]int64 {
		named := map[string]int64{}
		for r, amount := range amounts {
			if amount != 0 {
				named[s.Resources[r].Name] = amount
			}
		}
		return named
	}
	return Machine{name, o.Name, o.Price, o.Parts, o.Labels, byName(o.Has), byName(o.Reserved)}
}

// Instance is one running copy of a component. Price and Volumes still tell what it costs and
// that it keeps data after its type has left the spec.
type Instance struct {
	Name    string              `json:"name"`
	Type    string              `json:"type"`
	Host    string              `json:"host,omitempty"`
	Ports   map[string]int      `json:"ports,omitempty"`
	Links   map[string][]string `json:"links,omitempty"`
	Attrs   map[string]Value    `json:"attrs,omitempty"`
	Price   Money               `json:"price,omitempty"`
	Volumes map[string]string   `json:"volumes,omitempty"`
}

// NewInstance returns the record of an instance of c, with nothing chosen yet.
func (c *Component) NewInstance(name string) Instance {
	return Instance{Name: name, Type: c.Name, Price: c.Price, Volumes: c.Volumes}
}

// Broken is one breach of a preference. Instances names the instances and machines of its tuple.
type Broken struct {
	Rule      string   `json:"rule"`
	Instances []string `json:"instances"`
	Weight    Money    `json:"weight"`
}

// Culprit is one member of a conflict.
type Culprit struct {
	Rule   string `json:"rule"`
	At     string `json:"at"`
	Source string `json:"source,omitempty"` // the text at that place
	// Doubtful is set if the other members were not shown to hold together without this one.
	Doubtful bool `json:"doubtful,omitempty"`
}

// Value is the value of an attribute. The zero Value is no value.
type Value struct {
	Kind ValueKind
	Int  int64 // 0 or 1 for a bool
	Text string
}

// ValueKind is the type of an attribute.
type ValueKind uint8

// The types of attribute.
const (
	IntValue ValueKind = iota + 1
	BoolValue
	TextValue
)

// String writes the value as a spec does.
func (v Value) String() string {
	switch v.Kind {
	case BoolValue:
		return strconv.FormatBool(v.Int != 0)
	case TextValue:
		return strconv.Quote(v.Text)
	case IntValue:
		return strconv.FormatInt(v.Int, 10)
	}
	return "none"
}

// MarshalJSON writes a number, a boolean or a string.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Kind == TextValue {
		return json.Marshal(v.Text)
	}
	return []byte(v.String()), nil
}

// UnmarshalJSON reads a whole number, a boolean or a string.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	switch text := string(data); {
	case text == "true":
		*v = Value{Kind: BoolValue, Int: 1}
	case text == "false":
		*v = Value{Kind: BoolValue}
	case text[0] == '"':
		*v = Value{Kind: TextValue}
		return json.Unmarshal(data, &v.Text)
	default:
		*v = Value{Kind: IntValue}
		if v.Int, err = strconv.ParseInt(text, 10, 64); err != nil {
			return fmt.Errorf("an attribute is a whole number, true, false or a string, not %s", text)
		}
	}
	return nil
}
