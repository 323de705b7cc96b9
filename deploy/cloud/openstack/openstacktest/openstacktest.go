//go:build e2e

// Package openstacktest is OpenStack for tests: Debian's Keystone, Nova, Placement, Glance, Neutron and Cinder,
// on drivers that run and store nothing, behind a proxy that injects faults and drives a cloudtest.Backing.
// It needs root, and the files that .ci/get-openstack fetches.
package openstacktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"consolas/deploy/cloud"
	"consolas/deploy/cloud/cloudtest"
	"consolas/deploy/cloud/openstack"
	"consolas/deploy/work"
	"consolas/model"
)

// The account of every project. The flavours are small, large, gpu and diskless, and vast, which no host has room for.
const (
	User     = "tester"
	Password = "lab"
	Region   = "RegionOne"
)

// Service implements cloudtest.Service, as one project of the cloud.
type Service struct {
	AuthURL string
	Project string // its name

	t       testing.TB
	real    *services
	backing cloudtest.Backing
	proxy   cloudtest.Proxy
	outward *strings.Replacer // from the services' own addresses to the proxy's
	config  string
	id      string // of the project
	user    string // the id of User
	token   string

	mu sync.Mutex
	mirror
}

// Start gives a test an empty project, and sets the variables of Env until it ends. The first call starts
// the services.
func Start(t testing.TB, backing cloudtest.Backing) *Service {
	t.Helper()
	shared, err := running()
	if err != nil {
		t.Fatal(err)
	}
	s := &Service{Project: rand.Text(), t: t, real: shared, backing: backing, mirror: newMirror()}
	server := httptest.NewUnstartedServer(s)
	front := "http://" + server.Listener.Addr().String()
	var pairs []string
	for name, origin := range origins {
		pairs = append(pairs, origin, front+"/"+name)
	}
	s.AuthURL, s.outward = front+"/keystone/v3", strings.NewReplacer(pairs...)
	server.Start()
	t.Cleanup(func() {
		server.Close()
		if t.Failed() {
			t.Log(shared.complaints())
		}
	})
	s.makeProject()

	s.config = filepath.Join(t.TempDir(), "clouds.yaml")
	config := fmt.Appendf(nil, "clouds: {lab: {auth: {auth_url: %q, username: %s, password: %s, user_domain_name: Default, project_id: %q}}}\n",
		s.AuthURL, User, Password, s.id)
	if err := os.WriteFile(s.config, config, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return s
}

func (s *Service) makeProject() {
	s.logIn("admin", "admin")
	s.id = s.Call(s.t, "POST /keystone/v3/projects", Object{"project": Object{"name": s.Project}}).Child("project").Text("id")
	s.user = s.Call(s.t, "GET /keystone/v3/users?name="+User, nil).All("users")[0].Text("id")
	role := s.Call(s.t, "GET /keystone/v3/roles?name=member", nil).All("roles")[0].Text("id")
	s.Call(s.t, "PUT /keystone/v3/projects/{project}/users/{user}/roles/"+role, nil)
	s.logIn(User, s.Project)
}

func (s *Service) logIn(user, project string) {
	domain := Object{"id": "default"}
	s.token = s.call(s.t, "POST /keystone/v3/auth/tokens", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": Object{"user": Object{"name": user, "domain": domain, "password": Password}}},
		"scope":    Object{"project": Object{"name": project, "domain": domain}},
	}}).token
}

// Call is what a member of the project does by hand, such as "GET /neutron/v2.0/ports" or
// "GET /cinder/v3/{project}/volumes". It is not subject to faults, and is not logged.
func (s *Service) Call(t testing.TB, call string, body Object) Object {
	t.Helper()
	return s.call(t, call, body).body
}

func (s *Service) call(t testing.TB, call string, body Object) response {
	t.Helper()
	method, path, _ := strings.Cut(strings.NewReplacer("{project}", s.id, "{user}", s.user).Replace(call), " ")
	target, err := url.Parse(path)
	if err != nil {
		t.Fatal(err)
	}
	r := newRequest(method, target, http.Header{
		"X-Auth-Token": {s.token}, "Content-Type": {"application/json"}, "X-Openstack-Nova-Api-Version": {"2.61"},
	})
	r.body = body
	answer := s.pass(r)
	if !answer.ok() {
		t.Fatalf("%s: %d %v", call, answer.status, answer.body)
	}
	return answer
}

