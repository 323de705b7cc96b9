//go:build e2e

package kubernetes

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/e2e"
	"consolas/deploy/lab"
	"consolas/deploy/platform/kubernetes"
)

// shop has a machine for the web and one for each back. A request passes one of each.
const shop = `app shop
%[1]s
deploy { platform = "kubernetes"  ` + e2e.DNSHook + `  extra_machines = 3  patience = %[4]s }
reserve {}
district east { cloud = "aws"  region = "us-east-1"  range = "10.42.0.0/16"  catalog = "offers.csv" }
district west { cloud = "aws"  region = "us-east-1"  range = "10.43.0.0/16"  catalog = "offers.csv" }
component web {
  image = %[2]q  memory = 1500MiB
  endpoint http = 8080  expose http = 80  health http = "/health"
  uses = [back, store]  env STANDIN_CALL = "back:8080/"
  secret TOKEN = env("TOKEN")
}
component back { replicas = %[3]d  image = %[2]q  memory = 1500MiB  endpoint http = 8080  health http = "/health" }
component store { image = %[2]q  endpoint http = 8080  volume data = "/data" { size = 1GiB } }
`

// guest is the user's own application: a pod on each of four nodes, of which its budget lets none go.
const guest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: guest}
spec:
  replicas: 4
  selector: {matchLabels: {app: guest}}
  template:
    metadata: {labels: {app: guest}}
    spec:
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: guest}}}]
      containers: [{name: guest, image: %q}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guest}
