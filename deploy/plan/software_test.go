package plan

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/work"
	"consolas/model"
)

func scripts(text string, names ...string) map[string]work.Script {
	all := map[string]work.Script{}
	for _, name := range names {
		all[name] = work.Script{Content: work.Content{Text: text}}
	}
	return all
}

// software gives a unit all of the lifecycle, and a link with scripts to each of the targets.
func software(instance, machine, settings string, targets ...string) work.Unit {
	u := unit(instance, machine, "")
	u.Containers, u.Names, u.Uses, u.After = nil, append(u.Names, instance), targets, targets
	u.Software = &work.Software{Scripts: scripts("", model.Lifecycle()...)}
	u.Software.Scripts[model.Configure] = work.Script{Inputs: map[string]work.Input{"SETTINGS": {{Text: settings}}}}
	for _, to := range targets {
		u.Software.Links = append(u.Software.Links, work.Link{Name: "to", Target: to, Scripts: scripts("", model.AddTarget, model.RemoveSource)})
	}
	return u
}

func keeping(u work.Unit) work.Unit {
	u.Volumes = []work.Volume{u.Kept()}
	return u
}

// installedWorld is the world that applying a target of software leaves.
func installedWorld(t *work.Target) *World {
	w, facts := running(&work.Target{Config: t.Config, Machines: t.Machines}), work.NewFacts(t)
	on := func(id string) *Machine {
		return &w.Machines[slices.IndexFunc(w.Machines, func(m Machine) bool { return m.ID == id })]
	}
	for i := range t.Units {
		u := &t.Units[i]
		c, m := work.CopyOf(u, u.InPlace(), u.Machine), on(u.Machine)
		c.Phase, m.System.OS = work.Healthy, model.ParseOS("debian 12")
		m.Copies = append(m.Copies, c)
		for _, v := range u.Volumes {
			m.Volumes = append(m.Volumes, work.Stored{Volume: v, Instance: u.Instance})
		}
		for _, call := range facts.Calls(u) {
			e := work.Entry{Copy: c.ID, Instance: u.Instance, Operation: call.Operation, Prints: facts.Prints(call), Machine: call.Machine, Progress: work.Finished}
			if call.Undoes() {
				e.Progress = work.Waiting
			}
			on(call.Machine).Journal = append(on(call.Machine).Journal, e)
		}
	}
	return w
}

// scriptsOf tells the scripts of a plan, and checks that no two of them can run at once.
func scriptsOf(t *testing.T, p *Plan) string {
	t.Helper()
	var told []string
	last := none
	for i, s := range p.Steps {
		if s.Do != Operate && s.Do != DeleteData {
			continue
		}
		if last != none && !waitsFor(p, i, last) {
			t.Errorf("%v does not wait for %v", &s, &p.Steps[last])
		}
		last, told = i, append(told, strings.Join([]string{s.Instance, cmp.Or(s.Operation.Name, string(s.Do)), s.Machine}, " "))
	}
	return strings.Join(told, ", ")
}

func TestSoftwareChanges(t *testing.T) {
	two := hosts(4, "a", "b")
	db, web := software("db-1", "a", ""), software("web-1", "b", "", "db-1")
	created := software("db-1", "a", "")
	created.Software.Scripts[model.Create] = work.Script{Content: work.Content{Text: "new"}}
	for _, c := range []struct {
		name          string
		before, after *work.Target
		consent       Consent
		want          string
	}{
		{"nothing", target(two, db, web), target(two, db, web), Consent{}, ""},
		{"create runs once", target(two, db), target(two, created), Consent{}, ""},
		{"a link is made", target(two, db, software("web-1", "b", "")), target(two, db, web), Consent{}, "web-1 add_target b"},
		{
			"a link is dropped before its target goes", target(two, db, web), target(two[1:], software("web-1", "b", "")), Consent{},
			"web-1 remove_source a, db-1 stop a, db-1 delete a",
		},
		{
			"a link follows its target", target(two, db, web), target(two, software("db-1", "b", ""), web), Consent{},
			"db-1 create b, db-1 configure b, db-1 start b, web-1 remove_source a, web-1 add_target b, db-1 stop a, db-1 delete a",
		},
		{
			"replicas are configured one at a time", target(two, software("web-1", "a", "1"), software("web-2", "b", "1")),
			target(two, software("web-1", "a", "2"), software("web-2", "b", "2")), Consent{},
			"web-1 stop a, web-1 configure a, web-1 start a, web-2 stop b, web-2 configure b, web-2 start b",
		},
		{"data stays", target(two, keeping(db)), target(nil), Consent{}, "db-1 stop a"},
		{
			"data goes last, if it is named", target(two, keeping(db)), target(two, keeping(software("db-1", "b", ""))), Consent{DeleteData: []string{"db-1"}},
			"db-1 create b, db-1 configure b, db-1 start b, db-1 stop a, db-1 delete a, db-1 delete-data a",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := scriptsOf(t, made(t, installedWorld(c.before), request(c.after, c.consent))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestTheLinksOfLostSoftwareAreDropped(t *testing.T) {
	two, db := hosts(4, "a", "b"), software("db-1", "a", "")
	w := installedWorld(target(two, db, software("web-1", "b", "", "db-1")))
	w.Machines[1] = Machine{Machine: two[1], Member: true, Lost: true}
	got := scriptsOf(t, made(t, w, request(target(two[:1], db, software("web-1", "a", "", "db-1")), Consent{})))
	if want := "web-1 remove_source a, web-1 create a, web-1 configure a, web-1 start a, web-1 add_target a"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSoftwareIsNeverParked(t *testing.T) {
	three := hosts(1, "a", "b", "c")
	before := target(three, software("db-1", "a", ""), software("web-1", "b", ""))
	after := target(three, software("db-1", "b", ""), software("web-1", "a", ""))
	p := made(t, installedWorld(before), request(after, Consent{}))
	if slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Machine == "c" }) || len(p.Interrupted()) == 0 {
		t.Errorf("the plan is %s", brief(p))
	}
}
