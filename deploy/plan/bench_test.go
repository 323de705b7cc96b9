package plan

import (
	"fmt"
	"testing"

	"consolas/deploy/work"
)

// fleetOf fills machines with four tiers, each of which links to the next. The first is exposed. The
// instances are dealt out with a stride, so that two fleets with different strides share no machine's company.
func fleetOf(district string, instances, room, stride int, image string) *work.Target {
	t := target(nil)
	for i := range (instances + room - 1) / room {
		t.Machines = append(t.Machines, host(fmt.Sprint(district, i), int64(room)))
	}
	for i := range instances {
		u := unit(fmt.Sprint("tier", i%4, "-", i/4), t.Machines[i*stride%instances/room].ID, image)
		if i%4 == 2 {
			u.Links = []string{fmt.Sprint("tier3-", i/4)}
		} else if i%4 < 2 {
			u.Uses = []string{fmt.Sprint("tier", i%4+1)}
		}
		t.Units = append(t.Units, u)
	}
	t.Deploy.DNSHook = []string{"hook"}
	return exposed(t, "tier0")
}

func BenchmarkMake(b *testing.B) {
	for _, kind := range []string{"first", "update", "transfer"} {
		for _, machines := range []int{100, 1000, 10000} {
			b.Run(fmt.Sprint(kind, "/", machines), func(b *testing.B) {
				before := fleetOf("east", 4*machines, 4, 1, "v1")
				world, after := running(before), fleetOf("east", 4*machines, 4, 1, "v2")
				switch kind {
				case "first":
					world = running(target(nil))
				case "transfer":
					after = fleetOf("west", 4*machines, 6, 7, "v1")
				}
				spare := host("east", 4)
				spare.ID = ""
				var p *Plan
				for b.Loop() {
					var err error
					if p, err = Make(world, request(after, Consent{}, spare)); err != nil {
						b.Fatal(err)
					}
				}
				edges := 0
				for i := range p.Steps {
					edges += len(p.Steps[i].After)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*machines), "µs/machine")
				b.ReportMetric(float64(edges)/float64(machines), "edges/machine")
				b.ReportMetric(float64(len(p.Interrupted())), "interrupted")
			})
		}
	}
}