spec: {minAvailable: 4, selector: {matchLabels: {app: guest}}}
`

// cluster is one that is rented, and that goes through all changes in turn.
type cluster struct {
	*e2e.Operator
	t        *testing.T
	backing  *lab.Backing
	settings string
}

func (c *cluster) writeShop(backs int, patience string) {
	c.Write("shop.consolas", shop, c.settings, c.Lab.Standin(lab.StandinOptions{}), backs, patience)
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	out, err := kubectl(c.Operator, "", args...)
	c.Must(err)
	return out
}

// has checks the nodes: how many there are, how many of them manage, and their district.
func (c *cluster) has(nodes, managers int, district string) {
	c.t.Helper()
	count := func(selector string) int {
		return len(strings.Fields(c.kubectl("get", "nodes", "--output", "name", "--selector", selector)))
	}
	if all, there, managing := count(""), count("topology.kubernetes.io/region="+district), count("node-role.kubernetes.io/control-plane"); all != nodes || there != nodes || managing != managers {
		c.t.Fatalf("there are %d nodes, %d in %s and %d managers, not %d and %d", all, there, district, managing, nodes, managers)
	}
	if rented := c.backing.Machines(); len(rented) != nodes {
		c.t.Fatalf("%q are rented for %d nodes", rented, nodes)
	}
	c.Settled()
}

func (c *cluster) guests() string {
	return c.kubectl("get", "pods", "--field-selector", "status.phase=Running", "--output", `jsonpath={range .items[*]}{.metadata.name}@{.spec.nodeName} {end}`)
}

func (c *cluster) store(query string) string {
	return "http://" + c.Status().Address + "/call?to=" + url.QueryEscape("store:8080/file?path=/data/kept"+query)
}

func in(district string) string {
	return fmt.Sprintf("forall m in Machine: m.district == %q !", district)
}

func TestE2EKubernetesMoves(t *testing.T) {
	t.Parallel()
	o := e2e.NewOperator(t)
	c := &cluster{o, t, o.Lab.Backing(lab.BackingOptions{Kubernetes: true}), labSettings(o.Lab)}
	aws := awstest.Start(t, c.backing)
	c.Env = slices.Concat(c.Env, aws.Env(), []string{"TOKEN=the-token-of-the-web"})
	c.UseClouds("") // for its DNS hook
	c.Write("offers.csv", "name,zone,cpu,memory,price\nt3.small,us-east-1b,2,2GiB,10\n")

	c.writeShop(1, "6m")
	c.Run("apply", "shop.consolas", "--yes", "--hint", in("east"))
	c.Run("kubeconfig", "--output", "kubeconfig", "--for", "2h")
	c.has(2, 1, "east")
	c.guardsAccess()
	c.Answers(c.store("&write=1234567"))
	caller := c.CallByName("/call")

	t.Log("It grows, and gets three managers.")
	c.writeShop(3, "6m")
	c.Run("apply", "--yes")
	c.has(4, 3, "east")

	c.shrinks()
	c.Flawless(caller)

	t.Log("Two of three managers die, one of them with the address. The cluster, its address and the data remain.")
	c.killTwo()
	c.writeShop(1, "6m")
	c.Run("apply", "--yes")
	c.has(2, 1, "east")
	c.awaitGuests()
	c.Answers(c.store(""), "1234567")

	t.Log("All nodes move to another district, with the user's pods and the control plane.")
	caller = c.CallByName("/call")
	c.Run("apply", "--yes", "--drop-hint", "1", "--hint", in("west"), "--move-data", "store-1", "--allow-interruption")
	c.Flawless(caller)
	c.Run("kubeconfig", "--output", "kubeconfig")
	c.has(2, 1, "west")
	c.awaitGuests()
	c.Answers(c.store(""), "1234567")

	c.Expect(0, []string{"Nothing is left"}, "destroy", "--yes", "--delete-data", "store-1")
	c.Holds(aws, 0, 0)
}

// guardsAccess checks who gets at the API, the kubeconfig and the secrets.
func (c *cluster) guardsAccess() {
	info, err := os.Stat(filepath.Join(c.Folder, "kubeconfig"))
	if c.Must(err); info.Mode().Perm() != 0o600 {
		c.t.Fatalf("the kubeconfig has the mode %v", info.Mode())
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
	defer cancel()
	if conn, err := lab.DialOutside(ctx, "tcp", c.Status().Address+":6443"); err == nil {
		conn.Close()
		c.t.Fatal("the outside reaches the API")
	}
	sealed := ""
	for node := range strings.FieldsSeq(c.kubectl("get", "nodes", "--output", "jsonpath={.items[*].metadata.name}")) {
		c.kubectl("get", "--raw", "/api/v1/nodes/"+node+"/proxy/healthz")
	}
	for _, machine := range c.backing.Machines() {
		sealed += c.backing.Host(machine).Run(`grep -rsaoh -e k8s:enc:secretbox -e the-token-of-the-web /var/lib/etcd /var/lib/consolas | sort -u`)
	}
	if sealed != "k8s:enc:secretbox" {
		c.t.Fatalf("etcd and the deployment's files have %q", sealed)
	}
}

func (c *cluster) awaitGuests() {
	c.Lab.Eventually("the user's pods", func() error {
		if guests := c.guests(); len(strings.Fields(guests)) != 4 {
			return fmt.Errorf("these run: %s", guests)
		}
		return nil
	})
}

func (c *cluster) shrinks() {
	c.t.Log("An instance that a budget holds back goes on running.")
	c.writeShop(2, "15s")
	ours := func(args ...string) string { return c.kubectl(append(args, "--namespace", kubernetes.Namespace)...) }
	ours("create", "poddisruptionbudget", "backs", "--selector", "consolas/component=back", "--min-available", "3")
	held := ours("get", "pods", "--output", "name")
	if c.Fails("disruption budget backs needs 3", "apply", "--yes"); ours("get", "pods", "--output", "name") != held {
		c.t.Fatalf("these pods did not all stay: %s", held)
	}
	ours("delete", "poddisruptionbudget", "backs")

	c.t.Log("A drain that cannot finish leaves the node and its pods as they were.")
	_, err := kubectl(c.Operator, fmt.Sprintf(guest, c.Lab.Standin(lab.StandinOptions{})), "apply", "--filename", "-")
	c.Must(err)
	c.awaitGuests()
	before := c.guests()
	c.Expect(1, []string{"cannot be drained", "default/guest-", "disruption budget guest needs 4"}, "apply", "--yes")
	if closed := c.kubectl("get", "nodes", "--output", "name", "--field-selector", "spec.unschedulable=true"); closed != "" || c.guests() != before || len(c.backing.Machines()) != 4 {
		c.t.Fatalf("%q is closed, and the pods %s have become %s", closed, before, c.guests())
	}

	c.t.Log("It shrinks once the budget allows. If a manager goes, another takes its place.")
	c.kubectl("patch", "poddisruptionbudget", "guest", "--patch", `{"spec":{"minAvailable":2}}`)
	c.writeShop(2, "6m")
	c.Run("apply", "--yes")
	c.has(3, 3, "east")
}

func (c *cluster) killTwo() {
	entry := c.backing.At(netip.MustParseAddr(c.Status().Address))
	others := slices.DeleteFunc(c.backing.Machines(), func(machine string) bool { return c.backing.Host(machine) == entry })
	entry.Kill()
	c.backing.Host(others[0]).Kill()
}
