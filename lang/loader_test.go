package lang_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"consolas/lang"
	"consolas/model"
)

func TestFolderAndImports(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Name\tPrice\r\nSmäll\t5\r\n")
	dir := folder(t,
		"shop/a.consolas", "\uFEFFimport \"b.consolas\"\r\nimport \"../lib/c.consolas\"\r\ncomponent A {}",
		"shop/b.consolas", `import "../lib/c.consolas" component B {}`,
		"shop/notes.txt", "not a spec",
		"lib/c.consolas", `catalog "offers.csv" catalog "./offers.csv" component C {}`,
		"lib/offers.csv", utf16,
		"other.csv", "name,price\nOther,1\n")
	for want, catalogs := range map[string][]string{"Smäll": nil, "Other": {filepath.Join(dir, "other.csv")}} {
		m, list := lang.Load([]string{filepath.Join(dir, "shop")}, catalogs)
		if len(list) > 0 {
			t.Fatal(render(list))
		}
		if s := m.Spec; s.App != "shop" || len(s.Components) != 4 || len(s.Offers) != 1 || s.Offers[0].Name != want {
			t.Errorf("got %+v", s)
		}
	}
}

func TestLoadErrors(t *testing.T) {
	dir := folder(t, "a.consolas", `import "b.consolas"`, "b.consolas", `import "a.consolas"`,
		"lost.consolas", `import "nowhere.consolas"`, "tosca.yaml", "tosca_definitions_version: x", "empty/x.txt", "",
		"cloud.consolas", "catalog awz", "list.consolas", `catalog "no.csv"`, "huge.consolas", "", "blank.consolas", "// soon")
	if err := os.Truncate(filepath.Join(dir, "huge.consolas"), lang.MaxSourceSize+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a.consolas":     "b.consolas:1:8: error: imports have a cycle: a.consolas imports b.consolas imports a.consolas",
		"lost.consolas":  "lost.consolas:1:8: error: cannot read",
		"blank.consolas": "is empty",
		"tosca.yaml":     `the version "x" is not supported`,
		"empty":          "no .consolas file",
		"cloud.consolas": `no built-in catalogue "awz"`,
		"list.consolas":  "list.consolas:1:1: error: cannot read",
		"huge.consolas":  "over the limit of 32 MiB",
	} {
		_, list := lang.Load([]string{filepath.Join(dir, name)}, nil)
		wantText(t, render(list), want)
	}
}

func TestReserves(t *testing.T) {
	const mib = 1 << 20
	offer := func(text, name string) *model.Offer {
		offers := load(t, text).Spec.Offers
		return &offers[slices.IndexFunc(offers, func(o model.Offer) bool { return o.Name == name })]
	}
	for _, tc := range []struct {
		spec, offer string
		cpu, memory int64
	}{
		{"catalog aws", "m7i.large", 1930, (8192 - 747) * mib},
		{"catalog aws  reserve { memory = 1GiB }", "m7i.large", 2000, 7168 * mib},
		{"catalog aws  reserve {}", "t3.medium", 400, 4096 * mib},
		{`machine M { cpu = 1  memory = 1GiB  price = 1  provider = "attic" }`, "M", 1000, 1024 * mib},
	} {
		if o := offer(tc.spec, tc.offer); o.Capacity(model.CPU) != tc.cpu || o.Capacity(model.Memory) != tc.memory {
			t.Errorf("%s: got %+v", tc.spec, o)
		}
	}
}

func fleet(n int) string {
	var out strings.Builder
	out.WriteString("resource pods\nmachine M { cpu = 8  memory = 32GiB  pods = 110  price = 100 }\n")
	for i := range n {
		fmt.Fprintf(&out, "component s%d { replicas = 4, cpu = 250m, memory = %dMiB, pods = 1 }\n", i, 64+i%512)
	}
	for i := 0; i+1 < n; i += 2 {
		fmt.Fprintf(&out, "rule: forall m in Machine: count(s%d on m) <= 1\nrule: apart(s%d, s%d)\n", i, i, i+1)
	}
	return out.String()
}

// The parser cuts a large file at lines that look like statements, as the members of this list do.
func TestCutInsideStatement(t *testing.T) {
	text := fleet(100) + "component rule {}\nrule: forall x in [" + strings.Repeat("\nrule,", 300) + "]: count(x) == 1\n" + "rule: false"
	if spec := load(t, text).Spec; len(spec.Components) != 102 || len(spec.Rules) != 102 || len(spec.Rules[100].Cases) != 300 {
		t.Errorf("got %d components and %d rules", len(spec.Components), len(spec.Rules))
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, tc := range [][2]string{{"small", shop}, {"aws", "catalog aws"}, {"fleet-300", fleet(300)}, {"fleet-25000", fleet(25_000)}} {
		b.Run(tc[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				load(b, tc[1])
			}
		})
	}
}
