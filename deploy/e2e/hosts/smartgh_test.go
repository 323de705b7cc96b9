//go:build e2e

package hosts

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"consolas/deploy/lab"
	"consolas/deploy/plan"
)

const smartgh = `app smartgh
import "servers.consolas"

component LoadBalancer {
  image = %[1]q
  endpoint http = 8080
  expose http = 80
  health http = "/health"
  uses = [Web]
}
component Web {
  replicas = 2..
  image = %[2]q  memory = 1GiB
  endpoint http = 8080
  health http = "/health"
  link hp: Hopper
  env STANDIN_DELAY = "500ms"
}
component Hopper {
  replicas = 2
  image = %[3]q  memory = 1GiB
  endpoint http = 8080
  health http = "/health"
  link db: Redis
  env STANDIN_REDIS = "redis:6379"
  env STANDIN_DELAY = "500ms"
}
component Redis { image = %[4]q  memory = 3GiB  endpoint redis = 6379 }

rule "every hopper has a web": forall h in Hopper: exists w in Web: w.hp == h
rule: apart(Web, Hopper) or count(Web) > 2
`

func TestE2EHostsSmartGH(t *testing.T) {
	s := newSite(t, "3GiB", lab.HostOptions{}, lab.HostOptions{User: "admin"}, lab.HostOptions{NoDocker: true})
	v1, v2 := s.Lab.Standin(lab.StandinOptions{}), s.Lab.Standin(lab.StandinOptions{Version: "2"})
	write := func(web, hopper string) { s.Write("smartgh.consolas", smartgh, v1, web, hopper, s.Lab.Redis()) }
	write(v1, v1)
	s.Expect(0, []string{"Becomes public", "80/tcp", "30 a month, from 0"}, "plan", "smartgh.consolas")
	s.Fails("give --yes", "apply", "smartgh.consolas")
	if n := len(s.containers()); n > 0 {
		t.Fatalf("%d containers run, and nobody said yes", n)
	}
	first := s.change("smartgh.consolas")
	s.Settled()
	if managers := s.hosts[0].Run("docker node ls -q --filter role=manager"); len(strings.Fields(managers)) != 3 {
		t.Errorf("the managers are %q", managers)
	}

	// One request passes the balancer, a web, a hopper and Redis by name, and a web and its hopper by their link.
	toRedis := "web:8080/call?to=" + url.QueryEscape("hopper:8080/redis?do=INCR+hits")
	request := s.url("/call?to=" + url.QueryEscape(toRedis) + "&to=web:8080/call")
	s.Answers(request, `"instance":"loadbalancer-1"`, `"instance":"web-`, `"instance":"hopper-`, `hits":1}`)
	caller := s.Lab.Call(lab.CallOptions{URL: request})

	t.Log("A round moves a hopper.")
	machine := map[string]string{}
	for _, x := range first.Target.Config.Instances {
		machine[x.Name] = x.Host
	}
	_, from := s.where("hopper-1")
	s.change("--hint", "count(Web) >= 3 !", "--hint", fmt.Sprintf("hopper-1.host == %s", machine["web-1"]))
	if _, to := s.where("hopper-1"); to == from {
		t.Fatalf("hopper-1 is still on %s", to.Name)
	}

	t.Log("With one gigabyte free, a hopper is updated by way of another machine, or beside itself.")
	write(v1, v2)
	s.change()

	t.Log("The hosts are filled, and the webs roll.")
	s.change("--hint", "count(Web) >= 4 !")
	write(v2, v2)
	if p := s.change(); count(p, plan.Stop) == 0 || count(p, plan.Start) != 4 {
		t.Errorf("%d webs stopped first and %d started", count(p, plan.Stop), count(p, plan.Start))
	}
	if body := s.Answers(s.url("/call?to=web:8080/call")); strings.Count(body, `"version":"2"`) != 2 {
		t.Errorf("not all is of version 2: %s", body)
	}

	t.Log("A web that never gets healthy leaves the old ones serving.")
	write(s.Lab.Standin(lab.StandinOptions{Name: "broken:1", Version: "bad", Env: []string{"STANDIN_UNHEALTHY=1"}}), v2)
	s.Write("smartgh.consolas", "%s", strings.Replace(s.Read("smartgh.consolas"), `"/health"
  link hp`, `"/health" { interval = 1s  retries = 3 }
  link hp`, 1))
	s.Fails("serves again", "apply", "--yes")
	s.Expect(5, []string{"has not ended well"}, "status")
	s.Run("apply", "--revert", "--yes")

	t.Log("A linked hopper on full hosts cannot be replaced without a gap, which needs its own consent.")
	write(v2, v1)
	s.Fails("--allow-interruption", "apply", "--yes")
	write(v2, v2)
	s.Settled()
	s.Flawless(caller)

	s.Expect(0, []string{"web-1 | ", "version 2 serves"}, "logs", "Web")
	s.Expect(0, []string{"Data kept", "redis-1"}, "destroy", "--yes")
	s.bare(1)
	s.Run("destroy", "--yes", "--delete-data", "redis-1")
	s.bare(0)
}
