//go:build e2e

package tosca

import (
	"slices"
	"strings"
	"testing"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/lab"
	"consolas/deploy/plan"
)

const rented = `app rented
import "clouds.consolas"
component store {
  memory = 1500MiB  os = "debian"  keep = true
  script create = file("store-create.sh")
  script delete = file("store-delete.sh")
}
component front {
  memory = 1500MiB  port http = 80  expose http = true
  link store: store
  script create = file("front-create.sh")
  script start = file("front-start.sh") { input PORT = self.http }
  on store { script add_source = file("admit.sh") { input CLIENT = self.address } }
}
output page = concat("http://", front.public_address, "/")
`

func TestE2EToscaRented(t *testing.T) {
	s := newStory(t, map[string]string{
		"store-create": "", "store-delete": "touch $shared/deleted", "admit": `echo "$CLIENT" >>$shared/clients`,
		"front-create": install + `; mkdir -p /srv/www; echo served >/srv/www/index.html`, "front-start": serve,
	})
	aws := awstest.Start(t, s.Lab.Backing(lab.BackingOptions{NoDocker: true}))
	s.UseClouds("", aws)
	s.Write("rented.consolas", "%s", strings.Replace(rented, `"debian"`, `"fedora"`, 1))
	s.Fails("only images of Debian and Ubuntu", "apply", "rented.consolas", "--yes")
	s.Write("rented.consolas", "%s", rented)
	s.Expect(0, []string{"Becomes public"}, "apply", "rented.consolas", "--yes")
	s.Answers(s.Status().Outputs[0].Value, "served")

	t.Log("Only the machine without data is replaced, and the link follows.")
	s.Expect(0, []string{`is left alone: "store-1" keeps data`}, "regenerate", "--yes")
	s.Answers(s.Status().Outputs[0].Value, "served")
	s.Settled()
	if clients := strings.Fields(s.Read("../clients")); len(clients) != 2 || clients[0] == clients[1] {
		t.Errorf("these were admitted: %q", clients)
	}

	t.Log("Another system takes another machine.")
	s.edit("rented.consolas", "port http", `os = "debian 13"  port http`)
	if p := s.Plan(); !slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.Do == plan.Rent }) {
		t.Error("nothing is rented")
	}

	s.Fails("--delete-data", "destroy", "--yes")
	s.Holds(aws, 2, 0)
	s.Run("destroy", "--yes", "--delete-data", "store-1")
	s.Read("../deleted")
	s.Holds(aws, 0, 0)
}
