package plan

import (
	"maps"
	"strconv"
	"strings"

	"consolas/deploy/work"
)

// room keeps one machine from being overfilled. A start waits for as few of the earlier stops as make it
// fit beside all earlier starts, so the sum holds in whatever order the steps then run.
type room struct {
	unlimited bool         // but for its ports
	free      work.Amounts // counting only the stops in spent
	soon      work.Amounts // counting all
	stops     []freed      // that no start waits for yet
	spent     []int
}

type freed struct {
	step    int
	amounts work.Amounts
}

func newRoom(m *work.Machine) room {
	r := room{unlimited: m.ID == work.Local, free: work.Amounts{}, soon: work.Amounts{}}
	maps.Copy(r.free, m.Room)
	maps.Copy(r.soon, m.Room)
	return r
}

// A port of the machine is a resource of which there is one. It is counted from zero down.
const portMark = "\x00"

func portKey(protocol string, number int) string { return portMark + protocol + strconv.Itoa(number) }

func (r *room) amounts(needs work.Amounts, ports []work.Port) work.Amounts {
	all := work.Amounts{}
	if !r.unlimited {
		maps.Copy(all, needs)
	}
	for _, port := range ports {
		if port.Published != 0 {
			all[portKey(port.Protocol, port.Published)] = 1
		}
	}
	return all
}

// lacks lists the resources of which there is not enough.
func lacks(have, need work.Amounts) (resources []string) {
	for name, amount := range need {
		if left := have[name]; amount > 0 && left < amount && (left < 0 || !strings.HasPrefix(name, portMark)) {
			resources = append(resources, name)
		}
	}
	return resources
}

func add(to, amounts work.Amounts, sign int64) {
	for name, amount := range amounts {
		to[name] += sign * amount
	}
}

// fits reports whether there is room once all stops so far are done, and those of the given copies.
func (r *room) fits(needs work.Amounts, ports []work.Port, without ...*old) bool {
	have := r.soon
	if len(without) > 0 {
		have = maps.Clone(have)
	}
	for _, o := range without {
		add(have, r.amounts(o.Needs, o.Ports), 1)
	}
	return len(lacks(have, r.amounts(needs, ports))) == 0
}

// take uses up room. The stops that have to come first are then in spent.
func (r *room) take(needs work.Amounts, ports []work.Port) {
	amounts := r.amounts(needs, ports)
	for len(r.stops) > 0 && len(lacks(r.free, amounts)) > 0 {
		add(r.free, r.stops[0].amounts, 1)
		r.spent, r.stops = append(r.spent, r.stops[0].step), r.stops[1:]
	}
	add(r.free, amounts, -1)
	add(r.soon, amounts, -1)
}

func (r *room) give(step int, needs work.Amounts, ports []work.Port) {
	amounts := r.amounts(needs, ports)
	add(r.soon, amounts, 1)
	r.stops = append(r.stops, freed{step, amounts})
}

// Fits reports whether a machine has room for a copy beside those of the others that run there.
func Fits(m *work.Machine, c work.Copy, others []work.Copy) bool {
	r := newRoom(m)
	for _, other := range others {
		if other.Machine == m.ID && other.Runs() {
			r.take(other.Needs, other.Ports)
		}
	}
	return r.fits(c.Needs, c.Ports)
}
