//go:build e2e

package scaling

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/cloud/aws/awstest"
	"consolas/deploy/e2e"
	"consolas/deploy/lab"
	"consolas/model"
)

// shell runs a script in the operator's folder.
func shell(o *e2e.Operator, script string, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = o.Folder, o.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out[max(0, len(out)-2000):])
	}
	return nil
}

// serveAPI starts an API server with no kubelet or controller. In the file kubeconfig, the context admin may do
// anything, and reader only what the docs say that reading a cluster takes.
func serveAPI(t *testing.T, o *e2e.Operator) {
	var ports []any
	for range 3 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		o.Must(err)
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
		o.Must(l.Close())
	}
	o.Env = append(o.Env, "KUBECONFIG="+o.Folder+"/kubeconfig")
	o.Write("tokens", "admin-token,admin,1,system:masters\nreader-token,reader,2\n")
	o.Must(shell(o, `openssl ecparam -name prime256v1 -genkey -noout -out key
		kubectl config set-cluster lab --server "https://127.0.0.1:$1" --certificate-authority certs/apiserver.crt
		for user in admin reader; do
			kubectl config set-credentials $user --token $user-token
			kubectl config set-context $user --cluster lab --user $user
		done
		kubectl config use-context admin`, fmt.Sprint(ports[2])))
	for _, line := range []string{
		"etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls=http://127.0.0.1:%[1]d --advertise-client-urls=http://127.0.0.1:%[1]d --listen-peer-urls=http://127.0.0.1:%[2]d",
		"kube-apiserver --etcd-servers=http://127.0.0.1:%[1]d --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=%[3]d --endpoint-reconciler-type=none " +
			"--cert-dir=certs --token-auth-file=tokens --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount,TaintNodesByCondition " +
			"--service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=lab --service-cluster-ip-range=10.96.0.0/16",
	} {
		argv := strings.Fields(fmt.Sprintf(line, ports...))
		server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		server.Dir, server.Env = o.Folder, o.Env
		o.Must(server.Start())
		t.Cleanup(func() { _ = server.Wait() }) // it is killed
	}
	o.Lab.Eventually("the API server", func() error { return shell(o, "kubectl get --raw /readyz && kubectl get namespace default") })
	o.Must(shell(o, `kubectl create clusterrole reader --verb list --resource nodes,pods,namespaces,persistentvolumes,persistentvolumeclaims
		kubectl create clusterrolebinding reader --clusterrole reader --user reader`))
}

