package kubernetes

import (
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"

	"consolas/deploy/host"
	"consolas/deploy/platform"
	"consolas/deploy/platform/keep"
	"consolas/deploy/platform/mesh"
	"consolas/deploy/system"
	"consolas/deploy/work"
	"consolas/model"
)

// crewOf makes joined nodes of words such as "a:manager", whose managers were last tied to those named.
func crewOf(text string, tied ...string) (all crew) {
	for word := range strings.FieldsSeq(text) {
		id, r, _ := strings.Cut(word, ":")
		all = append(all, &sight{Machine: mesh.Machine{Member: platform.Member{ID: id}}, place: place{Role: role(r), Joined: true}, ties: ties{Managers: tied}})
	}
	return all
}

func TestOnlyALostMajorityStrands(t *testing.T) {
	for _, c := range []struct {
		left, tied string
		stranded   bool
	}{
		{"a:manager b", "a", false}, {"a:manager b:manager", "a b c", false}, {"a:manager b:between", "a b", false},
		{"a:manager d", "a b c", true}, {"a:manager b", "a b", true}, {"a b", "c", true},
	} {
		if got := crewOf(c.left, strings.Fields(c.tied)...).stranded(); got != c.stranded {
			t.Errorf("with %q left of %q, stranded is %t", c.left, c.tied, got)
		}
	}
}

func TestAMachineThatWasGivenUpIsNotOfTheCrew(t *testing.T) {
	for _, c := range []struct{ members, peers, want string }{
		{"a:manager b", "b a", "a b"},
		{"a:manager b x", "b a ab", "a b"},
		{"a:manager x:manager", "- a", "a"},
		{"a:manager b:manager d:manager x:manager y", "bd ad ab aby abx", "a b d"},
		{"d:manager x:manager", "- a", "d"},
		{"d:manager x:manager", "l a", "d x"},
	} {
		all := crewOf(c.members)
		for i, peers := range strings.Fields(c.peers) {
			var m system.Mesh
			for name := range strings.SplitSeq(strings.Trim(peers, "-"), "") {
				m.Peers = append(m.Peers, system.Peer{Name: name})
			}
			all[i].Meshes = map[string]system.Mesh{"": m}
		}
		if got := strings.Join(all.withoutOutcasts().ids(), " "); got != c.want {
			t.Errorf("%q, tied to %q, leave %q, not %q", c.members, c.peers, got, c.want)
		}
	}
}

func TestPodsShareNoAddress(t *testing.T) {
	l := place{Range: netip.MustParsePrefix("192.168.128.0/17")}
	var all crew
	for {
		next, err := freePods(l.Range, all)
		if err != nil {
			break
		} else if !l.Range.Contains(next.Addr()) || next.Overlaps(l.services()) {
			t.Fatalf("node %d gets %v", len(all), next)
		}
		all = append(all, &sight{place: place{Pods: next}})
	}
	if len(all) != 128-16 || !l.services().Contains(l.nameserver()) {
		t.Errorf("%d nodes fit, and DNS is at %v", len(all), l.nameserver())
	}
}

func TestACheckGetsItsSecretAsOneWord(t *testing.T) {
	c := &work.Container{Secrets: map[string]model.Secret{"PW": {Env: "PW"}}}
	argv := checkCommand(c, []string{"printf", "%s|", "it's $HOME `id`", "-p$(PW)"})
	cmd := exec.Command(argv[0], argv[1], strings.ReplaceAll(argv[2], "$$", "$")) // as the kubelet reads it
	cmd.Env = []string{"PW=a b'*"}
	if out, err := cmd.Output(); string(out) != "it's $HOME `id`|-pa b'*|" {
		t.Errorf("%q prints %q: %v", argv, out, err)
	}
}

func TestEachUnitGetsItsKindOfWorkload(t *testing.T) {
	p := Open(platform.Setup{Secret: func(model.Secret, bool) (string, error) { return "hunter2", nil }}).(*Platform)
	for _, c := range []struct {
		unit work.Unit
		want string
	}{
		{work.Unit{Restart: model.Always}, replicaSets}, {work.Unit{Restart: model.Never}, jobs},
		{work.Unit{Job: true, Restart: model.OnFailure}, jobs}, {work.Unit{Job: true, Schedule: "@daily"}, cronJobs},
	} {
		c.unit.Containers = []work.Container{{
			Name: "main", Args: []string{"$(PW)"}, Secrets: map[string]model.Secret{"PW": {Env: "PW"}},
			Mounts: []work.Mount{{Kind: work.SecretMount, Path: "/key"}},
		}}
		d := &design{Platform: p, on: platform.Member{Host: host.Local()}, copy: work.Copy{ID: "x-r1", Machine: "root@a"}, unit: &c.unit}
		if err := d.draw(); err != nil {
			t.Fatal(err)
		}
		collection, object := d.workload()
		text := keep.JSON(object)
		if collection != c.want || strings.Contains(text, "hunter2") || !strings.Contains(text, `"kubernetes.io/hostname":"`+nodeName("root@a")) {
			t.Errorf("%+v goes to %s as %s", c.unit, collection, text)
		}
		if job, is := object.(*batch.Job); is && (*job.Spec.BackoffLimit == 0) != (c.unit.Restart == model.Never) {
			t.Errorf("%+v is tried %d more times", c.unit, *job.Spec.BackoffLimit)
		}
	}
}

func TestManagersThatLeaveLaterFillTheGap(t *testing.T) {
	all := crewOf("a:manager b:manager c:manager x y z")
	for _, c := range []struct{ joined, staying, want string }{
		{"a b c x y z", "x y z", "x y z"}, {"a b c x", "x y z", "x b c"}, {"a b c", "x y z", "b c"}, {"a b c x", "x", "x"}, {"a", "x", ""},
	} {
		joined := all.where(func(s *sight) bool { return slices.Contains(strings.Fields(c.joined), s.ID) })
		if got := strings.Join(joined.heirs("a", strings.Fields(c.staying), nil).ids(), " "); got != c.want {
			t.Errorf("of %q, with %q staying, the heirs are %q, not %q", c.joined, c.staying, got, c.want)
		}
	}
}
