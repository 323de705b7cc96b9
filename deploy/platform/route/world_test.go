//go:build e2e

package route

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"consolas/deploy/host"
	"consolas/deploy/lab"
	"consolas/deploy/platform"
	"consolas/deploy/platform/docker"
	"consolas/deploy/work"
	"consolas/model"
)

func TestMain(m *testing.M) { lab.Main(m) }

// world is hosts on one network of Docker's, with copies that the test starts and kills by hand.
type world struct {
	*testing.T
	*lab.Lab
	hosts   []*lab.Host
	setup   platform.Setup
	engines *docker.Engines
	router  *Router
	standin string
}

// newWorld joins the hosts by an overlay, or gives a single one a bridge.
func newWorld(t *testing.T, hosts int) *world {
	t.Parallel()
	return build(t, hosts, func(_ *lab.Lab, h *lab.Host) platform.Member { return h.Member() })
}

// newLocalWorld has one engine that is reached as the operator's own, and whose processes are out of sight,
// as those in a virtual machine are.
func newLocalWorld(t *testing.T) *world {
	return build(t, 1, func(l *lab.Lab, h *lab.Host) platform.Member {
		t.Setenv("DOCKER_HOST", h.DockerHost())
		return platform.Member{ID: work.Local, Host: inFolder{host.Local(), l.Shared}}
	})
}

func build(t *testing.T, hosts int, member func(*lab.Lab, *lab.Host) platform.Member) *world {
	w := &world{T: t, Lab: lab.New(t)}
	w.hosts = w.Hosts(make([]lab.HostOptions, hosts)...)
	var members []platform.Member
	for _, h := range w.hosts {
		members = append(members, member(w.Lab, h))
	}
	w.setup = platform.Setup{
		Deployment: work.Deployment{App: "shop", Name: "default", ID: "0123abcd"},
		Deploy:     model.Deploy{ProxyImage: w.HAProxy(), Drain: time.Minute, Patience: time.Minute},
		Members:    func() []platform.Member { return members },
		Login:      func(context.Context, string) (string, error) { return "", nil },
	}
	w.standin = w.Standin(lab.StandinOptions{})
	w.newRun()
	if first := w.hosts[0]; hosts == 1 {
		first.Run(`docker network create "$1"`, w.engines.Network())
	} else {
		token := first.Run(`docker swarm init --advertise-addr "$1" >&2; docker network create -d overlay --attachable "$2" >&2
			docker swarm join-token -q worker`, first.Private.String(), w.engines.Network())
		for _, h := range w.hosts[1:] {
			h.Run(`docker swarm join --token "$1" "$2"`, token[strings.LastIndex(token, "SWMTKN"):], first.Private.String())
		}
	}
	for i := range hosts {
		w.must(w.router.Prepare(t.Context(), w.id(i)))
	}
	return w
}

// newRun forgets all that the router knows, and takes up changed settings.
func (w *world) newRun() {
	w.engines = docker.New(w.setup)
	w.router = New(w.setup, w.engines)
}

func (w *world) id(host int) string { return w.setup.Members()[host].ID }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Fatalf("got %v, want an error with %q", err, want)
	}
}

// start runs a copy that has the name "web", and does not wait for it to listen.
func (w *world) start(host int, id string, options ...string) work.Copy {
	w.Helper()
	out := w.hosts[host].Run(`name=$1 net=$2 id=$3 file=$4 image=$5; shift 5
		docker run -d --restart always --name "$name" --network "$net" --network-alias "$id" --network-alias web \
			-v "$file:/etc/hosts:ro" -e "CONSOLAS_INSTANCE=$id" "$@" "$image" >/dev/null 2>&1
		docker inspect -f '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$name"`,
		append([]string{w.engines.ContainerName(id), w.engines.Network(), id, w.engines.HostsFile(w.id(host)), w.standin}, options...)...)
	return work.Copy{ID: id, Machine: w.id(host), Address: out}
}

