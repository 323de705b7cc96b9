package scale_test

import (
	"fmt"
	"strings"
	"testing"

	"consolas/deploy/scale"
	"consolas/deploy/work"
	"consolas/lang"
	"consolas/model"
)

func load(t *testing.T, fields string) *lang.Module {
	t.Helper()
	module, list := lang.LoadSource(lang.Source{Name: "a.consolas", Text: "machine m { cpu = 1  price = 1 }\ncomponent web { " + fields + " }"}, nil)
	if module == nil {
		t.Fatal(list)
	}
	return module
}

func TestScaledCountOutlastsEdits(t *testing.T) {
	const usual = "cpu = 100m  scale = 1..9 { cpu_percent = 50 }  "
	for _, c := range []struct{ was, now, want string }{
		{usual + "replicas = 2", usual + "replicas = 2  memory = 1GiB", "6"},
		{usual + "replicas = 2", usual + "replicas = 3", "3"},
		{usual, "cpu = 100m  scale = 1..4 { cpu_percent = 50 }", "4"},
		{usual + "replicas = 2..8", usual + "replicas = 2..8", "6..8"},
		{usual, "cpu = 100m", "1"},
		{usual, usual + `volume data = "/data"`, "1"},
	} {
		earlier := &work.Target{Scales: scale.Rules(load(t, c.was).Spec, nil)}
		earlier.Scales[0].Count = 6
		module := load(t, c.now)
		scaled, list := module.Scaled(scale.Replicas(scale.Rules(module.Spec, earlier), nil))
		if scaled == nil || scaled.Spec.Components[1].Replicas.String() != c.want {
			t.Errorf("from %s to %s: want %s replicas, got %+v %v", c.was, c.now, c.want, scaled, list)
		}
	}
}

func TestRules(t *testing.T) {
	for fields, want := range map[string]string{
		"cpu = 1  scale = 0..9 { cpu_percent = 50 }":                   "1..9",
		"cpu = 1  scale = 1..9 { cpu_percent = 50 }  replicas = 3..20": "3..9",
		"cpu = 1  scale = 1..9 { cpu_percent = 50 }  replicas = 0":     "",
		"cpu = 1  scale = 1..9 { cpu_percent = 50 }  job = true":       "",
		"scale = 1..9 { cpu_percent = 50 }":                            "",
		"cpu = 1  scale = 1..9":                                        "",
	} {
		got := ""
		for _, r := range scale.Rules(load(t, fields).Spec, nil) {
			got += r.Bounds.String()
		}
		if got != want {
			t.Errorf("%s: the bounds are %q, not %q", fields, got, want)
		}
	}
}

// config has a machine of price 10 for each group of components.
func config(placement string) *model.Config {
	c := &model.Config{}
	for i, held := range strings.Split(placement, "|") {
		c.Machines, c.Price = append(c.Machines, model.Machine{Name: fmt.Sprint(i)}), c.Price+10
		for component := range strings.FieldsSeq(held) {
			c.Instances = append(c.Instances, model.Instance{Type: component, Host: fmt.Sprint(i)})
		}
	}
	return c
}

func TestTighterDropsOnlyAgents(t *testing.T) {
	loose := config("agent web job job | agent db")
	for placement, want := range map[string]bool{"agent web job job db": true, "agent web job db": false, "agent web job job | agent db": false} {
		if scale.Tighter(config(placement), loose) != want {
			t.Errorf("%s: want %t", placement, want)
		}
	}
}

func TestEdited(t *testing.T) {
	target := func(component, link, mode, digest string) *work.Target {
		main := work.Container{Env: map[string]string{"CONSOLAS_LINK_DB_ADDR": link, "MODE": mode}, Mounts: []work.Mount{{Digest: digest}}}
		return &work.Target{Units: []work.Unit{{Instance: component + "-1", Component: component, Containers: []work.Container{main}}}}
	}
	for now, want := range map[*work.Target]string{
		target("web", "db-2", "live", "1"): "", target("web", "db-1", "test", "1"): "web-1",
		target("web", "db-1", "live", "2"): "web-1", target("new", "db-1", "live", "1"): "new-1",
	} {
		if got := scale.Edited(now, target("web", "db-1", "live", "1")); got != want {
			t.Errorf("%+v: got %q, want %q", now.Units, got, want)
		}
	}
}
