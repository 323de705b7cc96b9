//go:build e2e

package platformtest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"consolas/deploy/lab"
	"consolas/deploy/resolve"
	"consolas/deploy/work"
	"consolas/model"
)

// The gates of the service, and of a client that calls it from the other machine.
const (
	webPort    = 8000
	clientPort = 8001
)

// Conform takes a platform through the life of a deployment. Each part builds on those before it.
func Conform(t *testing.T, s Subject) {
	r := &life{rig: newRig(t, s)}
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"join", r.join}, {"run", r.run}, {"exposure", r.exposure}, {"rollout", r.rollout}, {"failures", r.failures},
		{"machine", r.machine}, {"data", r.data}, {"domains", r.domains}, {"recovery", r.recovery}, {"leave", r.leave},
	} {
		if !t.Run(part.name, func(t *testing.T) { r.t = t; part.run() }) {
			return
		}
	}
}

type life struct {
	*rig
	web, client work.Copy
}

func (r *life) join() {
	ctx := r.t.Context()
	if r.node(r.a).Joined {
		r.t.Fatal("a new machine has joined already")
	}
	r.must(r.Join(ctx, r.a))
	r.both(func(machine string) error { return r.Join(ctx, machine) })
	r.must(r.Settle(ctx))
	if _, err := r.Recall(ctx, r.a, r.setup.Deployment.ID); !errors.Is(err, fs.ErrNotExist) {
		r.t.Fatalf("a record that was never made gives %v", err)
	}
	r.must(r.Record(ctx, r.a, 7, []byte("the\nstate")))
	r.reopen()
	if state, err := r.Recall(ctx, r.a, r.setup.Deployment.ID); string(state) != "the\nstate" || r.node(r.a).Serial != 7 {
		r.t.Fatalf("the record is %q: %v", state, err)
	}
	for _, machine := range []string{r.a, r.b} {
		if n := r.node(machine); !n.Joined || n.Fault != "" || len(n.Copies)+len(n.Gates) > 0 {
			r.t.Fatalf("%s is %+v", machine, n)
		}
	}
}

// webUnit is dialled at 80, has secrets and a sidecar, and starts with a file that an init container makes.
func (r *life) webUnit(version string) *work.Unit {
	u := unit("web", r.Lab.Standin(lab.StandinOptions{Version: version}))
	scratch := work.Mount{Kind: work.ScratchMount, Source: "shared", Path: "/shared", Writable: true}
	main := &u.Containers[0]
	main.User, main.Env, main.Secrets = "nobody", map[string]string{"PLAIN": "$(HOME) $$"}, map[string]model.Secret{"TOKEN": {Env: "TOKEN"}}
	main.Mounts = []work.Mount{
		scratch, {Kind: work.TextMount, Source: "some text", Path: "/etc/app.conf", Mode: 0o400},
		{Kind: work.SecretMount, Secret: model.Secret{Env: "KEY"}, Path: "/etc/key", Mode: 0o400},
	}
	u.Ports[0].Dialled = 80
	u.Containers = []work.Container{
		{Name: "first", Init: true, Image: r.Lab.Busybox(), Command: []string{"sh", "-c", "echo made >/shared/file"}, Mounts: []work.Mount{scratch}},
		{
			Name: "beside", Image: r.Lab.Busybox(), Secrets: main.Secrets,
			Command: []string{"sh", "-c", `trap exit TERM; echo "beside has $1"; sleep 9999 & wait`, "sh", "$(TOKEN)"},
		},
		*main,
	}
	return u
}

// calls has the client ask for something by name.
func (r *life) calls(to string) string { return r.url(clientPort, "/call?to="+url.QueryEscape(to)) }

