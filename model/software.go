package model

import (
	"slices"
	"strings"
	"time"
)

// Software is what a component has in place of containers: scripts that run as root on its
// instances' machines. It may have none, as one that only holds a machine does.
//
// An instance comes up in this order, and a script that is not there is passed over:
//
//	create
//	pre_configure_source, pre_configure_target    for each link that it has
//	configure
//	post_configure_source, post_configure_target  likewise
//	start
//	add_target, add_source                        likewise
//
// It goes down by remove_target and remove_source for each link, then stop, then delete. A link that
// is made or dropped between running instances runs only its own scripts.
//
// Only Run.After orders instances. It has no cycle, and holds every other component whose outputs
// the lifecycle reads and every target of a link that has scripts.
//
// Of the rest of Run, software has only Bindings (with no Target), Expose, Labels, Aliases, Uses, After,
// and Storage with its VolumeMounts, whose paths are the machine's. It listens on the machine's own network.
type Software struct {
	Scripts   map[string]Script            // by operation: those of the lifecycle, and any that are run by hand
	Links     map[string]map[string]Script // by link, then by one of LinkOperations
	Inputs    map[string]Input             // variables of all its scripts; a script's own win
	Artifacts map[string]Content           // by path within the folder that the scripts run in

	OS      OS
	Network string // an existing network that its machine is on, or empty; see District.Network and NetworkLabel
	Keep    bool   // it keeps data on its machine, so Component.Volumes has KeptData
}

// KeptData is the key of Component.Volumes that stands for all that software keeps on its machine.
// It is no key of Run.Storage.
const KeptData = "/"

// The operations of the lifecycle.
const (
	Create    = "create"
	Configure = "configure"
	Start     = "start"
	Stop      = "stop"
	Delete    = "delete"
)

// Lifecycle lists its operations in order.
func Lifecycle() []string { return []string{Create, Configure, Start, Stop, Delete} }

// The operations of a link. Its source is the instance that has it.
const (
	PreConfigureSource  = "pre_configure_source"
	PreConfigureTarget  = "pre_configure_target"
	PostConfigureSource = "post_configure_source"
	PostConfigureTarget = "post_configure_target"
	AddTarget           = "add_target"
	AddSource           = "add_source"
	RemoveTarget        = "remove_target"
	RemoveSource        = "remove_source"
)

// LinkOperations lists them in order.
func LinkOperations() []string {
	return []string{
		PreConfigureSource, PreConfigureTarget, PostConfigureSource, PostConfigureTarget,
		AddTarget, AddSource, RemoveTarget, RemoveSource,
	}
}

// RunsOnTarget reports whether a link's operation runs on the target's machine, not the source's.
// Either way it has the source's inputs and artifacts.
func RunsOnTarget(operation string) bool {
	return slices.Contains([]string{PreConfigureTarget, PostConfigureTarget, AddSource, RemoveSource}, operation)
}

// Script is the program of one operation. Its first line may name an interpreter with "#!"; else it
// is for bash. Inputs reach it as environment variables, never as part of its text.
type Script struct {
	Content
	Inputs map[string]Input
	// Outputs names the values that it gives: by a line NAME=value in the file $CONSOLAS_OUTPUTS or,
	// as TOSCA has it, by a variable that a shell script has set when it ends.
	Outputs []string
	Timeout time.Duration // of one try; 0 for Deploy.Patience
	Retries int           // further tries after a failure
	At      Pos
}

// Content is the operator's file or, for an artifact, folder; or else a text. Only deployment reads the file.
type Content struct {
	File string // joined as Secret.File is; empty for a text
	Text string
}

// Input is a text that is known when deploying: its parts, joined.
type Input []Part

// Part is a Fact if it has one, or else a Secret if that is not zero, or else Text.
type Part struct {
	Text   string
	Secret Secret
	Fact   *Fact
}

// Secret reports whether any part is a secret.
func (in Input) Secret() bool {
	return slices.ContainsFunc(in, func(p Part) bool { return p.Secret != Secret{} })
}

// Fact is something about instances. They are found by starting at the instance itself or at all
// those of Component (with its subtypes), and following Links. The values of several are joined by
// commas, in the order of their names; none gives an empty text.
//
// In a script of a link, a path from the instance itself that starts with that link leads to the one
// target that the script runs for.
type Fact struct {
	Component string // empty for the instance itself
	Links     []string
	Kind      FactKind
	Name      string // of the port, attribute or output
	Operation string // whose output it is; never that of a link
}

// FactKind says what a Fact reads.
type FactKind uint8

// The kinds of fact.
const (
	AddressFact       FactKind = iota // where the deployment's other machines reach its machine; an external instance's own address
	PublicAddressFact                 // where clients reach its machine
	NameFact                          // the instance's name
	PortFact                          // the number of a port or endpoint
	AttrFact                          // an attribute, with no quotes
	OutputFact                        // what the last run of an operation gave
)

// Workflow is a set of steps that is run by hand.
type Workflow struct {
	Name  string
	Steps []Step // each after all that it waits for
	At    Pos
}

// Step runs an operation on every instance of a component and its subtypes.
type Step struct {
	Name      string
	Component string
	Operation string           // a key of its Software.Scripts
	Inputs    map[string]Input // win over the script's; "the instance itself" is the one that it runs on
	After     []string         // the steps that must have succeeded
}

// Output is a value that is shown after deploying. It holds no secret, and each fact names a component.
type Output struct {
	Name  string
	Value Input
	At    Pos
}

// Workflow returns the workflow of that name, or nil.
func (s *Spec) Workflow(name string) *Workflow {
	return find(s.Workflows, func(w *Workflow) bool { return w.Name == name })
}

// OSLabel is the label of an offer whose machines come with an operating system, such as "debian 12".
// A machine of any other offer is to be given the one that its software needs.
const OSLabel = "os"

// OS is an operating system, in lower case. An empty field stands for any. Rules see to it that
// all the software on one machine agrees.
type OS struct {
	Name    string `json:"name"`              // "linux" for any of its distributions, or one such as "debian" or "ubuntu", or "windows"
	Version string `json:"version,omitempty"` // such as "12" or "22.04"
}

// ParseOS reads a name and perhaps a version, such as "Debian 12" or "ubuntu-22.04".
func ParseOS(text string) OS {
	text = strings.ToLower(strings.TrimSpace(text))
	if i := strings.IndexAny(text, "0123456789"); i > 0 {
		return OS{strings.TrimRight(text[:i], " -_:"), text[i:]}
	}
	return OS{Name: text}
}

func (o OS) String() string { return strings.TrimSpace(o.Name + " " + o.Version) }

// Agrees reports whether one system can be both. Version 12 agrees with 12.4.
func (o OS) Agrees(other OS) bool {
	covers := func(a, b OS) bool {
		return a.Name == "" || a.Name == "linux" && !strings.HasPrefix(b.Name, "windows") ||
			a.Name == b.Name && (a.Version == "" || strings.HasPrefix(b.Version+".", a.Version+"."))
	}
	return covers(o, other) || covers(other, o)
}
