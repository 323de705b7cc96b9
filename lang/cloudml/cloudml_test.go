package cloudml_test

import (
	"fmt"
	"strings"
	"testing"

	"consolas/lang"
)

const path = "testdata/shop.json"

func TestImport(t *testing.T) {
	text, list := lang.Options{}.Import([]string{path}, "testdata")
	text = strings.Join(strings.Fields(text), " ")
	for _, part := range []string{
		"app shop", `component vm1 extends OwnMachine { disk = 20GB os = "debian"`, "m.cpu >= 2 and m.memory >= 1024MiB and m.memory <= 8192MiB",
		`script create = text("wget http://example.com/web.sh\nsh web.sh\n")`, `input MODE = "live 😀 \\/"`, `secret(env("DB_PASSWORD"))`,
		"link db: store1", `after store1 = "started"`, `sh connect.sh \"$SOURCE_ADDRESS\" \"$TARGET_ADDRESS\" 5432`, "port sql = 5432",
		"count(web1 on m) == count(vm1 on m)", "together(web1, store1)", "dropped sshKey",
	} {
		if !strings.Contains(text, part) || strings.Contains(text, "canary") {
			t.Errorf("want %q and no secret in:\n%s\n%v", part, text, list)
		}
	}
}

func TestRefusals(t *testing.T) {
	source, err := lang.ReadSource(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`"ops"`, `"\ops"`, ":3:129: error: this is not valid JSON"},
		{`"vms[small]"`, `"vms[large]"`, `:4:34: error: the reference "vms[large]" leads to nothing`},
		{`"2"`, `"two"`, "expected a whole number"},
		{"vmInstances[vm1]", "internalComponentInstances[web1]", "executed by itself"},
		{"sh web.sh", "mysql --password canary", "seems to hold a secret"},
	} {
		module, list := lang.LoadSource(lang.Source{Name: path, Text: strings.Replace(source.Text, c[0], c[1], 1)}, nil)
		if module != nil || !strings.Contains(list[0].String(), c[2]) || strings.Contains(fmt.Sprintf("%#v", list), "canary") {
			t.Errorf("want %q and no secret in %v", c[2], list)
		}
	}
}
