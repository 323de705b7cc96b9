package specs_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/export"
	"consolas/lang"
	"consolas/model"
	"consolas/solver"
)

func solve(t *testing.T, paths, catalogs []string) (*model.Problem, *model.Config) {
	t.Helper()
	module, list := lang.Load(paths, catalogs)
	if module == nil {
		t.Fatal(list)
	}
	s, p := solver.New(solver.Settings{}), model.NewProblem(module.Spec)
	defer s.Close()
	answer, err := s.Solve(t.Context(), p, solver.Options{})
	if err != nil || answer.Status != model.Optimal {
		t.Fatalf("%v: %+v (%v)", paths, answer, err)
	}
	return p, answer
}

func save(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTOSCAExportReadsBack(t *testing.T) {
	paths, _ := filepath.Glob("*.consolas")
	for _, path := range append(paths, "wordpress-tosca") {
		t.Run(path, func(t *testing.T) {
			var catalogs []string
			if path == "wordpress-tosca" || slices.Contains(listed, path) {
				catalogs = []string{"aws"}
			}
			p, first := solve(t, []string{path}, catalogs)
			dir := t.TempDir()
			files, notes, err := export.Export(export.TOSCA, p, first, dir)
			if len(files) != 1 {
				t.Fatal(notes, err)
			}
			template := []string{save(t, dir, files[0].Name, files[0].Content)}
			again, second := solve(t, template, nil)
			compare(t, p, first, second)
			if len(again.Spec.Workflows) != len(p.Spec.Workflows) || len(again.Spec.Outputs) != len(p.Spec.Outputs) {
				t.Errorf("workflows or outputs were lost: %+v", again.Spec)
			}
			if catalogs != nil { // the price then comes from the list, and not from the template
				_, second = solve(t, template, catalogs)
				compare(t, p, first, second)
			}
		})
	}
}

// compare relies on each machine and instance of the first configuration being a component of the second.
func compare(t *testing.T, p *model.Problem, first, second *model.Config) {
	t.Helper()
	if first.Price != second.Price || len(first.Machines) != len(second.Machines) || len(second.Instances) != len(first.Instances)+len(first.Machines) {
		t.Fatalf("%v on %d machines became %v on %d", first.Price, len(first.Machines), second.Price, len(second.Machines))
	}
	nodes, nodeOf, offers, judge := map[string]model.Instance{}, map[string]string{}, map[string]string{}, model.NewJudge(p)
	for _, x := range second.Instances {
		nodes[x.Type], nodeOf[x.Name] = x, x.Type
	}
	for _, m := range second.Machines {
		offers[m.Name] = m.Offer
	}
	for _, m := range first.Machines {
		if offer := offers[nodes[m.Name].Host]; offer != m.Offer {
			t.Errorf("%s was a %s and is a %s", m.Name, m.Offer, offer)
		}
	}
	for _, x := range first.Instances {
		if nodes[x.Name].Host != nodes[x.Host].Host {
			t.Errorf("%s has left %s", x.Name, x.Host)
		}
		id, _ := judge.Type(x.Type)
		var links []string
		for name, targets := range nodes[x.Name].Links {
			isOrder := strings.HasPrefix(name, "dependency") && len(p.Spec.Components[id].Run.After) > 0
			if target := nodeOf[targets[0]]; !isOrder || slices.Contains(x.Links["dependency"], target) {
				links = append(links, target)
			}
		}
		want := slices.Concat(slices.Collect(maps.Values(x.Links))...)
		if !slices.Equal(slices.Sorted(slices.Values(links)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s linked to %v and links to %v", x.Name, want, links)
		}
	}
}

func TestSoftwareGetsItsSystemAndNetwork(t *testing.T) {
	const offers = `
machine cheap { os = "Ubuntu 22.04"  network = "lab"  price = 1 }
machine office { os = "debian-12.4"  network = "office"  price = 10 }
machine bare { price = 100 }
`
	for components, price := range map[string]model.Money{
		`component a { os = "linux" }`:                                     1_00,
		`component a { os = "debian 12" }  component b { os = "debian" }`:  10_00,
		`component a { os = "debian 11" }  component b { os = "windows" }`: 200_00,
		`component a { network = "office" }`:                               10_00,
		`component a { network = "office"  os = "ubuntu" }`:                100_00,
	} {
		if _, answer := solve(t, []string{save(t, t.TempDir(), "a.consolas", []byte(offers+components))}, nil); answer.Price != price {
			t.Errorf("%s costs %v, want %v", components, answer.Price, price)
		}
	}
}
