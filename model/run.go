package model

import (
	"cmp"
	"iter"
	"time"
)

// Run says how a component's instances run. Solving does not read it.
type Run struct {
	Container             // the main one
	Others    []Container // sidecars and init containers, in the order that they start
	Software  *Software   // in place of containers, or nil

	Endpoints map[string]Endpoint // by name; they share one set of names with the ports
	Bindings  map[string]Binding  // one for each of the component's Ports
	Expose    map[string]Expose   // by port or endpoint; those that are not here stay private
	Storage   map[string]Volume   // by name; one for each that a VolumeMount names
	Labels    map[string]string

	Aliases []string             // further names that the component is found under
	Uses    []string             // the components whose names must resolve
	Follows []string             // the components whose addresses it looks up only as it starts, so that it is replaced with them; nil if not stated
	After   map[string]Condition // by component: what it must reach before this one starts

	// Address says where an external component is, as Secret.Template does, but perhaps with no variable.
	Address string

	Idle        bool   // runs nothing, and only holds its machine
	Job         bool   // runs to its end
	Schedule    string // of a job that recurs, as cron writes it
	Restart     Restart
	Scale       *Scaling // or nil
	HostNetwork bool
}

// Container is one program of an instance.
type Container struct {
	Name    string // empty for the main one
	Init    bool   // runs to its end before the next starts
	Image   string
	Command []string // replaces the image's entrypoint, and its default arguments too; nil leaves them
	Args    []string // follow the command or entrypoint, in place of the image's default arguments
	Workdir string
	User    string // a name or number, perhaps with ":group"

	Env        map[string]string // variable to value
	Secrets    map[string]Secret // variable to where its value is found
	SecretSets []string          // secrets of the platform, each key of which becomes a variable
	Mounts     map[string]Mount  // by path in the container
	Health     *Health           // or nil, which leaves the image's own

	Needs  []Need           // this container's part of Component.Needs
	Limits map[string]int64 // by resource name: the most that it may use

	Privileged        bool
	ReadOnly          bool // its root file system
	AddCaps, DropCaps []string
}

// Secret says where a value is read when deploying. One of Env, File, Template and Platform is set.
type Secret struct {
	Env      string `json:"env,omitempty"`      // a variable of the operator's environment
	File     string `json:"file,omitempty"`     // a path, already joined to the folder of the file that names it
	Template string `json:"template,omitempty"` // a text in which each ${NAME} is a variable of the operator's environment, and $$ is $
	Platform string `json:"platform,omitempty"` // a secret that the platform has already
	Key      string `json:"key,omitempty"`      // within Platform; empty for all of it
}

// Endpoint is a port of the instance alone, which other instances reach under the component's name.
type Endpoint struct {
	Port      int      // that others connect to
	Target    int      // that the container listens on
	Protocols []string // one or more of "tcp", "udp" and "sctp"
	Balance   string   // "round-robin", "client" (each client keeps to one instance) or "none"
}

// Binding says how a port of the machine leads into the container.
type Binding struct {
	Target    int      // that the container listens on; 0 for the machine's own number
	Protocols []string // as in Endpoint
	Loopback  bool     // only the machine itself can reach it
}

// Expose opens a port or endpoint to the public.
type Expose struct {
	Domain string // the name to serve it under, or empty
	Port   int    // the public number of an endpoint; 0 for its own
}

// Volume is storage that keeps data.
type Volume struct {
	Size     int64  // in bytes, or 0 if not stated
	Shared   bool   // one for all instances that name it, in place of one for each
	Platform string // the name of a volume that the platform has already, or empty
	At       Pos
}

// MountKind says where a mount's content comes from.
type MountKind uint8

// The kinds of mount, and what Mount.Source then is.
const (
	VolumeMount   MountKind = iota // a key of Run.Storage
	HostMount                      // a path on the machine
	FileMount                      // the operator's file or folder, joined as Secret.File is
	TextMount                      // the content itself
	SecretMount                    // empty: see Mount.Secret
	PlatformMount                  // a configuration that the platform has already
	ScratchMount                   // the name of a folder that the instance's containers share and that goes with it
)

// Mount is a file or folder that a container sees.
type Mount struct {
	Kind     MountKind
	Source   string
	Subpath  string // the part of the source that is mounted; of a PlatformMount, the key
	Secret   Secret
	Writable bool
	Keep     bool   // it keeps data
	Relative bool   // a HostMount's path was written relative to the spec's folder
	Mode     uint32 // the permission bits of a file, or 0 if not stated
	Memory   bool   // a ScratchMount is held in memory
	Size     int64  // the most that a ScratchMount holds, or 0
}

// Health says how to tell that a container works: Command succeeds, or Port accepts a connection
// and, if there is a Path, answers an HTTP request for it. A zero timing is the platform's default.
type Health struct {
	Off     bool // no check, not even the image's own
	Command []string
	Port    string // the name of a port or endpoint
	Path    string
	TLS     bool

	Interval, Timeout time.Duration
	Grace             time.Duration // after the start, during which failures do not count
	Retries           int
}

// Condition is a state that a component reaches.
type Condition string

// The conditions that a start can wait for.
const (
	Started Condition = "started"
	Healthy Condition = "healthy"
	Done    Condition = "done"
)

// Restart says when a container that has ended starts again.
type Restart string

// The restart policies.
const (
	Always    Restart = "always"
	OnFailure Restart = "on-failure"
	Never     Restart = "never"
)

// Scaling is a rule for changing the number of instances with their load.
type Scaling struct {
	Range
	CPUPercent int // of the cpu size that the instances should use on average; 0 if not stated
}

// Containers yields the containers in the order that they start, which puts the main one last.
func (r *Run) Containers() iter.Seq[*Container] {
	return func(yield func(*Container) bool) {
		for i := range r.Others {
			if !yield(&r.Others[i]) {
				return
			}
		}
		yield(&r.Container)
	}
}

// Policy is the restart policy, stated or not.
func (r *Run) Policy() Restart {
	if r.Job {
		return cmp.Or(r.Restart, OnFailure)
	}
	return cmp.Or(r.Restart, Always)
}
