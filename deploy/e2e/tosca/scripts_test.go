//go:build e2e

package tosca

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/e2e"
	"consolas/deploy/lab"
	"consolas/deploy/plan"
)

// operations lists what a plan runs. A mark follows one that interrupts.
func operations(p *plan.Plan) (list []string) {
	for _, s := range p.Steps {
		if name, _, _ := strings.Cut(s.Instance, "-"); s.Do == plan.Operate {
			list = append(list, name+" "+s.Operation.Name+map[bool]string{true: "!"}[s.Interrupts])
		}
	}
	return list
}

// story is a spec whose scripts each note in one file that they have run, and where.
type story struct {
	*e2e.Operator
	t *testing.T
}

func newStory(t *testing.T, scripts map[string]string) story {
	s := story{e2e.NewOperator(t), t}
	s.Env = append(s.Env, "PASSWORD="+password)
	for name, text := range scripts {
		s.Write(name+".sh", "set -eu\nshared=%s\necho \"%s on $(hostname)\" >>$shared/trace\n%s\n", s.Lab.Shared, name, text)
	}
	return s
}

func (s story) shared(name string) string { return filepath.Join(s.Lab.Shared, name) }

// ran checks that just these scripts have run since it was last asked.
func (s story) ran(scripts ...string) {
	s.t.Helper()
	trace, _ := os.ReadFile(s.shared("trace")) // with none, nothing has run
	s.Must(os.WriteFile(s.shared("trace"), nil, 0o666))
	if got, want := strings.TrimSpace(string(trace)), strings.Join(scripts, "\n"); got != want {
		s.t.Fatalf("these ran:\n%s\nand not:\n%s", got, want)
	}
}

func (s story) edit(file, from, to string) {
	s.t.Helper()
	if !strings.Contains(s.Read(file), from) {
		s.t.Fatalf("%s has no %q", file, from)
	}
	s.Write(file, "%s", strings.Replace(s.Read(file), from, to, 1))
}

const (
	install = `apt-get -q update; apt-get -qy install busybox`
	serve   = `busybox httpd -p "$PORT" -h /srv/www`
	halt    = `pkill -x busybox || true; while pgrep -x busybox; do sleep 0.05; done`
)

const pair = `app pair
import "servers.consolas"
component store {
  memory = 1GiB  os = "debian 12"  keep = true  port http = 7000
  script create = file("store-create.sh") { outputs = ["TOKEN"]  input PASSWORD = secret(env("PASSWORD")) }
  script configure = file("store-configure.sh") { outputs = ["EDITION"]  input EDITION_IN = "first"  input COLOUR = "red" }
  script start = file("store-start.sh") { input PORT = self.http }
  script stop = file("store-stop.sh")
  script delete = file("store-delete.sh")
}
component front {
  memory = 1GiB  port http = 80  expose http = true  health http = "/index.html"
  link store: store
  artifact "page" = text("served")
  script create = file("front-create.sh") { retries = 1 }
  script configure = file("front-configure.sh") {
    input FROM = concat("http://", store.address, ":", store.http)
    input TOKEN = output(store, "create", "TOKEN")
    input EDITION = output(store, "configure", "EDITION")
  }
  script start = file("front-start.sh") { input PORT = self.http }
  script stop = file("front-stop.sh")
  script delete = file("front-delete.sh")
  on store {
    script pre_configure_target = file("admit.sh")
    script add_target = file("add.sh")
    script remove_target = file("remove.sh")
    script remove_source = file("dismiss.sh")
  }
}
rule: forall x in store: x.host.site == "h1"
rule: forall x in front: x.host.site == "h2"
output page = concat("http://", front.public_address, "/")
`

