package resolve

import (
	"slices"
	"strings"
	"testing"

	"consolas/deploy/work"
)

func TestSoftwareInputs(t *testing.T) {
	target := resolved(t, t.TempDir(), servers+`
		component db { replicas = 2  port sql = 5432  keep = true  script create = text("a") { outputs = ["T"] } }
		component app {
			link db: db
			input ALL = db.name
			script configure = text("b") { input AT = concat(db.address, ":", db.sql)  input T = output(db, "create", "T") }
		}
		output members = db.name`)
	app := target.Units[slices.IndexFunc(target.Units, func(u work.Unit) bool { return u.Component == "app" })]
	expect(t, "the inputs", app.Software.Scripts["configure"].Inputs, `{"ALL":[{"text":"db-1"}],`+
		`"AT":[{"fact":"address","instance":"db-1"},{"text":":"},{"text":"5432"}],"CONSOLAS_INSTANCE":[{"text":"app-1"}],`+
		`"T":[{"fact":"output","instance":"db-1","operation":"create","name":"T"}]}`)
	expect(t, "the order", app.After, `["db","db-1"]`)
	expect(t, "the outputs", target.Outputs, `[{"name":"members","value":[{"text":"db-1"},{"text":","},{"text":"db-2"}]}]`)
}

func TestSoftwareRefusals(t *testing.T) {
	const box = `component box { image = "a"  endpoint http = 80 }` + "\n"
	for want, spec := range map[string]string{
		"never done on your own machine": plainOffers + `component s { software = true }`,
		"would shut you out":             servers + `component s { software = true  port ssh = 22 }`,
		"no proxy stands before":         servers + `component s { software = true  port http = 80  expose http = "a.example" }`,
		"does not say that it is on":     servers + `component s { network = "office" }`,
		"which is not there":             servers + `component s { script create = file("absent.sh") }`,
		"make that an artifact":          servers + `component s { script create = file(".") }`,
		"only other containers can dial": servers + box + `component s { script create = text("") { input A = box.address } }`,
		"which is no software":           servers + box + `component s { link b: box  on b { script add_source = text("") } }`,
		"has no name among containers":   servers + `component s { software = true }` + "\n" + `component c { image = "a"  uses = [s] }`,
	} {
		p, c := spread(t, t.TempDir(), spec)
		if target, notes := Target(p, c, Options{}); target != nil || !strings.Contains(notes[0].Message, want) {
			t.Errorf("%s\ngives %v, not %q", spec, notes, want)
		}
	}
}