func (r *life) run() {
	ctx := r.t.Context()
	web, client := r.webUnit("1"), unit("client", r.Lab.Standin(lab.StandinOptions{Private: true}))
	r.both(func(machine string) (err error) {
		if machine == r.a {
			r.web, err = r.try(web, "web-0-r1", machine)
		} else {
			r.client, err = r.try(client, "client-0-r1", machine)
		}
		return err
	})
	r.serve(portGate(webPort, r.web), portGate(clientPort, r.client))
	r.must(errors.Join(
		answers(r.url(webPort, "/env"), `"PLAIN":"$(HOME) $$"`, fmt.Sprintf(`"TOKEN":%q`, password)),
		answers(r.url(webPort, "/file?path=/etc/app.conf"), "some text"), answers(r.url(webPort, "/file?path=/etc/key"), password),
		answers(r.url(webPort, "/file?path=/shared/file"), "made"),
		answers(r.calls("web:80/"), `"version":"1"`), answers(r.calls("web-0:8080/")), answers(r.calls("web-0-r1:8080/")),
	))

	r.reopen()
	if seen := r.seen(r.web); r.web.Phase != work.Healthy || r.web.Address == "" || !reflect.DeepEqual(seen, r.web) {
		r.t.Fatalf("the copy was started as\n%+v, and is seen as\n%+v", r.web, seen)
	}
	if n := r.node(r.a); !reflect.DeepEqual(n.Gates, r.gates) || n.GateFault != "" || n.Held {
		r.t.Fatalf("the node is seen as %+v", n)
	}
	if again := r.start(web, r.web.ID, r.a); again.Address != r.web.Address {
		r.t.Fatal("starting a copy that runs has replaced it")
	}
	var output strings.Builder
	if r.must(r.Logs(ctx, r.web, -1, false, &output)); !strings.Contains(output.String(), "[beside] beside has ***\n") {
		r.t.Fatalf("its output is %q", &output)
	}
	r.Lab.Eventually("its use of CPU", func() error {
		uses, err := r.Use(ctx, r.a, []work.Copy{r.web})
		if use := uses[r.web.ID]; err == nil && (use.CPU <= 0 || time.Since(use.At).Abs() > time.Hour) {
			return fmt.Errorf("it is %+v", use)
		}
		return err
	})
}

func (r *life) exposure() {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Second)
	defer cancel()
	open, tries := make(chan string), 0
	for _, h := range r.Hosts {
		for _, port := range append([]int{80, 8080, 9000}, r.Private...) {
			tries++
			go func() {
				address := fmt.Sprint(h.Public, ":", port)
				if conn, err := lab.DialOutside(ctx, "tcp", address); err == nil {
					conn.Close()
					open <- address
				} else {
					open <- ""
				}
			}()
		}
	}
	for range tries {
		if address := <-open; address != "" {
			r.t.Errorf("the outside reaches %s", address)
		}
	}
}

// rollout moves the service to the other machine in a new version, while it is called through its gate and by its name.
func (r *life) rollout() {
	ctx, old := r.t.Context(), r.web
	callers := []*lab.Caller{r.Lab.Call(lab.CallOptions{URL: r.url(webPort, "/")}), r.Lab.Call(lab.CallOptions{URL: r.calls("web:80/")})}
	leadsTo := func(version string) {
		for range 8 {
			r.must(errors.Join(answers(r.calls("web:80/"), `"version":"`+version), answers(r.url(webPort, "/"), `"version":"`+version)))
		}
	}
	r.must(r.Steer(ctx, map[string][]work.Copy{"web": {old}}))
	next := unit("web", r.Lab.Standin(lab.StandinOptions{Version: "2"}))
	next.Ports[0].Dialled = 80
	r.web = r.start(next, "web-0-r2", r.b)
	if leadsTo("1"); !r.node(r.a).Held && !r.node(r.b).Held {
		r.t.Fatal("no machine tells that a name is held")
	}

	slow := make(chan error, 1)
	go func() { slow <- answers(r.url(webPort, "/slow?for=4s"), `"version":"1"`) }()
	began := time.Now()
	time.Sleep(time.Second)
	r.must(r.Steer(ctx, map[string][]work.Copy{"web": {r.web}}))
	r.serve(portGate(webPort, r.web), r.gates[1])
	leadsTo("2")
	if r.must(r.Drain(ctx, old)); time.Since(began) < 4*time.Second {
		r.t.Fatal("the drain ended before a request did")
	}
	r.remove(old)
	r.must(errors.Join(<-slow, r.Steer(ctx, nil)))
	if leadsTo("2"); r.node(r.a).Held || r.node(r.b).Held {
		r.t.Fatal("a name is still held")
	}
	for _, c := range callers {
		if report := c.Stop(); report.Failed > 0 || report.Calls == 0 {
			r.t.Fatal(report)
		}
	}
}

