package lang_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"consolas/lang"
	"consolas/lang/format"
	"consolas/model"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ops"

func loadFiles(t *testing.T, catalogs []string, files ...string) *lang.Module {
	t.Helper()
	t.Chdir(folder(t, files...))
	var paths []string
	for i := 0; i < len(files); i += 2 {
		if filepath.Ext(files[i]) != ".csv" {
			paths = append(paths, files[i])
		}
	}
	m, list := lang.Load(paths, catalogs)
	if m == nil {
		t.Fatal(render(list))
	}
	return m
}

func TestDeploySettings(t *testing.T) {
	const text = `deploy {
  platform = "swarm"  proxy_image = "p"  tls_image = "t"  acme = "https://ca/dir"  email = "a@b.c"  entry = "us"
  drain = 0s  patience = 1m  operators = ["203.0.113.7", "198.51.100.0/24"]  extra_machines = 0
  keys = ["` + publicKey + `"]
}
deploy { dns_hook = ["./dns", "-v"]  state = "s3://bucket/a?region=x" }
district us { cloud = "aws"  account = "prod"  address_price = 0 }
`
	got := load(t, text).Spec.Deploy
	want := model.Deploy{
		Platform: "swarm", ProxyImage: "p", TLSImage: "t", ACME: "https://ca/dir", Email: "a@b.c", Entry: "us", Patience: time.Minute,
		Operators: []string{"203.0.113.7/32", "198.51.100.0/24"}, Keys: []string{publicKey}, DNSHook: []string{"./dns", "-v"}, State: "s3://bucket/a?region=x",
		Districts: []model.District{{Name: "us", Cloud: "aws", Account: "prod", Region: "us-east-1", Range: "10.137.0.0/16", DiskPrice: 8, At: got.Districts[0].At}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if formatted, _ := format.Source("a", strings.ReplaceAll(text, " = ", "=")); formatted != text {
		t.Errorf("formatted as\n%s", formatted)
	}
}

func TestDeployAndDistrictStayNames(t *testing.T) {
	load(t, `resource follows  resource address
		machine deploy { price = 1  follows = 1  district = "north"  network = "10G"  host_key = "x" }
		component district { follows = 1  address = 0 }
		`+strings.Repeat("rule: forall x in\ndistrict where true:\ndeploy(x).district == \"north\" or\ndistrict(x.host) == \"north\"\n", 40))
}

func TestDistrictOnComputeEngine(t *testing.T) {
	m := loadFiles(t, nil, "a.consolas", `district eu { cloud = "gce"  account = "shop-1"  region = "europe-west3" }  component web { cpu = 1 }`)
	d, labels := m.Spec.Deploy.District("eu"), m.Spec.Offers[0].Labels
	if d.DiskPrice != 12 || d.AddressPrice != 18_25 || labels["district"] != "eu" || labels["zone"] != "europe-west3-a" {
		t.Errorf("got %+v, with an offer of %v", d, labels)
	}
}

func TestDistrictOffers(t *testing.T) {
	m := loadFiles(t, []string{"aws:older"}, "a.consolas", `
		district a { cloud = "aws" }
		district b { cloud = "aws"  account = "other" }
		district eu { cloud = "openstack"  region = "GRA"  catalog = "flavours.csv" }
		district uk { cloud = "openstack"  region = "UK"  catalog = "flavours.csv" }
		machine extra { price = 1  district = "eu" }
		component web { cpu = 1 }`,
		"flavours.csv", "name,region,cpu,price\ns,GRA,2,5\ns,UK,2,6\nm,,4,9\n")
	var rows []string
	for _, o := range m.Spec.Offers {
		l := o.Labels
		if l["provider"] != "aws" || o.Name == "m4.large" && l["zone"] == "us-east-1a" {
			rows = append(rows, fmt.Sprint(o.Name, " ", l["district"], " ", l["provider"], " ", l["region"], " ", o.Reserved != nil))
		}
	}
	want := []string{
		"extra eu openstack GRA true", "s eu openstack GRA true", "m eu openstack GRA true", "s uk openstack UK true", "m uk openstack UK true",
		"m4.large a aws us-east-1 true", "m4.large b aws us-east-1 true",
	}
	if !slices.Equal(rows, want) || len(m.Spec.Catalogs) != 2 || !slices.Contains(m.Files, "flavours.csv") {
		t.Errorf("got %q from %v", rows, m.Spec.Catalogs)
	}
	running := &model.Config{Machines: []model.Machine{m.Spec.NewMachine("m1", &m.Spec.Offers[len(m.Spec.Offers)-1])}}
	if p, list := m.Problem(lang.Round{Previous: running}); p == nil || len(p.Spec.Rules) > 0 {
		t.Errorf("districts are held to one region: %s", render(list))
	}
}

func TestOwnServersSufficeForCompose(t *testing.T) {
	m := loadFiles(t, nil, "compose.yaml", "name: shop\nservices:\n  db: {image: pg}\n  old: {image: o, links: [db]}\n  web: {image: w, depends_on: {db: {condition: service_started, restart: true}}}\n",
		"servers.consolas", `catalog "more.csv"  machine one { cpu = 2  ssh = "root@one" }`, "more.csv", "Name;CPU;SSH\ntwo;2;root@two\n")
	if len(m.Spec.Offers) != 2 || m.Imported || m.Spec.App != "shop" || slices.ContainsFunc(m.Spec.Offers, func(o model.Offer) bool { return o.Stock != 1 || o.Price != 0 }) {
		t.Errorf("got %+v", m.Spec.Offers)
	}
	for _, c := range m.Spec.Components {
		if follows := c.Run.Follows; (c.Name == "web") != slices.Equal(follows, []string{"db"}) {
			t.Errorf("%s follows %q", c.Name, follows)
		}
	}
}

func TestEditedServerStaysTheSameMachine(t *testing.T) {
	old := load(t, `machine one { cpu = 2  ssh = "root@one"  zone = "a" }`).Spec
	previous := &model.Config{Machines: []model.Machine{old.NewMachine("m1", &old.Offers[0])}}
	p, _ := load(t, `machine renamed { cpu = 4  ssh = "root@one"  zone = "b" }`).Problem(lang.Round{Previous: previous})
	if running := model.NewJudge(p).Past.Machines[0]; running.Name != "m1" || running.Offer != &p.Spec.Offers[0] || previous.Machines[0].Offer != "one" {
		t.Errorf("got %+v", running)
	}
}
