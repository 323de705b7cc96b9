package kube_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"consolas/lang"
	"consolas/model"
)

const inEast = "node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1"

func node(name, labels, spec string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Node\nmetadata: {name: %s, uid: u, labels: {kubernetes.io/hostname: %[1]s, %s}}\nspec: {%s}\n"+
		"status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: \"3\"}}\n", name, labels, spec)
}

// running writes a pod that is called after its owner, which is "Kind/name" or just a name.
func running(owner, ending, node, spec string) string {
	kind, name, owned := strings.Cut(owner, "/")
	references := fmt.Sprintf("{apiVersion: apps/v1, kind: %s, name: %s, controller: true}", kind, name)
	if !owned {
		name, references = owner, ""
	}
	if !strings.Contains(spec, "containers:") {
		spec = "containers: [{name: c, image: i, resources: {requests: {cpu: 100m, memory: 1Gi}}}], " + spec
	}
	return fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata: {name: %s-%s, uid: u, labels: {app: %[1]s}, ownerReferences: [%[3]s]}\nspec: {nodeName: %q, %s}\n",
		name, ending, references, node, spec)
}

type seen struct {
	*lang.Module
	notes string
}

func read(t testing.TB, o lang.Options, objects ...string) seen {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte(strings.Join(objects, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	module, list := o.Load([]string{path})
	return seen{module, render(list)}
}

// faults judges the running configuration after moves such as "web-1>b". A node that they empty goes.
func (s seen) faults(t *testing.T, moves ...string) string {
	t.Helper()
	if s.Module == nil {
		t.Fatal(s.notes)
	}
	c := &model.Config{Instances: slices.Clone(s.Running.Instances)}
	p, _ := s.Problem(lang.Round{Previous: s.Running})
	for _, move := range moves {
		move, data := strings.CutSuffix(move, " with data")
		pod, to, _ := strings.Cut(move, ">")
		c.Instances[slices.IndexFunc(c.Instances, func(x model.Instance) bool { return x.Name == pod })].Host = to
		if data {
			p.MoveData = append(p.MoveData, pod)
		}
	}
	c.Machines = slices.DeleteFunc(slices.Clone(s.Running.Machines), func(m model.Machine) bool {
		return !slices.ContainsFunc(c.Instances, func(x model.Instance) bool { return x.Host == m.Name })
	})
	var faults []string
	for _, f := range model.NewJudge(p).Evaluate(c).Faults {
		faults = append(faults, f.Demand)
	}
	return strings.Join(faults, "; ")
}

func TestClusterLimitsMoves(t *testing.T) {
	const zoned = "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: ebs/zone, operator: In, values: [a]}]}]}}}"
	needs := func(test string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{" + test + "}]}}}"
	}
	claim := func(name string) string {
		return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + name + "}}]"
	}
	nodes := node("a", inEast+"a, pool: fast, cores: '8', ebs/zone: a", "") + node("b", inEast+"a, pool: '', cores: '4', ebs/zone: a", "") +
		node("c", inEast+"b, cores: '16', ebs/zone: b", "") + node("arm", inEast+"b, kubernetes.io/arch: arm64", "") +
		node("gpu", inEast+"a", "taints: [{key: gpu, value: x, effect: NoSchedule}]") + node("cordoned", inEast+"a", "unschedulable: true") +
		object("v1", "PersistentVolume", "disk", zoned) +
		object("v1", "PersistentVolumeClaim", "own", "spec: {accessModes: [ReadWriteOnce], volumeName: disk}") +
		object("v1", "PersistentVolumeClaim", "all", "spec: {accessModes: [ReadWriteMany], volumeName: share}")
	for _, c := range []struct{ owner, spec, may, mayNot string }{
		{"ReplicaSet/x", "", "b,c", "gpu,cordoned,arm"},
		{"ReplicaSet/x", "tolerations: [{key: gpu, operator: Exists}]", "gpu", "cordoned"},
		{"ReplicaSet/x", "tolerations: [{key: gpu, value: other}]", "b", "gpu"},
		{"ReplicaSet/x", "nodeSelector: {pool: fast}", "a", "b,c"},
		{"ReplicaSet/x", "nodeSelector: {pool: gone}", "a", "b"},
		{"ReplicaSet/x", needs("matchExpressions: [{key: pool, operator: Exists}]"), "b", "c"},
		{"ReplicaSet/x", needs("matchExpressions: [{key: cores, operator: Gt, values: ['4']}]"), "c", "b"},
		{"ReplicaSet/x", needs("matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [b, z]}]"), "c", "b"},
		{"ReplicaSet/x", needs("matchFields: [{key: metadata.name, operator: In, values: [a, c]}]"), "c", "b"},
		{"x", "", "a", "b"},
		{"StatefulSet/x", claim("own"), "b with data", "b,c with data"},
		{"StatefulSet/x", claim("unlisted"), "c with data", "b"},
		{"ReplicaSet/x", claim("all"), "c", "gpu"},
		{"ReplicaSet/x", "containers: [{name: c, image: i, volumeMounts: [{name: d, mountPath: /d}]}], volumes: [{name: d, hostPath: {path: /srv}}]", "a", "b"},
	} {
		s := read(t, lang.Options{}, nodes, running(c.owner, "1", "a", c.spec))
		pod := s.Running.Instances[0].Name
		for to := range strings.SplitSeq("a,"+c.may+","+c.mayNot, ",") {
			if faults := s.faults(t, pod+">"+to); (faults != "") != slices.Contains(strings.Split(c.mayNot, ","), to) {
				t.Errorf("%s {%s} on %s: %q", c.owner, c.spec, to, faults)
			}
		}
	}
}