func (r *life) failures() {
	script := func(name, text string, job bool, restart model.Restart) *work.Unit {
		u := unit(name, r.Lab.Busybox())
		u.Ports, u.Job, u.Restart = nil, job, restart
		u.Containers[0].Health, u.Containers[0].Command = nil, []string{"sh", "-c", text}
		u.Containers[0].Secrets = map[string]model.Secret{"TOKEN": {Env: "TOKEN"}}
		return u
	}
	sick := unit("sick", r.Lab.Standin(lab.StandinOptions{}))
	sick.Containers[0].Env = map[string]string{"STANDIN_UNHEALTHY": "1"}
	sick.Containers[0].Health.Interval, sick.Containers[0].Health.Retries = time.Second, 2
	copies, failures := r.tryAll(
		script("job", "true", true, model.OnFailure), script("badjob", "echo no such table; exit 4", true, model.Never),
		script("crash", `echo "refused $TOKEN"; exit 3`, false, model.Always), sick,
	)
	if r.must(failures[0]); copies[0].Phase != work.Done || r.seen(copies[0]).Phase != work.Done {
		r.t.Fatalf("the job is %+v", copies[0])
	}
	r.fails(failures[1], "code 4", "no such table")
	r.fails(failures[2], "code 3", "refused ***")
	if r.fails(failures[3], "not healthy"); r.seen(copies[3]).Phase != work.Unhealthy {
		r.t.Fatalf("the copy that fails its check is seen as %+v", r.seen(copies[3]))
	}
	r.remove(copies...)
	r.fails(r.Fetch(r.t.Context(), r.a, unit("absent", lab.Registry+"/absent:1")), "absent")
}

// machine tries what a unit takes from its machine: files, a folder, a loopback port, its network and its clock.
func (r *life) machine() {
	folder := r.t.TempDir()
	r.must(os.WriteFile(folder+"/page", []byte("uploaded"), 0o644))
	digest, err := resolve.Digest(folder)
	r.must(err)
	image := r.Lab.Standin(lab.StandinOptions{})
	bound, hosted, timed := unit("bound", image), unit("hosted", image), unit("timed", r.Lab.Busybox())
	bound.Ports[0].Published, bound.Restart = 9000, model.OnFailure
	bound.Containers[0].Mounts = []work.Mount{
		{Kind: work.FileMount, Source: folder, Digest: digest, Path: "/site"}, {Kind: work.HostMount, Source: "/srv/made", Path: "/made", Writable: true},
	}
	hosted.HostNetwork, hosted.Ports[0].Published = true, 8080
	timed.Job, timed.Schedule, timed.Restart, timed.Ports = true, "0 0 1 1 *", model.OnFailure, nil
	timed.Containers[0].Health, timed.Containers[0].Command = nil, []string{"true"}
	copies, failures := r.tryAll(bound, hosted, timed)
	r.must(errors.Join(failures...))
	for _, c := range copies {
		if seen := r.seen(c); seen.Phase != work.Healthy {
			r.t.Fatalf("%s is seen as %+v", c.ID, seen)
		}
	}
	const ask = `bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0"; printf "GET %s HTTP/1.0\r\n\r\n" "$1" >&3; cat <&3' "$@"`
	r.Hosts[0].Run(ask, "9000", "/file?path=/made/file&write=written")
	if said := r.Hosts[0].Run(ask+"; cat /srv/made/file", "9000", "/file?path=/site/page"); !strings.HasSuffix(said, "uploadedwritten") {
		r.t.Fatalf("the machine is told %q", said)
	}
	r.Hosts[0].Run(ask, "8080", "/")
	r.exposure()
	r.remove(copies...)
}

func (r *life) data() {
	ctx, u := r.t.Context(), unit("store", r.Lab.Standin(lab.StandinOptions{}))
	v := work.Stored{Volume: work.Volume{Name: "store-data"}, Instance: u.Instance}
	u.Volumes, u.Containers[0].User = []work.Volume{v.Volume}, "1234:1234"
	u.Containers[0].Mounts = []work.Mount{{Kind: work.VolumeMount, Source: v.Name, Path: "/data", Writable: true}}
	holds := func() {
		r.t.Helper()
		r.must(answers(r.calls("store:8080/file?path=/data/kept"), "1234567"))
	}
	first := r.start(u, "store-0-r1", r.a)
	r.must(answers(r.calls("store:8080/file?path=/data/kept&write=1234567")))
	r.fails(r.CopyData(ctx, v, r.a, r.b), "uses it")
	r.fails(r.DeleteData(ctx, r.a, v.Volume), "uses it")
	if r.must(r.Stop(ctx, first)); r.seen(first).Phase != work.Stopped {
		r.t.Fatalf("the stopped copy is seen as %+v", r.seen(first))
	}
	_, err := r.Start(ctx, first, nil)
	r.must(err)
	holds()

	r.must(r.Stop(ctx, first))
	r.must(r.CopyData(ctx, v, r.a, r.b))
	second := r.start(u, "store-0-r2", r.b)
	r.remove(first)
	holds()
	r.remove(second)
	r.must(r.DeleteData(ctx, r.a, v.Volume))
	if a, b := r.node(r.a).Volumes, r.node(r.b).Volumes; len(a) > 0 || !reflect.DeepEqual(b, []work.Stored{v}) {
		r.t.Fatalf("the machines have the volumes %v and %v", a, b)
	}
}

