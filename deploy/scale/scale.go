// Package scale decides how many instances a component's load calls for. It is pure: it reads no clock
// and reaches no machine.
//
// Two samples of a copy's CPU time give its rate, and the rates of a component give its load: the number
// of instances that would each run at just their target. Each look turns the load into advice. Within the
// tolerance of the present count, the advice is that count. Above it, it is the load rounded up. Below it,
// it is the fewest instances that stay the tolerance under their target, so a count that was reached from
// either side lies within the band, and noise smaller than that moves nothing. A copy without a rate counts
// as idle when going up and as the busiest when going down, so a gap in what is known never causes a change.
//
// The count then rises only as far as all advice of the last Rise agrees, and falls only as far as all of
// the last Window does. A new count, like a new watcher, starts both afresh.
package scale

import (
	"math"
	"slices"
	"time"

	"consolas/deploy/work"
)

// Damping keeps counts from flapping.
type Damping struct {
	Tolerance int           // the percentage by which use may miss its target
	WarmUp    time.Duration // how long the use of a new copy is ignored
	Rise      time.Duration // how long a load must last to add instances
	Window    time.Duration // how long it must stay away to remove some
}

// DefaultDamping suits a service whose new machine takes a minute or two.
func DefaultDamping() Damping {
	return Damping{Tolerance: 10, WarmUp: 30 * time.Second, Rise: 30 * time.Second, Window: 5 * time.Minute}
}

// Service is a component as one look found it.
type Service struct {
	work.Scale
	Instances int
	Samples   []Sample // at most one for each instance
}

// Sample is what one copy has used.
type Sample struct {
	work.Use
	Copy string // its ID
	Size int64  // its cpu, in millicores
}

// Wish is a count that a component should have in place of its present one.
type Wish struct {
	Component string
	From, To  int
	Percent   int // of their cpu that the measured instances use, or -1 if none was measured
}

// Scaler remembers the recent looks.
type Scaler struct {
	Damping
	services map[string]*history
}

type history struct {
	instances int
	copies    map[string]track
	advice    []advice // the oldest first
}

type advice struct {
	at    time.Time
	count int
}

// track is what is known of one copy.
type track struct {
	last        work.Use
	since, when time.Time // it was first seen, and last had a new sample
	share       float64   // of its size that it uses, or negative if that is not known
}

// staleAfter is how long a rate stands while a platform repeats its sample.
const staleAfter = time.Minute

// Look takes in the samples of all services that scale, and gives the counts that should change.
func (s *Scaler) Look(now time.Time, services []Service) (wishes []Wish) {
	known := s.services
	s.services = make(map[string]*history, len(services))
	for _, v := range services {
		h := known[v.Component]
		if h == nil {
			h = &history{}
		}
		if s.services[v.Component] = h; h.instances != v.Instances {
			h.instances, h.advice = v.Instances, []advice{{now, v.Instances}}
		}
		shares := s.measure(h, now, v.Samples)
		h.advice = append(h.advice, advice{now, s.advise(v, shares)})
		if to := min(max(s.settle(h, now), v.Bounds.Min), v.Bounds.Max); to != v.Instances {
			wishes = append(wishes, Wish{v.Component, v.Instances, to, percent(shares)})
		}
	}
	return wishes
}

// measure gives the share of its size that each copy uses, where that is known.
func (s *Scaler) measure(h *history, now time.Time, samples []Sample) (shares []float64) {
	before := h.copies
	h.copies = make(map[string]track, len(samples))
	for _, sample := range samples {
		t, seen := before[sample.Copy]
		switch passed := sample.At.Sub(t.last.At); {
		case !seen || passed < 0 || sample.CPU < t.last.CPU: // it is new, or has started again
			t = track{last: sample.Use, since: now, when: now, share: -1}
		case passed > 0:
			if t.when.Sub(t.since) >= s.WarmUp {
				t.share = float64(sample.CPU-t.last.CPU) / float64(passed) * 1000 / float64(sample.Size)
			}
			t.last, t.when = sample.Use, now
		}
		if h.copies[sample.Copy] = t; t.share >= 0 && now.Sub(t.when) < staleAfter {
			shares = append(shares, t.share)
		}
	}
	return shares
}

func (s *Scaler) advise(v Service, shares []float64) int {
	target, slack, count := float64(v.CPUPercent)/100, float64(s.Tolerance)/100, float64(v.Instances)
	load, busiest := 0.0, 1.0
	for _, share := range shares {
		load, busiest = load+share/target, max(busiest, share/target)
	}
	if load > count*(1+slack) {
		return int(math.Ceil(min(load, float64(v.Bounds.Max))))
	}
	load += busiest * float64(v.Instances-len(shares))
	return int(math.Ceil(min(load/(1-slack), count)))
}

// settle gives the count that the recent advice agrees on, as far as one step may go.
func (s *Scaler) settle(h *history, now time.Time) int {
	latest := h.advice[len(h.advice)-1]
	h.advice = slices.DeleteFunc(h.advice, func(a advice) bool { return now.Sub(a.at) >= max(s.Rise, s.Window) })
	up, down := latest.count, latest.count
	for _, a := range h.advice {
		if now.Sub(a.at) < s.Rise {
			up = min(up, a.count)
		}
		if now.Sub(a.at) < s.Window {
			down = max(down, a.count)
		}
	}
	const smallStep = 4
	n := h.instances
	if up > n {
		return min(up, n+max(n, smallStep))
	}
	return min(n, max(down, n/2))
}

func percent(shares []float64) int {
	if len(shares) == 0 {
		return -1
	}
	sum := 0.0
	for _, share := range shares {
		sum += share
	}
	return int(math.Round(100 * sum / float64(len(shares))))
}
