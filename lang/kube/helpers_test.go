package kube_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"consolas/lang"
	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/kube"
	"consolas/lang/syntax"
	"consolas/model"
)

// offers has each well-known label. An offer's name is its zone, or what else sets it apart.
const offers = `
machine a { cpu = 64  memory = 256GiB  disk = 1TiB  price = 1  zone = "a"  region = "r"  arch = "amd64" }
machine b { cpu = 64  memory = 256GiB  disk = 1TiB  price = 1  zone = "b"  region = "r"  arch = "amd64" }
machine c { cpu = 64  memory = 256GiB  disk = 1TiB  price = 1  zone = "c"  region = "r"  arch = "amd64" }
machine arm { cpu = 64  memory = 256GiB  disk = 1TiB  price = 1  zone = "a"  region = "r"  arch = "arm64" }
machine nvidia { cpu = 64  memory = 256GiB  gpu = 4  price = 1  zone = "a"  region = "r"  gpu_vendor = "nvidia" }
machine amd { cpu = 64  memory = 256GiB  gpu = 4  price = 1  zone = "a"  region = "r"  gpu_vendor = "amd" }
`

const plain = "containers: [{name: c, image: i}]"

// app writes a workload in flow style. id is "name" or "namespace/name", and its pods have the
// labels app=name and tier=x. A pod without containers gets one.
func app(kind, id, spec, pod string) string {
	namespace, name, qualified := strings.Cut(id, "/")
	if !qualified {
		namespace, name = "default", id
	}
	if !strings.Contains(pod, "containers:") {
		pod = plain + ", " + pod
	}
	version := map[string]string{"Job": "batch/v1", "ReplicationController": "v1"}[kind]
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %q, namespace: %s}\nspec: {template: {metadata: {labels: {app: %[3]q, tier: x}}, spec: {%[5]s}}, %s}\n",
		cmp.Or(version, "apps/v1"), kind, name, namespace, pod, spec)
}

func deployment(id string, replicas int, pod string) string {
	return app("Deployment", id, fmt.Sprint("replicas: ", replicas), pod)
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, rest)
}

func importText(name, text string) (*foreign.Document, diag.List) {
	return kube.Import([]foreign.File{syntax.NewSource(name, text)}, kube.Options{})
}

func render(list diag.List) string {
	var out strings.Builder
	diag.Render(&out, list, false)
	return out.String()
}

// imported is what becomes of some manifests.
type imported struct {
	*lang.Module
	text, notes string
}

// load imports manifests, and checks the spec that comes out against the offers.
func load(t testing.TB, manifests, offers string) imported {
	t.Helper()
	doc, list := importText("in.yaml", manifests)
	if doc == nil {
		t.Fatalf("refused:\n%s", render(list))
	}
	module, list := lang.LoadSource(lang.Source{Name: "out.consolas", Text: doc.Text() + offers}, nil)
	if module == nil {
		t.Fatalf("the spec is not valid:\n%s\n%s", render(list), doc.Text())
	}
	return imported{module, doc.Text(), render(doc.Report(diag.Warning))}
}

func (im imported) component(t *testing.T, name string) *model.Component {
	t.Helper()
	for i := range im.Spec.Components {
		if c := &im.Spec.Components[i]; c.Name == name {
			return c
		}
	}
	t.Fatalf("no component %s in\n%s", name, im.text)
	return nil
}

// population lists each component with its least replicas.
func (im imported) population() string {
	var words []string
	for _, c := range im.Spec.Components[1:] {
		words = append(words, fmt.Sprint(c.Name, "=", c.Replicas.Min))
	}
	return strings.Join(words, " ")
}

// judge evaluates a placement such as "a: web web | b: db", where each machine starts with its offer.
func (im imported) judge(t *testing.T, placement string) model.Verdict {
	t.Helper()
	var config model.Config
	for i, machine := range strings.Split(placement, "|") {
		offer, held, _ := strings.Cut(strings.TrimSpace(machine), ":")
		m := model.Machine{Name: fmt.Sprint("host", i), Offer: offer}
		for _, o := range im.Spec.Offers {
			if o.Name == offer {
				m.Price, m.Labels = o.Price, o.Labels
			}
		}
		config.Machines = append(config.Machines, m)
		for name := range strings.FieldsSeq(held) {
			instance := model.Instance{Name: fmt.Sprint("i", len(config.Instances)), Type: name, Host: m.Name, Ports: map[string]int{}}
			for _, port := range im.component(t, name).Ports {
				instance.Ports[port.Name] = port.Min
			}
			config.Instances = append(config.Instances, instance)
		}
	}
	problem, list := im.Problem(lang.Round{})
	if problem == nil {
		t.Fatal(render(list))
	}
	return model.NewJudge(problem).Evaluate(&config)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "!"); negated == strings.Contains(got, unwanted) {
			t.Errorf("want %q of\n%s", part, got)
		}
	}
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