// domains serves a name that Caddy signs by itself, and hands its certificate to the other machine.
func (r *life) domains() {
	const domain = "shop.localhost"
	ctx, ports := r.t.Context(), r.gates
	g := portGate(0, r.web)
	g.Gate.Name, g.Gate.Domain = "shop", domain
	certificate := func(h *lab.Host) (raw string) {
		r.Lab.Eventually("an answer over HTTPS", func() error {
			plain, err := lab.DialOutside(ctx, "tcp", fmt.Sprint(h.Public, ":443"))
			if err != nil {
				return err
			}
			conn := tls.Client(plain, &tls.Config{ServerName: domain, InsecureSkipVerify: true})
			defer conn.Close()
			fmt.Fprintf(conn, "GET / HTTP/1.0\r\nHost: %s\r\n\r\n", domain)
			if answer, err := io.ReadAll(conn); !strings.Contains(string(answer), `"version":"2"`) {
				return fmt.Errorf("the answer is %q: %w", answer, err)
			}
			raw = string(conn.ConnectionState().PeerCertificates[0].Raw)
			return nil
		})
		return raw
	}
	r.serve(ports[0], ports[1], g)
	first := certificate(r.Hosts[0])
	if n := r.node(r.a); len(n.Gates) != 3 || n.GateFault != "" {
		r.t.Fatalf("the node is seen as %+v", n)
	}
	r.must(r.HandOver(ctx, r.a, r.b))
	if r.must(r.Serve(ctx, r.b, []work.Served{g})); certificate(r.Hosts[1]) != first {
		r.t.Fatal("the second machine has another certificate")
	}
	r.gates = ports
	r.both(func(machine string) error {
		return r.Serve(ctx, machine, map[string][]work.Served{r.a: ports}[machine])
	})
	if a, b := r.node(r.a).Gates, r.node(r.b).Gates; !reflect.DeepEqual(a, ports) || len(b) > 0 {
		r.t.Fatalf("the gates are %v and %v", a, b)
	}
}

// recovery has nobody call the platform.
func (r *life) recovery() {
	back := func() error { return answers(r.calls("web:80/"), `"version":"2"`) }
	r.Hosts[1].Run(`for pid in $(pgrep -x standin); do kill -KILL "$pid"; done`)
	r.Lab.Eventually("the copies to come back after a crash", back)
	r.Hosts[1].Reboot()
	r.Lab.Eventually("the copies to come back after a reboot", back)
	r.reopen()
	r.Lab.Eventually("the machine to be seen sound", func() error {
		n, err := r.Observe(r.t.Context(), r.b)
		if err == nil && (!n.Joined || n.Fault != "" || len(n.Copies) != 2 || n.Copies[0].Phase != work.Healthy || n.Copies[1].Phase != work.Healthy) {
			return fmt.Errorf("it is %+v", n)
		}
		return err
	})
}

func (r *life) leave() {
	ctx := r.t.Context()
	r.serve()
	r.remove(r.web, r.client)
	// The founder goes first, and so must hand the cluster over.
	r.must(r.Leave(ctx, r.a, []string{r.b}))
	if n := r.node(r.a); n.Joined || n.Serial != 0 {
		r.t.Fatalf("the machine that left is %+v", n)
	}
	r.mu.Lock()
	r.members = r.members[1:]
	r.mu.Unlock()
	r.must(r.Settle(ctx))
	r.remove(r.start(unit("last", r.Lab.Standin(lab.StandinOptions{})), "last-0-r1", r.b))
	r.must(r.Leave(ctx, r.b, nil))
	if n := r.node(r.b); n.Joined || len(n.Copies) > 0 || len(n.Volumes) != 1 {
		r.t.Fatalf("the last machine, whose volume must stay, is %+v", n)
	}
	for _, h := range r.Hosts {
		const script = `ls -d /etc/consolas 2>/dev/null; iptables-save | grep -ie consolas -e KUBE-; ip -o link | grep consolas; pgrep -lx 'standin|haproxy|etcd'; true`
		if left, _ := h.Try("set +e; " + script); left != "" {
			r.t.Errorf("%s still has:\n%s", h.Name, left)
		}
	}
}
