package resolve

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/work"
	"consolas/lang"
	"consolas/model"
)

const (
	plainOffers = "machine a { cpu = 64  memory = 64GiB  price = 1 }\nmachine b { cpu = 64  memory = 64GiB  price = 1 }\n"
	servers     = `machine a { cpu = 64  memory = 64GiB  price = 0  ssh = "root@a" }
		machine b { cpu = 64  memory = 64GiB  price = 0  ssh = "root@b" }
	`
)

// spread deals the least number of each component's instances out to one machine of each offer.
// Each link leads to the first instance of its target.
func spread(t testing.TB, folder, text string) (*model.Problem, *model.Config) {
	t.Helper()
	module, list := lang.LoadSource(lang.Source{Name: filepath.Join(folder, "a.consolas"), Text: text}, nil)
	if list.HasErrors() {
		t.Fatal(list)
	}
	spec, config := module.Spec, &model.Config{}
	for i := range spec.Offers {
		config.Machines = append(config.Machines, spec.NewMachine(fmt.Sprintf("m%d", i+1), &spec.Offers[i]))
	}
	for _, c := range spec.Components {
		for n := 0; !c.Abstract && n < c.Replicas.Min; n++ {
			x := c.NewInstance(fmt.Sprintf("%s-%d", c.Name, n+1))
			if x.Ports, x.Links = map[string]int{}, map[string][]string{}; !c.External {
				x.Host = config.Machines[len(config.Instances)%len(config.Machines)].Name
			}
			for _, port := range c.Ports {
				x.Ports[port.Name] = min(port.Min+n, port.Max)
			}
			for _, link := range c.Links {
				x.Links[link.Name] = []string{spec.Components[link.Target].Name + "-1"}
			}
			config.Instances = append(config.Instances, x)
		}
	}
	return model.NewProblem(spec), config
}

func resolved(t testing.TB, folder, text string) *work.Target {
	t.Helper()
	p, config := spread(t, folder, text)
	target, notes := Target(p, config, Options{Base: folder})
	if target == nil {
		t.Fatal(notes)
	}
	return target
}

