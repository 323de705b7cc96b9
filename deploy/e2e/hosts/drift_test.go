//go:build e2e

package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"consolas/deploy/lab"
)

const shop = `app shop
import "servers.consolas"
component web {
  replicas = 2
  image = %q
  memory = 1GiB
  endpoint http = 8080
  expose http = 80
  health http = "/health"
  env MODE = "live"
  secret TOKEN = env("SHOP_TOKEN")
  mount "/etc/shop.conf" = file("shop.conf")
  limit memory = 2GiB
  command = ["standin", "--quiet"]
  user = "1000"
}
rule: spread(web)
`

func TestE2EHostsDrift(t *testing.T) {
	s := newSite(t, "4GiB", lab.HostOptions{}, lab.HostOptions{})
	image := s.Lab.Standin(lab.StandinOptions{Name: "shop:latest", Private: true})
	s.Env = append(s.Env, "SHOP_TOKEN=one")
	s.Write("shop.conf", "workers 4\n")
	s.Write("shop.consolas", shop, image)
	s.Fails("docker login", "apply", "shop.consolas", "--yes")
	s.Write("../docker/config.json", `{"auths": {%q: {"username": %q, "password": %q}}}`, lab.PrivateRegistry, lab.RegistryUser, lab.RegistryPassword)
	s.Env = append(s.Env, "DOCKER_CONFIG="+filepath.Join(s.Folder, "../docker"))
	stranger := s.hosts[0].Run(`docker run -d --name consolas-web-1 "$1" sleep 1000`, s.Lab.Busybox())
	s.Run("doctor", "shop.consolas")
	s.Run("apply", "shop.consolas", "--yes")
	s.Answers(s.url("/file?path=/etc/shop.conf"), "workers 4")

	t.Log("A second apply is empty, and a change to any one field is not.")
	state := s.Read(".consolas/shop.default.json")
	if s.Expect(0, []string{"Nothing to do"}, "apply"); s.Read(".consolas/shop.default.json") != state {
		t.Error("an empty apply changed the state")
	}
	spec := s.Read("shop.consolas")
	for _, edit := range [][3]string{
		{`"live"`, `"test"`, "env MODE"}, {"memory = 1GiB", "memory = 512MiB", "size"}, {"2GiB", "3GiB", "limit memory"},
		{"--quiet", "--loud", "command"}, {`"1000"`, `"1001"`, "user"}, {`"/health"`, `"/"`, "health"}, {"http = 80\n", "http = 81\n", "81/tcp"},
		{"replicas = 2", "replicas = 1", "no longer has it"}, {"user =", `workdir = "/tmp"  user =`, "workdir"}, {"user =", "readonly = true  user =", "readonly"},
	} {
		s.Write("shop.consolas", "%s", strings.Replace(spec, edit[0], edit[1], 1))
		s.Expect(5, []string{edit[2]}, "plan", "--check")
	}
	s.Write("shop.consolas", "%s", spec)
	s.Write("shop.conf", "workers 8\n")
	s.Expect(5, []string{"mount /etc/shop.conf"}, "plan", "--check")
	s.Write("shop.conf", "workers 4\n")
	s.Env = append(s.Env, "SHOP_TOKEN=two")
	s.Expect(5, []string{"secret TOKEN"}, "plan", "--check")
	s.Env = s.Env[:len(s.Env)-1]
	s.Settled()

	t.Log("A container that was removed by hand is noticed and restored, and so is the proxy.")
	s.Run("plan", "-o", "early.plan")
	s.Run("solve", "shop.consolas", "--deployment", "default", "--hint", "count(web) <= 5 !", "-o", "early.json")
	id, h := s.where("web-2")
	h.Run(`docker rm -f "$1"`, id)
	s.Expect(5, []string{"missing"}, "status")
	s.Fails("what runs has changed", "apply", "--plan", "early.plan", "--yes")
	s.Expect(0, []string{`start "web-2"`}, "apply", "--yes")
	s.hosts[0].Run(`docker rm -f $(docker ps -q --filter publish=80)`)
	s.Expect(5, []string{"no proxy"}, "status")
	s.Run("reconcile")
	s.Answers(s.url("/"), "web-")
	s.Settled()

	t.Log("What was made from an older state is refused.")
	s.Fails("out of date", "apply", "--plan", "early.plan", "--yes")
	s.Fails("out of date", "apply", "--config", "early.json", "--yes")
	s.Run("solve", "shop.consolas", "--deployment", "default", "--hint", "count(web) <= 5 !", "-o", "now.json")
	s.Run("apply", "--config", "now.json", "--yes")

	t.Log("A plan pins the image, so a tag that moves afterwards is a change of its own.")
	s.Lab.Standin(lab.StandinOptions{Name: "shop:latest", Version: "2", Private: true})
	s.Run("plan", "-o", "two.plan")
	s.Lab.Standin(lab.StandinOptions{Name: "shop:latest", Version: "3", Private: true})
	s.Run("apply", "--plan", "two.plan", "--yes")
	s.Answers(s.url("/"), `"version":"2"`)
	s.Expect(5, []string{"changed: image"}, "plan", "--check")
	s.Lab.Standin(lab.StandinOptions{Name: "shop:latest", Version: "2", Private: true})

	t.Log("A lost state is rebuilt, with its hints, and an old one is refused.")
	s.Must(os.RemoveAll(filepath.Join(s.Folder, ".consolas")))
	s.Fails("consolas recover", "apply", "shop.consolas", "--yes")
	s.Run("recover", "shop.consolas")
	if s.Settled(); len(s.Plan().Target.Config.Hints) != 1 {
		t.Error("the lasting hint is gone")
	}
	s.Write(".consolas/shop.default.json", "%s", state)
	s.Fails("out of date", "apply", "--yes")
	s.Run("recover", "shop.consolas")

	t.Log("Staging shares the servers and nothing else.")
	s.Write("staging.consolas", "%s", strings.Replace(spec, "http = 80\n", "http = 81\n", 1))
	s.Run("apply", "staging.consolas", "--deployment", "staging", "--yes")
	s.Settled()
	s.Run("destroy", "--yes")
	s.Settled("--deployment", "staging")
	s.Answers(s.url(":81/"), "web-")
	s.Run("destroy", "--yes", "--deployment", "staging")
	s.bare(0)
	if running := s.hosts[0].Run(`docker inspect -f '{{.State.Running}}' "$1"`, stranger); running != "true" {
		t.Error("a stranger's container was stopped")
	}
}