// kill drains a copy and then ends it at once, so that any request which is left fails.
func (w *world) kill(c work.Copy) {
	w.Helper()
	began := time.Now()
	w.must(w.router.Drain(w.Context(), c))
	w.Logf("drained %s in %v", c.ID, time.Since(began))
	for i, h := range w.hosts {
		if w.id(i) == c.Machine {
			h.Run(`docker rm -f "$1"`, w.engines.ContainerName(c.ID))
		}
	}
}

func served(gates []work.Gate, copies ...work.Copy) []work.Served {
	var all []work.Served
	for _, g := range gates {
		s := work.Served{Gate: g, Copies: map[string]int{}}
		for _, c := range copies {
			s.Copies[c.ID] = 8080
		}
		all = append(all, s)
	}
	return all
}

func (w *world) serve(host int, gates []work.Served) {
	w.Helper()
	began := time.Now()
	w.must(w.router.Serve(w.Context(), w.id(host), gates))
	w.Logf("served %d gates in %v", len(gates), time.Since(began))
}

func (w *world) observe(host int) work.Node {
	w.Helper()
	var n work.Node
	w.must(w.router.Observe(w.Context(), w.id(host), &n))
	return n
}

func (w *world) sees(host int, want work.Node) {
	w.Helper()
	if got := w.observe(host); !reflect.DeepEqual(got, want) {
		w.Fatalf("observed %+v\nwant %+v", got, want)
	}
}

func (w *world) url(port int, path string) string {
	return fmt.Sprintf("http://%s:%d%s", w.hosts[0].Public, port, path)
}

// get asks a host once, from outside.
func (w *world) get(host int, url string, trust *tls.Config) (http.Response, string, error) {
	client := http.Client{
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DisableKeepAlives: true, TLSClientConfig: trust,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				_, port, _ := net.SplitHostPort(address)
				return lab.DialOutside(ctx, network, net.JoinHostPort(w.hosts[host].Public.String(), port))
			},
		},
	}
	reply, err := client.Get(url)
	if err != nil {
		return http.Response{}, "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return *reply, string(body), err
}

// answeredBy is nil if this copy answers.
func (w *world) answeredBy(url, id string) error {
	_, body, err := w.get(0, url, nil)
	if err == nil && !strings.Contains(body, `"instance":"`+id+`"`) {
		return fmt.Errorf("%s was not answered by %s: %s", url, id, body)
	}
	return err
}

// idleConnection opens a connection to port 80 and uses it once. The result uses it again, and expects a copy to answer.
func (w *world) idleConnection() func(id string) {
	conn, err := lab.DialOutside(w.Context(), "tcp", w.hosts[0].Public.String()+":80")
	w.must(err)
	w.Cleanup(func() { conn.Close() })
	replies := bufio.NewReader(conn)
	ask := func(id string) {
		w.Helper()
		w.must(conn.SetDeadline(time.Now().Add(30 * time.Second)))
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: web\r\n\r\n")
		reply, err := http.ReadResponse(replies, nil)
		w.must(err)
		defer reply.Body.Close()
		if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), `"instance":"`+id) {
			w.Fatalf("an idle connection got %s, %s", reply.Status, body)
		}
	}
	ask("")
	return ask
}

// slowCall makes a call at port 80, and returns when some connection to the copy has lasted a while.
func (w *world) slowCall(path string, c work.Copy) <-chan error {
	const script = `open() { docker exec "$1" netstat -tn | awk '/ESTABLISHED/ { print $5 }' | grep -vxF "${2:-none}"; }
		before=$(open "$1" "$2"); sleep .3; open "$1" "$2" | grep -qxF "$before"`
	const idle = `docker exec "$1" netstat -tn | awk '/ESTABLISHED/ { print $5 }'`
	name, done := w.engines.ContainerName(c.ID), make(chan error, 1)
	earlier := w.hosts[0].Run(idle, name)
	go func() { done <- w.answeredBy(w.url(80, path), c.ID) }()
	w.Eventually("the slow request", func() error {
		_, err := w.hosts[0].Try(script, name, earlier)
		return err
	})
	return done
}

func (w *world) noneFailed(callers ...*lab.Caller) {
	w.Helper()
	for i, c := range callers {
		r := c.Stop()
		if w.Logf("caller %d: %v", i, r); r.Failed > 0 {
			w.Fail()
		}
	}
}
