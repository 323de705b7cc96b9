package deploy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/work"
	"consolas/lang"
	"consolas/model"
)

const offers = `
deploy { operators = ["203.0.113.7"] }
district east { cloud = "aws"  disk_price = 0.1  address_price = 3 }
district west { cloud = "openstack" }
machine small { cpu = 4.5  memory = 4GiB  price = 10  district = "east" }
machine large { cpu = 6.5  memory = 4GiB  price = 18  district = "east" }
machine flavour { cpu = 4.5  memory = 4GiB  price = 12  district = "west" }
`

func load(t testing.TB, text string) *model.Spec {
	t.Helper()
	module, list := lang.LoadSource(lang.Source{Name: "shop.consolas", Text: text}, nil)
	if list.HasErrors() {
		t.Fatal(list)
	}
	// A district has its cloud's whole catalogue too.
	module.Spec.Offers = slices.DeleteFunc(module.Spec.Offers, func(o model.Offer) bool { return !strings.Contains(text, "machine "+o.Name+" ") })
	return module.Spec
}

func servers(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("machine s%d { cpu = 5  memory = 4GiB  price = 0  ssh = \"root@s%d\" }\n", i, i)
	}
	return text
}

// part is a component. It depends only on those that come before it, but may use any.
type part struct {
	name                 string
	image                string
	replicas, size       int
	links                map[int]int // a part to the replica of it that the first replica links to
	uses, follows, after []int
	job, scheduled       bool
	data                 string // "", "own", "bind" or "shared"
	gate, published      int    // a gate of 443 is a domain
}

// app is a spec and a configuration in one, which is changed at random.
type app struct {
	*rand.Rand
	spec     *model.Spec
	settings model.Deploy
	local    bool
	allowed  []string // offers
	parts    []part
	machines map[string]string // name to offer
	on       map[string]string // instance to machine
	named    int
}

func (a *app) clone() *app {
	b := *a
	b.parts, b.machines, b.on, b.allowed = slices.Clone(a.parts), maps.Clone(a.machines), maps.Clone(a.on), slices.Clone(a.allowed)
	return &b
}

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func (a *app) newPart(i int) part {
	p := part{name: fmt.Sprintf("%c", 'a'+i), image: "v0", replicas: 1 + a.IntN(3), size: 1 + a.IntN(3)}
	switch a.IntN(10) {
	case 0:
		p.job, p.replicas, p.scheduled = true, 1, a.IntN(4) == 0 && !a.local
		p.data = pick(a.Rand, "", "", "own", "bind")
	case 1, 2:
		p.data, p.replicas = pick(a.Rand, "own", "own", "bind", "image"), 1+a.IntN(2)
	case 3:
		p.data, p.replicas, p.size = "shared", 2, 1
	}
	return p
}

func (a *app) rewire(i int) {
	p := &a.parts[i]
	p.links, p.uses, p.follows, p.after = map[int]int{}, nil, nil, nil
	for j, other := range a.parts {
		switch n := a.IntN(10); {
		case other.job && j < i && n < 6:
			p.after = append(p.after, j)
		case i == j || other.job:
		case n < 3 && j < i:
			p.links[j] = a.IntN(3)
		case n == 3 || n == 4 && j < i:
			p.uses = append(p.uses, j)
		case n == 5 && j < i:
			p.follows = append(p.follows, j)
		}
	}
}

func (a *app) expose(i int) {
	if p := &a.parts[i]; !p.job {
		p.gate, p.published = pick(a.Rand, 0, 443, 8000+i, 8000+i), pick(a.Rand, 0, 0, 0, 0, 9000+i)
		if p.gate == 0 && a.IntN(2) == 0 {
			p.published = 8000 + i // which may have been its gate's
		}
	}
}

// change makes one change, and says which.
func (a *app) change(places [][]string) string {
	i := a.IntN(len(a.parts))
	p := &a.parts[i]
	switch a.IntN(11) {
	case 0, 1:
		p.image = fmt.Sprint("v", a.IntN(1000))
		return "image of " + p.name
	case 2:
		for j := range a.parts {
			a.parts[j].image = fmt.Sprint("v", a.IntN(1000))
		}
		return "all images"
	case 3:
		if p.replicas = a.IntN(4); p.job || p.data == "shared" {
			p.replicas = min(p.replicas, 1+len(p.data)/6)
		}
		return "scale " + p.name
	case 4:
		delete(a.on, fmt.Sprint(p.name, "-", 1+a.IntN(2)))
		return "move " + p.name
	case 5:
		clear(a.on)
		return "repack"
	case 6:
		a.rewire(i)
		return "rewire " + p.name
	case 7:
		a.expose(i)
		return "expose " + p.name
	case 8:
		if p.data != "shared" {
			p.size = 1 + a.IntN(3)
		}
		return "resize " + p.name
	}
	a.allowed = pick(a.Rand, places...)
	return fmt.Sprint("transfer to ", a.allowed)
}

func (a *app) offer(name string) *model.Offer {
	return &a.spec.Offers[slices.IndexFunc(a.spec.Offers, func(o model.Offer) bool { return o.Name == name })]
}