func TestE2EToscaScripts(t *testing.T) {
	s := newStory(t, map[string]string{
		"store-create": install + `; mkdir -p /srv/www; printf %s "$PASSWORD" >$shared/password
			touch $shared/begun; until [ -e $shared/go ]; do sleep 0.05; done
			TOKEN=made-on-the-machine; echo "It has $PASSWORD and $TOKEN."`,
		"store-configure": `echo "$COLOUR" >/srv/www/index.html; echo "EDITION=$EDITION_IN" >>"$CONSOLAS_OUTPUTS"`,
		"store-start":     serve, "store-stop": halt, "store-delete": `rm -r /srv/www`,
		"front-create": `[ -e $shared/mended ] || { echo "it is"; echo broken >/dev/stderr; exit 3; }; mkdir -p /srv/www; ` + install,
		"front-configure": `[ ! -e $shared/faulty ] || { echo "no use for $TOKEN"; exit 4; }
			echo "$(cat page) $(busybox wget -qO- "$FROM") $EDITION $TOKEN" >/srv/www/index.html`,
		"front-start": serve, "front-stop": halt, "front-delete": "", "admit": `test -e page`, "add": "", "remove": "", "dismiss": "",
	})
	hosts := s.Lab.Hosts(lab.HostOptions{NoDocker: true, Network: "a"}, lab.HostOptions{NoDocker: true, Network: "b", User: "admin"}, lab.HostOptions{NoDocker: true})
	tellLogs(t, hosts)
	offer(s.Operator, "servers.consolas", hosts...)
	s.Write("pair.consolas", "%s", strings.Replace(pair, "debian 12", "ubuntu", 1))
	s.Fails("needs ubuntu", "apply", "pair.consolas", "--yes")
	s.Write("pair.consolas", "%s", pair)
	s.Fails("never done on your own machine", "apply", "pair.consolas", "--local", "--yes")

	t.Log("A script outlives the apply that is killed, and the next one waits for it.")
	s.KillAt(func(line string) bool {
		if strings.Contains(line, "run create") {
			s.Lab.Eventually("the script to begin", func() error { _, err := os.Stat(s.shared("begun")); return err })
		}
		return strings.Contains(line, "run create")
	}, "apply", "pair.consolas", "--yes")
	s.Expect(5, []string{"create is running"}, "status")
	s.KillAt(func(line string) bool { return strings.Contains(line, "run create") }, "apply", "--yes")
	s.Must(os.WriteFile(s.shared("go"), nil, 0o644))

	t.Log("A failure is tried again, shown, and resumed.")
	s.Expect(1, []string{"status 3", "it is", "broken"}, "apply", "--yes")
	s.ran("store-create on h1", "store-configure on h1", "store-start on h1", "front-create on h2", "front-create on h2")
	s.Must(os.WriteFile(s.shared("mended"), nil, 0o644))
	url := fmt.Sprintf("http://%v/", hosts[1].Public)
	s.Expect(0, []string{"Output page: " + url}, "apply", "--yes")
	s.ran("front-create on h2", "admit on h1", "front-configure on h2", "front-start on h2", "add on h2")
	s.Answers(url, "served red first made-on-the-machine")
	s.Settled()
	closed(t, hosts[0].Public, 7000)
	got, err := os.ReadFile(s.shared("password"))
	if s.Must(err); string(got) != password {
		t.Errorf("the secret arrived as %q", got)
	}
	told := s.Expect(0, []string{"It has *** and ***."}, "logs", "--tail", "-1").All + s.Run("plan", "--format", "json").All + s.Read(".consolas/pair.default.json")
	if strings.Contains(told, "$(no)") || strings.Contains(told, "made-on-the-machine") {
		t.Error("a secret or an output is shown or stored")
	}

	t.Log("What reads an output is configured again only if that changes, and starts again after a failure.")
	change := []string{"apply", "--yes", "--allow-interruption"}
	store := []string{"store-stop on h1", "store-configure on h1", "store-start on h1"}
	s.edit("pair.consolas", `"red"`, `"blue"`)
	s.Run(change...)
	s.ran(store...)
	s.edit("pair.consolas", `"first"`, `"second"`)
	s.Must(os.WriteFile(s.shared("faulty"), nil, 0o644))
	s.Expect(1, []string{"no use for ***", "is started again"}, change...)
	front := []string{"front-stop on h2", "front-configure on h2", "front-start on h2"}
	s.ran(slices.Concat(store, front)...)
	s.Answers(url, "served red first")
	s.Must(os.Remove(s.shared("faulty")))
	s.Run(change...)
	s.ran(front...)
	s.Answers(url, "served blue second")
	s.Settled()

	t.Log("What keeps no data moves, with its link. What does is refused.")
	s.edit("pair.consolas", `"h2"`, `"h3"`)
	s.Run("apply", "--yes")
	s.ran("front-create on h3", "admit on h1", "front-configure on h3", "front-start on h3", "add on h3",
		"remove on h2", "dismiss on h1", "front-stop on h2", "front-delete on h2")
	bare(t, hosts[1])
	s.edit("pair.consolas", `"h1"`, `"h2"`)
	s.Fails("--delete-data", "apply", "--yes", "--move-data", "store-1")
	s.edit("pair.consolas", `"h2"`, `"h1"`)

	t.Log("Destroy needs no spec or secret, and leaves data until it is named.")
	spec, env := s.Read("pair.consolas"), s.Env
	s.Must(os.Remove(filepath.Join(s.Folder, "pair.consolas")))
	s.Env = env[:len(env)-1]
	s.Expect(0, []string{"Data kept"}, "destroy", "--yes")
	down := []string{"remove on h3", "dismiss on h1", "front-stop on h3", "front-delete on h3", "store-stop on h1"}
	s.ran(down...)
	s.Write("pair.consolas", "%s", spec)
	s.Env = env
	s.Run("apply", "--yes")
	s.ran("store-start on h1", "front-create on h3", "admit on h1", "front-configure on h3", "front-start on h3", "add on h3")
	s.Run("destroy", "--yes", "--delete-data", "store-1")
	s.ran(append(down, "store-delete on h1")...)
	bare(t, hosts...)
}

