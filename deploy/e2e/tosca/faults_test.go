//go:build e2e

package tosca

import (
	"os"
	"path/filepath"
	"testing"

	"consolas/deploy/lab"
)

const frail = `app frail
import "servers.consolas"
deploy { patience = 8s }
component store {
  memory = 1GiB  port http = 7000
  script create = file("create.sh") { timeout = 5m }
  script start = file("start.sh") { timeout = 5m  input PORT = 7001 }
  script stop = file("stop.sh") { timeout = 5m }
  script slow = text("sleep 600") { timeout = 1s }
  script mute = text("true") { timeout = 5m  outputs = ["WORD"] }
  script other = text("#!/usr/bin/perl\r\nprint qq($ENV{CONSOLAS_INSTANCE} speaks\\n);\r\n") { timeout = 5m }
}
workflow bounce { step down = store.stop  step up = store.start }
`

func TestE2EToscaFaults(t *testing.T) {
	s := newStory(t, map[string]string{"create": install + `; mkdir -p /srv/www`, "start": serve, "stop": halt})
	h := s.Lab.Host(lab.HostOptions{NoDocker: true})
	tellLogs(t, []*lab.Host{h})
	offer(s.Operator, "servers.consolas", h)
	s.Write("frail.consolas", "%s", frail)

	t.Log("A script that was edited after the plan does not run.")
	s.Run("plan", "frail.consolas", "-o", "next.plan")
	s.edit("create.sh", "mkdir -p", "mkdir -vp")
	s.Fails("has changed since the plan", "apply", "--plan", "next.plan", "--yes")
	s.ran()

	t.Log("Software that does not get healthy is started anew, once it is mended.")
	s.Fails("nothing accepts connections at port 7000", "apply", "frail.consolas", "--yes")
	s.edit("frail.consolas", "7001", "self.http")
	s.Run("apply", "--yes")
	s.ran("create on h1", "start on h1", "stop on h1", "start on h1")

	t.Log("By hand.")
	s.Fails("ended after 1 s", "run", "slow")
	s.Fails("has not given its output WORD", "run", "mute", "store")
	s.Expect(0, []string{"store-1 speaks"}, "run", "other", "store-1")
	s.Fails(`"bounce"`, "run", "absent")
	s.Fails(`nothing called "web"`, "run", "other", "web")
	s.Run("run", "bounce")
	s.ran("stop on h1", "start on h1")
	s.Settled()

	t.Log("After a reboot its port is closed still. A lost state is recovered, and reconcile starts it.")
	h.Reboot()
	s.Must(os.RemoveAll(filepath.Join(s.Folder, ".consolas")))
	s.Fails("consolas recover", "apply", "frail.consolas", "--yes")
	s.Run("recover", "frail.consolas")
	s.Expect(5, []string{"unhealthy"}, "status")
	s.Run("reconcile")
	s.ran("stop on h1", "start on h1")
	closed(t, h.Public, 7000)
}