func TestClusterAsItRuns(t *testing.T) {
	const spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	const agent = "hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: c, image: i, ports: [{containerPort: 9100}], env: [{name: PASSWORD, value: hunter2}]}]"
	s := read(t, lang.Options{},
		node("lead", inEast+"a, node-role.kubernetes.io/control-plane: ''", "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]"),
		node("a", inEast+"a", ""), node("b", inEast+"a", ""), node("idle", inEast+"a", ""), node("win", "kubernetes.io/os: windows", ""),
		running("DaemonSet/agent", "1", "a", agent), running("DaemonSet/agent", "2", "lead", agent),
		running("ReplicaSet/web", "1", "a", spread), running("ReplicaSet/web", "2", "a", spread), running("ReplicaSet/web", "3", "b", spread),
		running("ReplicaSet/web", "4", "", spread), running("Job/over", "1", "b", "")+"status: {phase: Succeeded}\n",
		running("ReplicaSet/big", "1", "b", "overhead: {cpu: 50m}, initContainers: [{name: i, image: i, resources: {requests: {memory: 3Gi}}}]"),
		app("ReplicaSet", "web", "replicas: 9", ""))
	if faults := s.faults(t); faults != "" {
		t.Fatal(faults)
	}
	im := imported{Module: s.Module}
	wantText(t, im.population(), "agent=0 web=3 big=1 control-plane=1")
	if big := im.component(t, "big"); big.Need(model.CPU).Base != 150 || big.Need(model.Memory).Base != 3<<30 {
		t.Errorf("big needs %+v", big.Needs)
	}
	wantText(t, s.notes, "it waits for a node", "only Linux nodes", "!hunter2", "!tolerations")
	wantText(t, fmt.Sprintf("%+v", s.Spec.Components), "!hunter2")
	wantText(t, s.faults(t, "web-3>a"), "of pods", "at most 2 of web")
	wantText(t, s.faults(t, "agent-1>b"), "agent on every machine")
	wantText(t, s.faults(t, "control-plane@lead>b"), "control plane")
	if len(s.Running.Machines) != 4 || s.Running.Price != 4*75_33 {
		t.Errorf("%d machines cost %v", len(s.Running.Machines), s.Running.Price)
	}
}

func TestDaemonsOfMixedClusters(t *testing.T) {
	s := read(t, lang.Options{Catalogs: []string{"aws"}}, node("a", inEast+"a", ""), node("b", inEast+"a, kubernetes.io/arch: arm64", ""),
		running("DaemonSet/all", "1", "a", ""), running("DaemonSet/all", "2", "b", ""), running("DaemonSet/arm", "1", "b", ""),
		running("Node/a", "a", "a", ""), deployment("new", 0, ""))
	if faults := s.faults(t); faults != "" || s.notes != "" {
		t.Fatal(faults, s.notes)
	}
	wantText(t, imported{Module: s.Module}.population(), "all=0 arm=0 a=0 new=0")
	wantText(t, s.faults(t, "arm-1>a"), "arm on every machine that it selects")
}

func TestNodesAreNeverFreeInSilence(t *testing.T) {
	prices := filepath.Join(t.TempDir(), "prices.csv")
	if err := os.WriteFile(prices, []byte("name,price\na,7\nm5.large,8\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	zero, abroad := model.Money(0), "node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/region: eu-west-1"
	for _, c := range []struct {
		lang.Options
		labels, spec, want string
	}{
		{lang.Options{}, "", "", `no catalogue has a price for node "a"`},
		{lang.Options{}, "node.kubernetes.io/instance-type: m1.small", "providerID: 'openstack:///1'", `of the type "m1.small"`},
		{lang.Options{}, abroad, "", "so it is that of us-east-1"},
		{lang.Options{}, "node.kubernetes.io/instance-type: n1-standard-2, topology.kubernetes.io/region: europe-west1", "", "=81.94 true"},
		{lang.Options{NodePrice: &zero}, abroad, "", "=0 false"},
		{lang.Options{NodePrice: &zero}, inEast + "a", "", "=75.33 true"},
		{lang.Options{Catalogs: []string{prices}}, inEast + "a", "", "=7 false"},
	} {
		s := read(t, c.Options, node("a", c.labels, c.spec), running("ReplicaSet/web", "1", "a", ""))
		if s.Module != nil {
			s.notes += fmt.Sprint("=", s.Running.Price, s.Spec.Offers[0].Stock == model.Unlimited)
		}
		wantText(t, s.notes, c.want)
	}
	wantText(t, read(t, lang.Options{}, node("a", inEast+"a", ""), deployment("web", 1, "")).notes, "no pod runs on them")
}

func BenchmarkImportCluster(b *testing.B) {
	for _, pods := range []int{10, 1000, 10_000} {
		var objects []string
		for i := range pods {
			if i%2 == 0 {
				objects = append(objects, node(fmt.Sprint("n", i/2), inEast+"a", ""))
			}
			objects = append(objects, running(fmt.Sprint("ReplicaSet/w", i/8), fmt.Sprint(i), fmt.Sprint("n", i/2), ""))
		}
		b.Run(fmt.Sprint(pods), func(b *testing.B) {
			for b.Loop() {
				if s := read(b, lang.Options{}, objects...); s.Module == nil {
					b.Fatal(s.notes)
				}
			}
		})
	}
}
