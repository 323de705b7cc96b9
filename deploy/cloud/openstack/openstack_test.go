package openstack

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"consolas/deploy/cloud"
	"consolas/deploy/work"
	"consolas/model"
)

func TestPickImage(t *testing.T) {
	var all []images.Image
	add := func(name string, visibility images.ImageVisibility, properties map[string]any) {
		all = append(all, images.Image{
			ID: "id of " + name, Name: name, Status: images.ImageStatusActive, Visibility: visibility, Properties: properties,
			CreatedAt: time.Unix(int64(len(all)), 0),
		})
	}
	add("Debian 12", "public", nil)
	add("debian-12-genericcloud-amd64-20250210", "public", nil)
	add("Debian Bookworm", "public", map[string]any{"architecture": "aarch64"})
	add("Debian 12 - Plesk", "public", map[string]any{"os_distro": "debian", "os_version": "12"})
	add("debian-13-20251212", "public", nil)
	add("debian 120", "public", nil)
	add("Debian 12 cloud", "public", map[string]any{"image_type": "snapshot"})
	add("Debian 12 server", "private", nil)
	add("Ubuntu 22.04 LTS", "public", nil)
	add("ubuntu-2404-server", "public", nil)
	add("Ubuntu 24.04 with Docker", "public", nil)
	for system, want := range map[string]string{"ubuntu 22.04": "Ubuntu 22.04 LTS", "ubuntu 24.04": "ubuntu-2404-server", "debian 13": "debian-13-20251212", "ubuntu 20.04": ""} {
		if got, err := pickImage(all, "", "amd64", model.ParseOS(system)); got.Name != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q, %v; want %q", system, got.Name, err, want)
		}
	}
	for _, c := range []struct{ name, arch, want string }{
		{"", "amd64", "debian-12-genericcloud-amd64-20250210"},
		{"", "arm64", "Debian Bookworm"},
		{"", "riscv64", ""},
		{"id of Debian 12", "arm64", "Debian 12"},
		{"Debian Bookworm", "amd64", ""},
	} {
		if got, err := pickImage(all, c.name, c.arch, model.ParseOS("debian 12")); got.Name != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q for %s gives %q, %v; want %q", c.name, c.arch, got.Name, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status    int
		body      string
		verdict   cloud.Verdict
		exhausted bool
	}{
		{409, `{"NeutronError": {"type": "OverQuota", "message": "Quota exceeded"}}`, cloud.Final, true},
		{409, `{"NeutronError": {"type": "SecurityGroupRuleExists"}}`, cloud.Flaky, false},
		{409, `{"NeutronError": {"type": "NetworkInUse"}}`, cloud.Final, false},
		{409, `{"conflictingRequest": {"message": "Cannot 'update metadata' while it is in task_state migrating"}}`, cloud.Busy, false},
		{403, `{"forbidden": {"message": "Quota exceeded for cores"}}`, cloud.Final, true},
		{403, `{"forbidden": {"message": "Policy doesn't allow it"}}`, cloud.Final, false},
		{429, ``, cloud.Busy, false},
		{504, `<html>`, cloud.Flaky, false},
		{201, `{"server": {"adminPass": "hush"}}`, cloud.Final, false},
	} {
		err := plain(gophercloud.ErrUnexpectedResponseCode{Actual: c.status, Body: []byte(c.body)})
		if judge(err) != c.verdict || exhausted(err) != c.exhausted || strings.Contains(err.Error(), "hush") {
			t.Errorf("%d %s gives %q, the verdict %d, exhausted: %t", c.status, c.body, err, judge(err), exhausted(err))
		}
	}
	if judge(io.ErrUnexpectedEOF) != cloud.Flaky {
		t.Error("half a reply is not asked for again")
	}
}

func TestAServerThatHasRunIsNeverSoldOut(t *testing.T) {
	s := &servers.Server{Status: "ERROR", Fault: servers.Fault{Message: "No valid host was found. "}}
	if err := failure(s); !errors.Is(err, cloud.ErrNoCapacity) {
		t.Errorf("a new one gives %v", err)
	}
	s.LaunchedAt = time.Now()
	if err := failure(s); !errors.Is(err, cloud.ErrBroken) {
		t.Errorf("one that has run gives %v", err)
	}
}

func TestListGivesAServerOnTwoPagesOnce(t *testing.T) {
	const more = `, "servers_links": [{"rel": "next", "href": "http://inner/servers/detail?marker=a"}]}`
	replies := []string{`{"servers": [{"id": "a"}]` + more, `{"servers": [{"id": "a"}]` + more, `{"servers": [{"id": "b"}]}`}
	var asked atomic.Int32
	nova := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, replies[asked.Add(1)-1])
	}))
	defer nova.Close()
	client := &gophercloud.ServiceClient{ProviderClient: &gophercloud.ProviderClient{}, Endpoint: nova.URL + "/"}
	if all, err := list[servers.Server](t.Context(), client, "servers/detail", nil); err != nil || len(all) != 2 || all[1].ID != "b" {
		t.Errorf("the list is %v, %v", all, err)
	}
}

func TestGPUs(t *testing.T) {
	if n := gpus(map[string]string{"resources1:VGPU": "1", "pci_passthrough:alias": "A100:2, mlx5:4, gpu-audio:2", "hw:numa_nodes": "8"}); n != 3 {
		t.Errorf("counted %d", n)
	}
}

func TestOpenNamesWhatTheCredentialsLack(t *testing.T) {
	file := filepath.Join(t.TempDir(), "clouds.yaml")
	text := "clouds:\r\n  bare: {region_name: one}\r\n  trusting: {cacert: /no/such.pem, auth: {auth_url: 'https://127.0.0.1:1'}}\r\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"CLIENT_CONFIG_FILE": file, "CLIENT_SECURE_FILE": file, "CLOUD": "", "AUTH_URL": "", "CACERT": ""} {
		t.Setenv("OS_"+name, value)
	}
	for account, want := range map[string]string{"": "OS_CLOUD", "bare": "auth_url", "other": "not found", "trusting": "/no/such.pem"} {
		if _, err := Open(t.Context(), model.District{Account: account}, work.Deployment{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the account %q gives %v", account, err)
		}
	}
}