// pack keeps what still fits where it is, and packs the rest tightly. It reports whether there is room.
func (a *app) pack() bool {
	maps.DeleteFunc(a.machines, func(_, offer string) bool { return !slices.Contains(a.allowed, offer) })
	used, ports, on := map[string]int{}, map[string]bool{}, map[string]string{}
	put := func(p part, instance, machine string) bool {
		size, port := p.size, fmt.Sprint(machine, " ", p.published)
		if p.data == "shared" {
			size = p.replicas
		}
		if a.machines[machine] == "" || used[machine]+size > int(a.offer(a.machines[machine]).Capacity(model.CPU)/1000) || p.published != 0 && ports[port] {
			return false
		}
		used[machine], ports[port], on[instance] = used[machine]+size, true, machine
		return true
	}
	for _, fresh := range []bool{false, true} {
		for _, p := range a.parts {
			for n := 1; n <= p.replicas && (n == 1 || p.data != "shared"); n++ {
				instance := fmt.Sprint(p.name, "-", n)
				if on[instance] != "" || put(p, instance, a.on[instance]) || !fresh {
					continue
				}
				names := slices.Sorted(maps.Keys(a.machines))
				a.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				if !slices.ContainsFunc(names, func(m string) bool { return put(p, instance, m) }) && !put(p, instance, a.addMachine()) {
					return false
				}
			}
		}
	}
	maps.DeleteFunc(a.machines, func(name, _ string) bool { return used[name] == 0 })
	a.on = on
	return len(on) > 0
}

func (a *app) addMachine() string {
	free := slices.DeleteFunc(slices.Clone(a.allowed), func(offer string) bool {
		return a.offer(offer).Stock == 1 && slices.Contains(slices.Collect(maps.Values(a.machines)), offer)
	})
	if len(free) == 0 {
		return ""
	}
	a.named++
	name := fmt.Sprint("m", a.named)
	a.machines[name] = pick(a.Rand, free...)
	return name
}

func (a *app) id(machine string) string {
	if ssh := a.offer(a.machines[machine]).Labels[model.SSHLabel]; a.local {
		return work.Local
	} else if ssh != "" {
		return ssh
	}
	return machine
}

func (a *app) target() *work.Target {
	t := &work.Target{Config: &model.Config{Format: model.Format}, Deploy: a.settings}
	for _, name := range slices.Sorted(maps.Keys(a.machines)) {
		o := a.offer(a.machines[name])
		t.Machines = append(t.Machines, work.Machine{ID: a.id(name), Machine: a.spec.NewMachine(name, o), Room: work.Amounts{"cpu": o.Capacity(model.CPU)}})
	}
	if a.local {
		t.Machines = []work.Machine{{ID: work.Local}}
	}
	for _, p := range a.parts {
		gate := work.Gate{Name: fmt.Sprint("port-", p.gate), Port: p.gate, Of: p.name + ".http", Backends: map[string]int{}}
		if p.gate == 443 {
			gate.Name, gate.Port, gate.Domain = p.name+"-example", 0, p.name+".example"
		}
		for n := range p.replicas {
			u := a.unit(p, n)
			t.Units, gate.Backends[u.Instance] = append(t.Units, u), 80
		}
		if p.gate != 0 && p.replicas > 0 {
			t.Gates = append(t.Gates, gate)
		}
	}
	return t
}

func (a *app) unit(p part, n int) work.Unit {
	name := fmt.Sprint(p.name, "-", n+1)
	u := work.Unit{Instance: name, Label: name, Component: p.name, Names: []string{name, p.name}, Job: p.job, Needs: work.Amounts{"cpu": int64(p.size) * 1000}}
	machine := a.on[name]
	switch p.data {
	case "own":
		u.Volumes = []work.Volume{{Name: name + "-own"}}
	case "bind":
		u.Volumes = []work.Volume{{Name: name + "-bind", Path: "/srv/" + name}}
	case "image":
		p.image += "-data"
	case "shared":
		u.Volumes, machine = []work.Volume{{Name: p.name + "-shared"}}, a.on[p.name+"-1"]
	}
	if u.Machine = a.id(machine); p.scheduled {
		u.Schedule = "@daily"
	}
	if p.published != 0 && (n == 0 || !a.local && p.data != "shared") {
		u.Ports = []work.Port{{Name: "game", Protocol: map[bool]string{true: "tcp", false: "udp"}[p.published < 9000], Target: 9, Published: p.published, Public: true}}
	}
	for j, other := range a.parts {
		switch first, linked := p.links[j]; {
		case other.replicas == 0:
		case linked:
			u.Links = append(u.Links, fmt.Sprint(other.name, "-", 1+(first+n)%other.replicas))
		case slices.Contains(p.after, j):
			u.After = append(u.After, other.name)
		case slices.Contains(p.uses, j):
			u.Uses = append(u.Uses, other.name)
		case slices.Contains(p.follows, j):
			u.Follows = append(u.Follows, other.name)
		}
	}
	env := map[string]string{"DIALS": strings.Join(slices.Concat(u.Links, []string{"|"}, u.Uses, []string{"|"}, u.Follows), " ")}
	u.Containers = []work.Container{{Name: "main", Image: p.image, Env: env}}
	return u
}
