package cloud_test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
	"consolas/model"
)

func TestUserDataIsAScript(t *testing.T) {
	key := cloudtest.Key("a") + ` it's $(me) "100%s" \`
	script, err := cloud.UserData(cloud.Request{Keys: []string{" " + key + "\r\n"}})
	if err != nil || !bytes.Contains(script, []byte("<<'KEYS'\n"+key+"\nKEYS\n")) || !bytes.Contains(script, []byte("\nuser=consolas\n")) {
		t.Fatalf("%v:\n%s", err, script)
	}
	if said, err := exec.Command("sh", "-n", "-c", string(script)).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
	if got := cloud.HostKey(string(script)); got != "" {
		t.Errorf("a console that echoes the script gives the host key %q", got)
	}
}

func TestUserDataRefuses(t *testing.T) {
	key := cloudtest.Key("a")
	for _, c := range []struct {
		want string
		cloud.Request
	}{
		{"no SSH key", cloud.Request{}},
		{"key 2 is not a public key", cloud.Request{Keys: []string{key, "KEYS"}}},
		{"key 1 is not a public key", cloud.Request{Keys: []string{key + "\nKEYS\ndate"}}},
		{"do not fit", cloud.Request{Keys: slices.Repeat([]string{key}, 300)}},
		{"no name for a user", cloud.Request{Keys: []string{key}, User: "a;b"}},
		{"no name for a user", cloud.Request{Keys: []string{key}, User: "-a"}},
	} {
		if _, err := cloud.UserData(c.Request); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestHostKey(t *testing.T) {
	key, other := cloudtest.Key("a"), cloudtest.Key("b")
	ours := func(key string) string { return cloud.KeyBegin + " " + key + " " + cloud.KeyEnd + "\r\n" }
	theirs := "[ 9.1] cloud-init[5]: -----BEGIN SSH HOST KEY KEYS-----\r\necdsa-sha2-nistp256 AAAA root@m\r\n[ 9.2] cloud-init[5]: " +
		key + " root@m\r\n-----END SSH HOST KEY KEYS-----\r\n"
	for name, c := range map[string]struct{ console, want string }{
		"ours":             {"boot\n" + ours(key), key},
		"cloud-init's":     {theirs, key},
		"the first":        {ours(key) + ours(other), key},
		"outside a block":  {"ci-info: " + other + "\n" + ours(key), key},
		"garbled, at once": {ours(other[:40]+"[ 3.0] eth0: up\n"+other[40:]) + theirs, key},
		"unfinished":       {cloud.KeyBegin + " " + key, ""},
		"empty":            {"", ""},
	} {
		if got := cloud.HostKey(c.console); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRootGiB(t *testing.T) {
	for label, want := range map[string]int{"": 20, "40GiB": 40, "40 gib": 40, "40": 40, "2TiB": 2048, "0": 0, "-1GiB": 0, "ssd": 0, "40GB": 0} {
		got, err := cloud.RootGiB(model.Machine{Labels: map[string]string{model.RootDiskLabel: label}})
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v", label, got, err)
		}
	}
}