// Open implements cloudtest.Service.
func (s *Service) Open(ctx context.Context, owner work.Deployment) (cloud.Cloud, error) {
	return openstack.Open(ctx, s.District(), owner)
}

// District implements cloudtest.Service.
func (s *Service) District() model.District {
	return model.District{Name: "openstack", Cloud: model.OpenStack, Account: "lab", Region: Region, Range: "10.43.0.0/16"}
}

// Env implements cloudtest.Service.
func (s *Service) Env() []string {
	return []string{"OS_CLIENT_CONFIG_FILE=" + s.config, "OS_CLIENT_SECURE_FILE=" + s.config, "OS_INTERFACE=", "OS_CACERT=", "OS_CERT=", "OS_KEY="}
}

// Offer implements cloudtest.Service.
func (s *Service) Offer() model.Machine {
	return model.Machine{Offer: "small", Labels: map[string]string{model.ZoneLabel: "nova", model.DistrictLabel: s.District().Name}}
}

// Proxy implements cloudtest.Service.
func (s *Service) Proxy() *cloudtest.Proxy { return &s.proxy }

// Backing implements cloudtest.Service.
func (s *Service) Backing() cloudtest.Backing { return s.backing }

// Census implements cloudtest.Service. It leaves out the security group that every project has.
func (s *Service) Census(t testing.TB) cloudtest.Census {
	t.Helper()
	c := cloudtest.Census{Machines: len(s.Call(t, "GET /nova/v2.1/servers", nil).All("servers")), Rest: map[string]int{}}
	for _, volume := range s.Call(t, "GET /cinder/v3/{project}/volumes/detail", nil).All("volumes") {
		if volume.Text("bootable") == "true" {
			c.Rest["root volumes"]++
		} else {
			c.Disks++
		}
	}
	for _, kind := range []string{"networks", "subnets", "routers", "ports", "floatingips", "security_groups"} {
		for _, thing := range s.Call(t, "GET /neutron/v2.0/"+strings.ReplaceAll(kind, "_", "-")+"?project_id={project}&fields=name", nil).All(kind) {
			if thing.Text("name") != "default" {
				c.Rest[kind]++
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Bought = s.bought
	return c
}

// Stranger implements cloudtest.Service.
func (s *Service) Stranger(t testing.TB, like work.Deployment, machine string) (check func()) {
	t.Helper()
	var paths []string
	add := func(path, kind string, fields Object) string {
		id := s.Call(t, "POST "+path, Object{kind: fields}).Child(kind).Text("id")
		paths = append(paths, path+"/"+id)
		return id
	}
	const neutron = "/neutron/v2.0/"
	title, own := cloud.Title(like, ""), cloud.Title(like, machine)
	image := s.Call(t, "GET /glance/v2/images", nil).All("images")[0].Text("id")
	server := add("/nova/v2.1/servers", "server", Object{"name": own, "flavorRef": "id-small", "imageRef": image, "networks": "none"})
	add("/cinder/v3/{project}/volumes", "volume", Object{"name": cloud.Title(like, "data"), "size": 1})
	network := add(neutron+"networks", "network", Object{"name": title})
	add(neutron+"subnets", "subnet", Object{"name": title, "network_id": network, "ip_version": 4, "cidr": s.District().Range})
	add(neutron+"ports", "port", Object{"name": own, "network_id": network})
	add(neutron+"routers", "router", Object{"name": title})
	add(neutron+"security-groups", "security_group", Object{"name": title})
	external := s.Call(t, "GET "+neutron+"networks?name=public", nil).All("networks")[0].Text("id")
	add(neutron+"floatingips", "floatingip", Object{"description": own, "floating_network_id": external})
	err := cloud.Wait(t.Context(), "the stranger's server and volume", func() (bool, error) {
		return s.Call(t, "GET /nova/v2.1/servers/"+server, nil).Child("server").Text("status") != "BUILD" &&
			s.Call(t, "GET "+paths[1], nil).Child("volume").Text("status") != "creating", nil
	})
	if err != nil {
		t.Fatal(err)
	}
	look := func() (all []Object) {
		for _, path := range paths {
			all = append(all, s.Call(t, "GET "+path, nil))
		}
		return all
	}
	before := look()
	return func() {
		t.Helper()
		if diff := cmp.Diff(before, look()); diff != "" {
			t.Errorf("a stranger's things have changed:\n%s", diff)
		}
	}
}
