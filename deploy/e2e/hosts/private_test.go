//go:build e2e

package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"consolas/deploy/lab"
	"consolas/lang/syntax"
)

const hostile = "'\"; touch /tmp/owned; $(touch /tmp/owned) `touch /tmp/owned` \\ ${HOME} %s {{.}} \n-x"

const private = `app %[2]s
import "servers.consolas"
component %[3]s {
  image = %[1]q
  endpoint http = 8080  expose http = 80
  env VALUE = %[4]q
  secret TOKEN = env("TOKEN")
  mount %[5]q = text(%[4]q)
  mount "/run/token" = secret(env("TOKEN"))
  link paid: Managed
}
component Managed { external = true  address = "db.example.org:5432" }
component inner { image = %[1]q  port http = 9001 }
component admin { image = %[1]q  port http = 9002 { loopback = true } }
component agent { image = %[1]q  port http = 9003  host_network = true }
rule: count(Machine) == 2
`

func TestE2EHostsPrivate(t *testing.T) {
	s := newSite(t, "4GiB", lab.HostOptions{}, lab.HostOptions{User: "admin"})
	const name, path = "a; $(touch owned) 'b\"", "/etc/a b'$(touch owned);,c"
	s.Env = append(s.Env, "TOKEN=secret "+hostile)
	s.Write("private.consolas", private, s.Lab.Standin(lab.StandinOptions{}), syntax.Quote(name), syntax.Quote(name), hostile, path)
	p := s.Plan("private.consolas")
	if len(p.Opens) != 1 || p.Opens[0].Port != 80 {
		t.Errorf("the plan opens %v", p.Opens)
	}
	s.Run("apply", "private.consolas", "--yes")
	s.Settled()

	var env map[string]string
	s.Must(json.Unmarshal([]byte(s.Answers(s.url("/env"))), &env))
	file := func(path string) string { return s.Answers(s.url("/file?path=" + url.QueryEscape(path))) }
	got := [...]string{env["VALUE"], env["TOKEN"], file(path), file("/run/token"), env["CONSOLAS_LINK_PAID_ADDR"]}
	if want := [...]string{hostile, "secret " + hostile, hostile, "secret " + hostile, "db.example.org:5432"}; got != want {
		t.Errorf("%q arrived, not %q", got, want)
	}
	s.Answers(s.url("/call?to=inner:9001&to=admin:9002"), "inner-1", "admin-1")
	for instance, port := range map[string]string{"admin-1": "9002", "agent-1": "9003"} {
		_, h := s.where(instance)
		h.Run(`bash -c ': </dev/tcp/127.0.0.1/$0' "$1"`, port)
	}
	for _, h := range s.hosts {
		if owned := h.Run("find /tmp /root /home /var/lib/consolas /etc -name owned"); owned != "" {
			t.Errorf("a command was run: %s has %s", h.Name, owned)
		}
		for _, port := range []int{2377, 7946, 8080, 9001, 9002, 9003} {
			t.Run(fmt.Sprint(h.Name, ":", port), func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if conn, err := lab.DialOutside(ctx, "tcp", fmt.Sprintf("%v:%d", h.Public, port)); err == nil {
					conn.Close()
					t.Error("it is open to the outside")
				}
			})
		}
	}
	if _, err := os.Stat(filepath.Join(s.Folder, "owned")); err == nil || strings.Contains(s.Run("plan", "--format", "json").All, "secret '") {
		t.Error("the operator's shell has read a name, or the plan has the secret")
	}
}