func expect[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

func write(t testing.TB, file, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestNamesAndLinks(t *testing.T) {
	target := resolved(t, ".", servers+`
		abstract component Store { image = "redis"  cpu = 1 }
		component db extends Store { aliases = ["data"]  endpoint sql = 80 { target = 5432 } }
		component mail { external = true }
		component pay { external = true  address = "pay.example.com:443" }
		component web { image = "docker.io/library/nginx:1"  link db: db  link mail: mail  link pay: pay  uses = [Store, mail] }
		component lb { image = "haproxy"  uses = [web]  follows = [] }
		component app { image = "app"  follows = [db]  after Store = "healthy" }`)
	db, web, lb, app := target.Units[0], target.Units[1], target.Units[2], target.Units[3]
	expect(t, "names", db.Names, `["db-1","data","db","store","db-1-5432"]`)
	expect(t, "ports", db.Ports, `[{"name":"sql","protocol":"tcp","target":5432,"dialled":80}]`)
	expect(t, "room", []work.Amounts{target.Machines[0].Room, db.Needs}, `[{"cpu":64000,"memory":68719476736},{"cpu":1000}]`)
	expect(t, "machines", []string{db.Machine, web.Machine}, `["root@a","root@b"]`)
	expect(t, "env", web.Containers[0].Env, `{"CONSOLAS_INSTANCE":"web-1","CONSOLAS_LINK_DB_ADDR":"db-1-5432:5432","CONSOLAS_LINK_DB_HOST":"db-1",`+
		`"CONSOLAS_LINK_PAY_ADDR":"pay.example.com:443","CONSOLAS_LINK_PAY_HOST":"pay.example.com"}`)
	expect(t, "secrets", web.Containers[0].Secrets, `{"CONSOLAS_LINK_MAIL_ADDR":{"template":"${CONSOLAS_ADDR_MAIL_1}"}}`)
	expect(t, "dials", [][]string{web.Links, web.Uses, web.Follows, lb.Follows, app.Follows, app.After},
		`[["db-1-5432"],["store"],["db-1-5432","store"],null,["db"],["store"]]`)
}

func TestNoUnitWaitsForItself(t *testing.T) {
	target := resolved(t, ".", plainOffers+`abstract component Base { image = "x" }
		component one extends Base {}
		component two extends Base { after Base = "healthy" }`)
	expect(t, "after", target.Units[1].After, `["one"]`)
}

func TestUnitsIgnoreTheirUsers(t *testing.T) {
	const db = plainOffers + `abstract component Store {}
		component db extends Store { image = "pg"  endpoint sql = 5432  volume data = "/data" }`
	before, _ := json.Marshal(resolved(t, ".", db).Units[0])
	after := resolved(t, ".", "app other\n"+db+`component web { image = "w"  link db: db  uses = [Store] }`).Units[0]
	expect(t, "unit", after, string(before))
}

func TestGates(t *testing.T) {
	target := resolved(t, ".", servers+`
		abstract component web { image = "w"  endpoint http = 80 { target = 8080  balance = "client" }  expose http = "shop.example.com"  health http = "/up" }
		component small extends web {}
		component large extends web {}
		component dns { image = "d"  port dns = 53 { protocol = ["tcp", "udp"] }  expose dns = true  port admin = 81 { loopback = true }  port peer = 82 }
		component agent { image = "a"  host_network = true  endpoint stats = 9100  expose stats = true }`)
	target.Gates[0].Name = strings.TrimRight(target.Gates[0].Name, "0123456789abcdef")
	expect(t, "gates", target.Gates, `[{"name":"shop-example-com-","domain":"shop.example.com","of":"web.http","http":true,"path":"/up","sticky":true,`+
		`"backends":{"large-1":8080,"small-1":8080}},{"name":"port-53","port":53,"of":"dns.dns","backends":{"dns-1":53}}]`)
	expect(t, "ports", target.Units[2].Ports, `[{"name":"dns","protocol":"tcp","target":53},{"name":"dns","protocol":"udp","target":53,"published":53,"public":true},`+
		`{"name":"admin","protocol":"tcp","target":81,"published":81},{"name":"peer","protocol":"tcp","target":82}]`)
	expect(t, "host network", target.Units[3].Ports, `[{"name":"stats","protocol":"tcp","target":9100,"published":9100,"public":true}]`)
}

// The names of volumes must never change, or a new version would part them from their data.
func TestData(t *testing.T) {
	const spec = `component db { image = "pg"  mount "/a" = host("data") { writable = true }  mount "/b" = host("/srv/b") { writable = true }
		mount "/c" = host("/etc/c")  mount "/d" = file("conf")  volume e = "/e" { size = 1GiB }  volume f = "/f" { platform = "theirs" } }`
	describe := func(folder, offers string) (all []string) {
		write(t, filepath.Join(folder, "conf", "x"), "x")
		u := resolved(t, folder, offers+spec).Units[0]
		for _, m := range u.Containers[0].Mounts {
			all = append(all, string(m.Kind)+" "+strings.TrimPrefix(m.Source, folder))
		}
		for _, v := range u.Volumes {
			all = append(all, fmt.Sprint(v.Name, " ", strings.TrimPrefix(v.Path, folder), " ", v.Size))
		}
		return all
	}
	local, remote := describe(t.TempDir(), plainOffers), describe(t.TempDir(), servers)
	expect(t, "local", local, `["host /data","host /srv/b","host /etc/c","file conf","volume db-1-e-93688c38","platform theirs",`+
		`"data-cd14e923 /data 0","db-1-e-93688c38  1073741824","srv-b-8fed2050 /srv/b 0"]`)
	expect(t, "remote", remote, `["volume data-cd14e923","host /srv/b","host /etc/c","file conf","volume db-1-e-93688c38","platform theirs",`+
		`"data-cd14e923  0","db-1-e-93688c38  1073741824","srv-b-cdd7faa7 /srv/b 0"]`)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ offers, spec, want string }{
		{plainOffers, `component a {}`, "docker compose build"},
		{plainOffers, `component a { image = "x"  mount "/a" = file("absent") }`, `"absent", which is not there`},
		{plainOffers, `component a { image = "x"  mount "/a" = file("/dev/null") }`, "neither a file nor a folder"},
		{plainOffers, `component a { image = "x"  secret A = platform("vault") }`, `secret "vault" from the platform`},
		{plainOffers, `component a { image = "x"  secrets = ["vault"] }`, `secret "vault" from the platform`},
		{plainOffers, `component a { image = "x"  mount "/a" = platform("conf") }`, `configuration "conf"`},
		{plainOffers, `component a { image = "x"  schedule = "@daily" }`, "local engine"},
		{plainOffers, `component a { image = "x"  replicas = 2  port p = 81 { loopback = true } }`, "all machines are one"},
		{servers, `component a { image = "x"  replicas = 3  endpoint p = 53 { protocol = "udp" }  expose p = true }`, `udp port 53 on machine "m1"`},
		{servers, `component a { image = "x"  port p = 80  expose p = true }  component b { image = "x"  port p = 80  expose p = true }`, "both exposed at port 80"},
		{servers, `component a { image = "x"  endpoint p = 1  endpoint q = 2  expose p = "a.b"  expose q = "a.b" }`, `both exposed at "a.b"`},
		{servers, `component a { image = "x"  endpoint p = 1  endpoint q = 2  expose p = "a.b"  expose q = 443 }`, "serves the domain"},
		{servers, `component a { image = "x"  endpoint p = 1  expose p = "a.b"  port q = 80 { loopback = true } }`, "the proxy may need"},
		{servers, `component a { image = "x"  endpoint p = 1  expose p = "a.b"  health p = "/" { tls = true } }`, "plain HTTP"},
		{servers, `component a { image = "x"  endpoint p = 1  expose p = "a.b"  host_network = true }`, "no proxy serves"},
		{servers, `component a { image = "x"  replicas = 2  mount "/a" = host("d") { writable = true } }`, "on another machine"},
		{servers, `component a { image = "x"  mount "/a" = host("d")  mount "/b" = host("d/e") }`, "two volumes"},
		{servers, `component a { image = "x"  mount "/a" = host("resolve.go") }`, "no server has the file"},
		{servers + `machine c { price = 1 }`, `component a { image = "x" }`, "neither an own server nor in a district"},
		{`machine c { price = 1  district = "eu" }`, `component a { image = "x" }`, "does not declare"},
	} {
		p, config := spread(t, ".", c.offers+c.spec)
		target, notes := Target(p, config, Options{})
		if target != nil || !slices.ContainsFunc(notes, func(n Note) bool { return n.Refusal && n.At.Line > 0 && strings.Contains(n.Message, c.want) }) {
			t.Errorf("%s: got %v, want a refusal with %q", c.spec, notes, c.want)
		}
	}
}

func TestMachines(t *testing.T) {
	p, config := spread(t, ".", `district eu { cloud = "openstack" }
		machine own { ssh = "me@own" }
		machine flavour { price = 1  district = "eu" }
		component a { image = "x"  replicas = 2 }`)
	ids := func(o Options) map[string]string {
		target, _ := Target(p, config, o)
		all := map[string]string{}
		for _, m := range target.Machines {
			all[m.ID] = m.District()
		}
		return all
	}
	expect(t, "real", ids(Options{}), `{"m2":"eu","me@own":""}`)
	expect(t, "local", slices.Collect(maps.Keys(ids(Options{Local: true}))), `["local"]`)
}

func TestHookIsStoredFromBase(t *testing.T) {
	for written, want := range map[string]string{"./dns": "./dns", "bin/dns": "bin/dns", "dns": "dns", "/bin/dns": "/bin/dns"} {
		target := resolved(t, t.TempDir(), plainOffers+fmt.Sprintf(`deploy { dns_hook = [%q, "./x"] }`, written))
		expect(t, written, target.Deploy.DNSHook, fmt.Sprintf(`[%q,"./x"]`, want))
	}
}

func BenchmarkTargetAndSeal(b *testing.B) {
	for _, n := range []int{10, 1000, 10_000} {
		p, config := spread(b, ".", servers+fmt.Sprintf(`component db { image = "pg"  endpoint sql = 5432 }
			component web { image = "w"  replicas = %d  link db: db  uses = [db]  endpoint http = 80  expose http = true  secret A = env("PATH") }`, n))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				target, _ := Target(p, config, Options{})
				if err := Seal(target, "id", Secrets{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
