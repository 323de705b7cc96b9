package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/mesh"
	"consolas/deploy/platform/wait"
	"consolas/deploy/system"
)

// The notes on a machine.
const (
	placeNote = "kubernetes"
	tieNote   = "kubernetes-ties"
)

// role is a machine's part in the control plane. A worker has none.
type role string

const (
	founder role = "founder" // kubeadm init has begun
	between role = "between" // it is being made a manager or a worker, and nobody relies on its API
	manager role = "manager"
)

// place is a machine's place in the cluster.
type place struct {
	Deployment string       `json:"deployment"`
	Cluster    string       `json:"cluster,omitempty"` // tells one founding from another, once it has joined or founded
	Version    string       `json:"version"`
	Images     string       `json:"images"`
	Range      netip.Prefix `json:"range"` // of all Services and pods
	Pods       netip.Prefix `json:"pods"`  // its own
	Inner      netip.Addr   `json:"inner"`
	Role       role         `json:"role,omitempty"`
	Joined     bool         `json:"joined,omitempty"`
}

// ties is how a machine was last tied to the others.
type ties struct {
	Digest   string   `json:"digest"`
	Managers []string `json:"managers"`
}

// sight is what is known of a machine. It is never changed once others can see it.
type sight struct {
	mesh.Machine
	place
	ties ties
}

// member holds what this run knows of one machine.
type member struct {
	platform.Member
	looking wait.Turn
	serving wait.Turn

	// Platform.mu guards these.
	sight   *sight // or nil
	api     *http.Client
	settled map[string]string // by proxy: what it is known to serve
	pulls   map[string]*pull  // by image
}

func (p *Platform) member(machine string) (*member, bool) {
	all := p.setup.Members()
	if i := slices.IndexFunc(all, func(m platform.Member) bool { return m.ID == machine }); i >= 0 {
		return p.entry(all[i]), true
	}
	return nil, false
}

// entry forgets what it knew if another machine has come to have the ID.
func (p *Platform) entry(m platform.Member) *member {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.members[m.ID]; known == nil || known.Host != m.Host {
		p.members[m.ID] = &member{Member: m, looking: make(wait.Turn, 1), serving: make(wait.Turn, 1), settled: map[string]string{}, pulls: map[string]*pull{}}
	}
	return p.members[m.ID]
}

func (p *Platform) cached(m *member) *sight {
	p.mu.Lock()
	defer p.mu.Unlock()
	return m.sight
}

// see looks at a machine, unless that has been done and need not be done afresh.
func (p *Platform) see(ctx context.Context, machine platform.Member, afresh bool) (*sight, error) {
	m := p.entry(machine)
	before := p.cached(m)
	if before != nil && !afresh {
		return before, nil
	}
	err := m.looking.With(ctx, func() error {
		if before == nil && p.cached(m) != nil {
			return nil
		}
		facts, err := system.Survey(ctx, m.Host)
		if err != nil {
			return err
		}
		s := &sight{Machine: mesh.Machine{Member: machine, Facts: facts}}
		if text := facts.Notes[placeNote]; text != "" {
			if err := json.Unmarshal([]byte(text), &s.place); err != nil {
				return fmt.Errorf("its note %q is damaged: %w", placeNote, err)
			}
		}
		_ = json.Unmarshal([]byte(facts.Notes[tieNote]), &s.ties) // without it the machine is tied again
		p.mu.Lock()
		defer p.mu.Unlock()
		m.sight = s
		return nil
	})
	return p.cached(m), err
}

// amend notes a change that was made to a machine that has been seen.
func (p *Platform) amend(machine platform.Member, change func(*sight)) *sight {
	m := p.entry(machine)
	p.mu.Lock()
	defer p.mu.Unlock()
	next := *m.sight
	next.Meshes = maps.Clone(next.Meshes)
	change(&next)
	m.sight = &next
	return m.sight
}

// note changes a machine's place.
func (p *Platform) note(ctx context.Context, m platform.Member, change func(*place)) (s *sight, err error) {
	if _, err := p.see(ctx, m, false); err != nil {
		return nil, err
	}
	known := p.entry(m)
	err = known.looking.With(ctx, func() error {
		next, text := p.cached(known).place, ""
		if change(&next); next != (place{}) {
			text = keep.JSON(next)
		}
		err := system.Note(ctx, m.Host, placeNote, text)
		if err == nil {
			s = p.amend(m, func(s *sight) { s.place = next })
		}
		return err
	})
	return s, err
}

// crew is the members that have a place in the deployment's cluster.
type crew []*sight

// crew looks at the members. It leaves out those that do not answer, and says why they did not.
func (p *Platform) crew(ctx context.Context) (crew, error) {
	members := p.setup.Members()
	unseen := slices.DeleteFunc(slices.Clone(members), func(m platform.Member) bool { return p.cached(p.entry(m)) != nil })
	err := wait.Each(unseen, func(m platform.Member) error {
		_, err := p.see(ctx, m, false)
		return about(m.ID, err)
	})
	var all crew
	for _, m := range members {
		if s := p.cached(p.entry(m)); s != nil && s.Deployment == p.id {
			all = append(all, s)
		}
	}
	return all.withoutOutcasts(), err
}

// withoutOutcasts drops the machines that have come back after the cluster gave them up as lost. Their notes still
// say that they belong, but no other manager is tied to them. Where that holds of all managers, nothing can be told.
func (c crew) withoutOutcasts() crew {
	known := func(managers crew) func(*sight) bool {
		tied := map[string]bool{}
		for _, m := range managers {
			for _, peer := range m.Meshes[m.Deployment].Peers {
				tied[peer.Name] = true
			}
		}
		return func(s *sight) bool { return !s.Joined || tied[s.ID] || len(s.Meshes[s.Deployment].Peers) == 0 }
	}
	managers := c.with(manager)
	if len(managers) > 1 {
		managers = managers.where(known(managers))
	}
	if len(managers) == 0 {
		return c
	}
	isKnown := known(managers)
	return c.where(func(s *sight) bool { return slices.Contains(managers, s) || s.Role != manager && isKnown(s) })
}

func about(machine string, err error) error {
	if err != nil {
		return fmt.Errorf("on %s: %w", machine, err)
	}
	return nil
}

func (c crew) where(keep func(*sight) bool) crew {
	return slices.DeleteFunc(slices.Clone(c), func(s *sight) bool { return !keep(s) })
}

func (c crew) with(r role) crew { return c.where(func(s *sight) bool { return s.Role == r }) }

// joined lists those that are nodes of the managers' cluster.
func (c crew) joined() crew {
	managers := c.with(manager)
	return c.where(func(s *sight) bool { return s.Joined && len(managers) > 0 && s.Cluster == managers[0].Cluster })
}

func (c crew) ids() (ids []string) {
	for _, s := range c {
		ids = append(ids, s.ID)
	}
	return ids
}

// stranded reports whether too many of the managers have gone for the rest to agree on anything.
func (c crew) stranded() bool {
	return !slices.ContainsFunc(c.with(manager), func(s *sight) bool {
		left := c.where(func(o *sight) bool { return o.Role != "" && slices.Contains(s.ties.Managers, o.ID) })
		return 2*len(left) > len(s.ties.Managers) || len(s.ties.Managers) == 0
	})
}