const mixed = `app mixed
import "servers.consolas"
deploy { proxy_image = %q  entry = "h2"  drain = 1s }
component store {
  memory = 1GiB  port http = 7000
  script create = file("store-create.sh")
  script start = file("store-start.sh") { input PORT = self.http }
  script stop = file("store-stop.sh")
}
component greeter { memory = 1GiB  script create = file("greeter-create.sh") }
rule: forall x in store: x.host.site == "h1"
rule: forall x in greeter: x.host.site == "h1"
`

const container = `component front {
  image = %q  memory = 1GiB  endpoint http = 8080  expose http = 80
  link store: store
  command = ["sh", "-c", "mkdir /www; wget -O /www/index.html http://$CONSOLAS_LINK_STORE_ADDR/ && trap exit TERM && httpd -p 8080 -h /www && while sleep 0.2; do :; done"]
}
rule: forall x in front: x.host.site == "h2"
`

func TestE2EToscaMixed(t *testing.T) {
	// Each installs only once the other runs too.
	const meet = `touch $shared/$CONSOLAS_INSTANCE; until [ -e $shared/store-1 ] && [ -e $shared/greeter-1 ]; do sleep 0.05; done; `
	s := newStory(t, map[string]string{
		"store-create": meet + install + `; mkdir -p /srv/www; echo stored >/srv/www/index.html`, "store-start": serve, "store-stop": halt,
		"greeter-create": meet + `apt-get -q update; apt-get -qy install hello`,
	})
	hosts := s.Lab.Hosts(lab.HostOptions{Network: "a"}, lab.HostOptions{Network: "b"})
	tellLogs(t, hosts)
	offer(s.Operator, "servers.consolas", hosts...)
	s.Write("mixed.consolas", mixed, s.Lab.HAProxy())
	s.Run("apply", "mixed.consolas", "--yes")
	if swarm := hosts[0].Run(`hello >/dev/null; docker info -f '{{.Swarm.NodeID}}'`); swarm != "" {
		t.Error("a swarm was founded")
	}

	t.Log("A container on another network is added, and reaches the software's private port.")
	s.Write("mixed.consolas", mixed+container, s.Lab.HAProxy(), s.Lab.Busybox())
	s.Must(os.Remove(s.shared("trace")))
	s.Run("apply", "--yes")
	s.Answers(fmt.Sprintf("http://%v/", hosts[1].Public), "stored")
	closed(t, hosts[0].Public, 7000)
	s.Settled()
	s.Run("destroy", "--yes")
	s.ran("store-stop on h1")
	bare(t, hosts...)
}