const storage = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 500Gi}, accessModes: [ReadWriteOnce], csi: {driver: ebs, volumeHandle: v},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], volumeName: disk, resources: {requests: {storage: 500Gi}}}}
`

// wasteful has a node of the control plane, and twelve that four could stand in for. Its pods take two pages.
func wasteful() string {
	var text strings.Builder
	text.WriteString(storage)
	pod := func(kind, app string, n, node int, cpu, more string) {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Pod, metadata: {name: %[2]s-%[3]d, labels: {app: %[2]s}, ownerReferences: [{apiVersion: apps/v1, kind: %[1]s, name: %[2]s, uid: u, controller: true}]},\n"+
			"  spec: {nodeName: n%[4]d, containers: [{name: c, image: i, env: [{name: PASSWORD, value: hunter2}], resources: {requests: {cpu: %[5]s, memory: 64Mi}}}], %[6]s}}\n", kind, app, n, node, cpu, more)
	}
	for n := range 13 {
		role, taint := "", ""
		if n == 0 {
			role, taint = "node-role.kubernetes.io/control-plane: ''", "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]"
		}
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Node, metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, node.kubernetes.io/instance-type: m5.4xlarge,\n"+
			"  topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1%c, %s}}, spec: {%s}, status: {allocatable: {cpu: 15890m, memory: 60Gi, pods: '234'}}}\n",
			n, 'a'+n%3, role, taint)
		pod("DaemonSet", "agent", n, n, "100m", "tolerations: [{operator: Exists}]")
	}
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}"
	for n := range 4 {
		pod("ReplicaSet", "web", n, 1+n, "1", apart)
	}
	pod("StatefulSet", "db", 0, 7, "2", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	for n := range 500 {
		pod("ReplicaSet", fmt.Sprint("task", n/20), n, 1+n%12, "50m", "")
	}
	return text.String()
}

func TestE2EKubernetesWastefulCluster(t *testing.T) {
	o := e2e.NewOperator(t)
	serveAPI(t, o)
	o.Write("objects.yaml", "%s", wasteful())
	o.Must(shell(o, "kubectl create --validate=false -f objects.yaml; kubectl get all,nodes,pvc,pv,namespaces -A -o yaml >saved.yaml"))
	solve := func(args ...string) (c model.Config) {
		said := o.Run(slices.Concat([]string{"solve", "--format", "json", "-o", "packed.json"}, args)...).All
		if o.Must(json.Unmarshal([]byte(o.Read("packed.json")), &c)); strings.Contains(said, "hunter2") {
			t.Error("a pod's variable is shown")
		}
		return c
	}
	const node, pods = 565_89, 13 + 4 + 1 + 500
	if now := solve("kube://reader", "--max-moves", "0"); now.Price != 13*node || len(now.Instances) != pods+1 {
		t.Fatalf("%d instances cost %v", len(now.Instances), now.Price)
	}
	for _, cluster := range []string{"saved.yaml", "kube://reader"} {
		packed := solve(cluster, "--improve")
		host := func(name string) string {
			return packed.Instances[slices.IndexFunc(packed.Instances, func(x model.Instance) bool { return x.Name == name })].Host
		}
		if packed.Price != 5*node || host("db-0") != "n7" || host("agent-0") != "n0" {
			t.Errorf("%s: %d machines cost %v, and the database is on %s", cluster, len(packed.Machines), packed.Price, host("db-0"))
		}
	}
	o.Run("verify", "kube://reader", "--config", "packed.json", "--improve", "--format", "json")
	o.Write("wrong.json", "%s", strings.ReplaceAll(o.Read("packed.json"), `"type": "db", "host": "n7"`, `"type": "db", "host": "n0"`))
	o.Expect(3, []string{"keeps data", "that db selects"}, "verify", "kube://reader", "--config", "wrong.json", "--improve", "--format", "json")
	o.Fails("only read", "apply", "saved.yaml", "--yes")
}

const definition = `{"type": "cluster", "platform": "Swarm", "deployments": [
  {"district": "aws", "flavor": "small", "role": "worker", "quantity": %d},
  {"district": "aws", "flavor": "small", "role": "master", "quantity": 1, "tags": {"policy": "strict"}}]}`

func TestE2EKubernetesClusterDefinition(t *testing.T) {
	o := e2e.NewOperator(t)
	backing := o.Lab.Backing(lab.BackingOptions{})
	aws := awstest.Start(t, backing)
	o.Env = append(o.Env, aws.Env()...)
	o.Write("cluster.json", definition, 1)
	o.Write("districts.json", `[{"type": "district", "id": "aws", "provider": "aws", "aws_region": %q, "flavors": [{"flavor": "small", "machine_type": %q}]}]`,
		aws.District().Region, aws.Offer().Offer)
	o.Write("access.consolas", "app cluster\ndeploy { operators = [%q] }", lab.Operator)
	o.Run("apply", "cluster.json", "access.consolas", "--yes")
	o.Holds(aws, 2, 0)
	o.Settled()
	roles := ""
	for _, m := range backing.Machines() {
		out, _ := backing.Host(m).Try(`docker node inspect -f '{{index .Spec.Labels "consolas.role"}} {{.Spec.Role}}' $(docker node ls -q) | sort`) // only a manager knows
		roles += out
	}
	if strings.TrimSpace(roles) != "master manager\nworker worker" {
		t.Errorf("the nodes are %q", roles)
	}

	t.Log("An application runs on it, and a quantity of 0 gives the workers back.")
	o.Write("cluster.json", definition, 0)
	o.Write("app.consolas", "component web { image = %q }\nrule: only_on(web, policy, [\"strict\"])", o.Lab.Standin(lab.StandinOptions{}))
	o.Run("apply", "cluster.json", "access.consolas", "app.consolas", "--yes")
	o.Holds(aws, 1, 0)
	o.Settled()
}
