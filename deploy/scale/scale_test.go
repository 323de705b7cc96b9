package scale_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"consolas/deploy/scale"
	"consolas/deploy/work"
	"consolas/model"
)

const size = 200 // millicores; at 50% an instance should use 100

// service plays a component whose count obeys at once.
type service struct {
	scaler   scale.Scaler
	rule     work.Scale
	interval time.Duration
	now      time.Time
	copies   []scale.Sample
	made     int
	hidden   func(i int) bool // the copies that give no sample, or nil
	changes  []scale.Wish
}

func newService(count, most int, interval time.Duration) *service {
	s := &service{
		scaler: scale.Scaler{Damping: scale.DefaultDamping()}, interval: interval, now: time.Unix(0, 0),
		rule: work.Scale{Component: "web", Bounds: model.Range{Min: 1, Max: most}, CPUPercent: 50},
	}
	s.resize(count)
	return s
}

func (s *service) resize(n int) {
	for s.copies = s.copies[:min(n, len(s.copies))]; len(s.copies) < n; s.made++ {
		s.copies = append(s.copies, scale.Sample{Copy: fmt.Sprint(s.made), Size: size})
	}
}

// run lets time pass under a load, in millicores, that the copies share evenly.
func (s *service) run(d time.Duration, load func() float64) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = s.now.Add(s.interval)
		each := time.Duration(load() / 1000 / float64(len(s.copies)) * float64(s.interval))
		v := scale.Service{Scale: s.rule, Instances: len(s.copies)}
		for i := range s.copies {
			if s.copies[i].CPU, s.copies[i].At = s.copies[i].CPU+each, s.now; s.hidden == nil || !s.hidden(i) {
				v.Samples = append(v.Samples, s.copies[i])
			}
		}
		for _, w := range s.scaler.Look(s.now, []scale.Service{v}) {
			s.changes = append(s.changes, w)
			s.resize(w.To)
		}
	}
}

func steady(millicores float64) func() float64 { return func() float64 { return millicores } }

func (s *service) went(t *testing.T, counts ...int) {
	t.Helper()
	var got []int
	for _, w := range s.changes {
		got = append(got, w.To)
	}
	if s.changes = nil; !slices.Equal(got, counts) {
		t.Fatalf("the count went to %v, not %v", got, counts)
	}
}

func TestStepsAreBounded(t *testing.T) {
	s := newService(1, 30, 15*time.Second)
	s.run(10*time.Minute, steady(5000))
	s.went(t, 5, 10, 20, 25, 30) // copies that still warm up count as idle
	s.run(4*time.Minute, steady(0))
	s.went(t)
	s.run(time.Hour, steady(0))
	s.went(t, 15, 7, 3, 1)
}

func TestSpikesAndLullsPass(t *testing.T) {
	s := newService(4, 30, 15*time.Second)
	for range 5 {
		s.run(time.Minute, steady(400))
		s.run(15*time.Second, steady(4000))
		s.run(4*time.Minute, steady(0))
	}
	s.went(t)
}

func TestWarmUpIsIgnored(t *testing.T) {
	s := newService(2, 30, 5*time.Second)
	s.scaler.Rise = 0
	for range 3 {
		s.run(30*time.Second, steady(2000))
		s.run(time.Minute, steady(200))
		for i := range s.copies {
			s.copies[i].CPU = 0 // it has crashed, and starts again
		}
		s.run(5*time.Second, steady(200))
	}
	s.went(t)
}

func TestRepeatedSamplesKeepTheirRate(t *testing.T) {
	s := scale.Scaler{Damping: scale.Damping{Tolerance: 10, Rise: 20 * time.Second, Window: time.Hour}}
	v := scale.Service{Scale: work.Scale{Bounds: model.Range{Min: 1, Max: 9}, CPUPercent: 50}, Instances: 1}
	for now := range 40 {
		sampled := time.Duration(now/10) * 10 * time.Second
		v.Samples = []scale.Sample{{Use: work.Use{CPU: sampled / 4, At: time.Unix(0, 0).Add(sampled)}, Size: size}}
		if wishes := s.Look(time.Unix(int64(now), 0), []scale.Service{v}); len(wishes) > 0 {
			if want := (scale.Wish{From: 1, To: 3, Percent: 125}); wishes[0] != want || now != 29 {
				t.Fatalf("after %d s: %+v", now, wishes)
			}
			return
		}
	}
	t.Fatal("nothing was wished for")
}

// With any start, restarts of the watcher and noise within the tolerance, the count finds a place and keeps it.
func TestSteadyLoadSettles(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		s, load := newService(1+r.IntN(40), 1+r.IntN(40), time.Duration(5+r.IntN(115))*time.Second), 3000*r.Float64()
		noisy := func() float64 { return load * (0.92 + 0.16*r.Float64()) }
		s.run(90*time.Minute, noisy)
		for range 6 {
			s.scaler = scale.Scaler{Damping: s.scaler.Damping}
			s.run(time.Duration(r.IntN(30))*time.Minute, noisy)
		}
		up, down := false, false
		for _, w := range s.changes {
			if !s.rule.Bounds.Has(w.To) {
				t.Fatalf("seed %d: %+v is out of bounds", seed, w)
			}
			up, down = up || w.To > w.From, down || w.To < w.From
		}
		n, most := float64(len(s.copies)), float64(s.rule.Bounds.Max)
		if up && down || n < min(most, load/100/1.1/1.08) || n > max(1, math.Ceil(load/100*1.08/0.9)) {
			t.Fatalf("seed %d: a load of %.0fm has %v instances, after %+v", seed, load, n, s.changes)
		}
	}
}

// Whichever samples are missing, a count that suits the load stays.
func TestGapsChangeNothing(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		count, lost := 1+r.IntN(20), r.Float64()
		s := newService(count, 40, 15*time.Second)
		s.hidden = func(i int) bool { return r.Float64() < lost/4 || float64(i) < lost*float64(count+1)-1 }
		s.run(time.Hour, steady(float64(count)*(91+18*r.Float64())))
		s.went(t)
	}
}

func TestReachGoesAsFarAsFits(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 3))
		var wishes []scale.Wish
		had := 0
		for i := range 1 + r.IntN(4) {
			w := scale.Wish{Component: fmt.Sprint(i), From: 2 + 2*r.IntN(6), To: 1 + 2*r.IntN(9), Percent: r.IntN(200)}
			wishes, had = append(wishes, w), had+w.From
		}
		budget, accepted := had+r.IntN(8), "map[]"
		total := func(counts map[string]int) (sum int) {
			for _, w := range wishes {
				if sum += counts[w.Component]; counts[w.Component] == 0 {
					sum += w.From
				}
			}
			return sum
		}
		counts, err := scale.Reach(wishes, func(counts map[string]int) (bool, error) {
			if total(counts) <= budget {
				accepted = fmt.Sprint(counts)
			}
			return total(counts) <= budget, nil
		})
		short := slices.ContainsFunc(wishes, func(w scale.Wish) bool { return counts[w.Component] != w.To })
		if err != nil || accepted != fmt.Sprint(counts) || total(counts) > budget || short && total(counts) != budget {
			t.Fatalf("seed %d: %+v within %d gave %v, %v", seed, wishes, budget, counts, err)
		}
	}
}
