package lang_test

import (
	"reflect"
	"testing"
	"time"

	"consolas/model"
)

func component(t *testing.T, spec *model.Spec, name string) *model.Component {
	t.Helper()
	for i := range spec.Components {
		if spec.Components[i].Name == name {
			return &spec.Components[i]
		}
	}
	t.Fatalf("there is no component %q", name)
	return nil
}

func TestSoftware(t *testing.T) {
	spec := load(t, `
machine M { cpu = 1  price = 1 }
component store { port sql = 5432  keep = true  script create = file("db.sh") { outputs = ["TOKEN"] }  script backup = text("dump") }
abstract component base {
  os = "Debian 12"  link db: store  attr workers: 1..4
  input URL = concat("sql://", secret(env("PW")), "@", db.address, ":", db.sql)
  artifact "etc/a.conf" = text("a")
  script start = text("run") { input N = self.workers  input T = output(db, "create", "TOKEN")  timeout = 5m  retries = 2 }
  script stop = text("halt")
  on db { script add_source = text("admit") }
}
component web extends base { script stop = none  on db { script remove_source = text("dismiss") } }
workflow nightly { step dump = store.backup  step go = web.start { input N = 1 }  step again = store.backup { after = [] } }
output url = concat("http://", web.public_address)
`).Spec
	web, base := component(t, spec, "web").Run, component(t, spec, "base").Run.Software
	db := []string{"db"}
	for _, pair := range [][2]any{
		{web.Software.OS, model.OS{Name: "debian", Version: "12"}},
		{web.Software.Inputs["URL"], model.Input{
			{Text: "sql://"}, {Secret: model.Secret{Env: "PW"}}, {Text: "@"}, {Fact: &model.Fact{Links: db, Kind: model.AddressFact}},
			{Text: ":"}, {Fact: &model.Fact{Links: db, Kind: model.PortFact, Name: "sql"}},
		}},
		{web.Software.Scripts["start"].Inputs, map[string]model.Input{
			"N": {{Fact: &model.Fact{Kind: model.AttrFact, Name: "workers"}}},
			"T": {{Fact: &model.Fact{Links: db, Kind: model.OutputFact, Name: "TOKEN", Operation: "create"}}},
		}},
		{web.Software.Scripts["start"].Timeout, 5 * time.Minute},
		{web.After, map[string]model.Condition{"store": model.Started}},
		{[]int{len(web.Software.Scripts), len(base.Scripts), len(web.Software.Links["db"]), len(base.Links["db"])}, []int{1, 2, 2, 1}},
		{component(t, spec, "store").Volumes, map[string]string{model.KeptData: "/"}},
		{spec.Workflow("nightly").Steps, []model.Step{
			{Name: "dump", Component: "store", Operation: "backup"},
			{Name: "go", Component: "web", Operation: "start", After: []string{"dump"}, Inputs: map[string]model.Input{"N": {{Text: "1"}}}},
			{Name: "again", Component: "store", Operation: "backup"},
		}},
		{spec.Outputs[0].Value[1].Fact, &model.Fact{Component: "web", Kind: model.PublicAddressFact}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %+v, want %+v", pair[0], pair[1])
		}
	}
}

func TestSoftwareWordsAreContextual(t *testing.T) {
	spec := load(t, `resource network  resource input
machine M { network = 2  input = 1  price = 1 }
component output { network = 1  input = 1  link workflow: workflow }
component workflow { image = "a" }
rule: count(
output) == count(
workflow)`).Spec
	if c := component(t, spec, "output"); c.Run.Software != nil || len(c.Needs) != 2 {
		t.Errorf("resources were read as software: %+v", c)
	}
}
