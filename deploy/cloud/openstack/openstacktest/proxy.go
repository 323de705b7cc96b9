//go:build e2e

package openstacktest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"consolas/deploy/cloud/cloudtest"
)

// The faults that only OpenStack has.
const (
	RuleExists   cloudtest.Fault = "rule exists"   // Neutron's 409, since another has just made the same rules
	OverQuota    cloudtest.Fault = "over quota"    // Neutron's 409 for whatever is made, from then until Heal
	ExpiredToken cloudtest.Fault = "expired token" // a call is refused with 401
	Doubled      cloudtest.Fault = "doubled"       // an order for a server or a volume arrives twice at once
	CellDown     cloudtest.Fault = "cell down"     // Nova lists no servers, and fails when asked for one
)

// ServeHTTP is the proxy, at which the catalogue and all links point.
func (s *Service) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	r := newRequest(in.Method, in.URL, in.Header)
	mutates := r.method != http.MethodGet && r.service != "keystone" && r.name != "POST /servers/{id}/action"
	s.proxy.Serve(w, in, r.name, mutates, func(w http.ResponseWriter, in *http.Request) {
		_ = json.NewDecoder(in.Body).Decode(&r.body) // many have none
		answer := s.misbehave(r)
		w.Header().Set("Content-Type", "application/json")
		if answer.token != "" {
			w.Header().Set("X-Subject-Token", answer.token)
		}
		w.WriteHeader(answer.status)
		if answer.body != nil {
			text, _ := json.Marshal(answer.body)
			_, _ = s.outward.WriteString(w, string(text))
		}
	})
}

// misbehave answers a request under the faults. Where it can, it has the real service produce them.
func (s *Service) misbehave(r *request) response {
	take := s.proxy.Take
	switch {
	case take(cloudtest.Throttle):
		return refusal(http.StatusTooManyRequests, "overLimit", "This request was rate-limited.")
	case r.service != "keystone" && take(ExpiredToken):
		r.header.Set("X-Auth-Token", "expired")
	case r.name == "POST /security-group-rules" && take(RuleExists):
		s.pass(r)
	case r.service == "neutron" && r.method == http.MethodPost && (s.proxy.Taken(OverQuota) > 0 || take(OverQuota)):
		return response{status: http.StatusConflict, body: Object{"NeutronError": Object{
			"type": "OverQuota", "detail": "", "message": "Quota exceeded for resources: ['" + strings.TrimPrefix(r.name, "POST /") + "'].",
		}}}
	case (r.name == "POST /servers" || r.name == "POST /volumes") && take(Doubled):
		var other sync.WaitGroup
		defer other.Wait()
		other.Go(func() { s.pass(r) })
	case r.name == "POST /servers":
		return s.order(r)
	case r.name == "GET /servers/detail" && take(CellDown):
		return response{status: http.StatusOK, body: Object{"servers": []Object{}}}
	case r.name == "GET /servers/{id}" && take(CellDown):
		return refusal(http.StatusInternalServerError, "computeFault", "Unexpected API Error.")
	case r.service == "nova" && len(r.ids) > 0 && s.hides(r.ids[0]):
		return refusal(http.StatusNotFound, "itemNotFound", "Instance "+r.ids[0]+" could not be found.")
	case pages(r) && take(cloudtest.ShortPages):
		opening := !r.query.Has("limit")
		r.query.Set("limit", "1")
		if r.service == "neutron" && opening {
			key := strings.ReplaceAll(strings.TrimPrefix(r.name, "GET /"), "-", "_")
			next := Object{"rel": "next", "href": origins[r.service] + r.path + "?" + r.query.Encode()}
			return response{status: http.StatusOK, body: Object{key: []Object{}, key + "_links": []Object{next}}}
		}
	}
	answer := s.pass(r)
	if r.name == "GET /servers/detail" && answer.ok() {
		listed := append([]Object{}, answer.body.All("servers")...)
		answer.body["servers"] = slices.DeleteFunc(listed, func(server Object) bool { return s.hides(server.Text("id")) })
	}
	return answer
}

func pages(r *request) bool {
	return r.method == http.MethodGet && len(r.ids) == 0 &&
		(r.service == "neutron" || r.service == "glance" || strings.HasSuffix(r.name, "/detail"))
}

func (s *Service) order(r *request) response {
	switch {
	case s.proxy.Take(cloudtest.NoQuota):
		return refusal(http.StatusForbidden, "forbidden", "Quota exceeded for instances: Requested 1, but already used 10 of 10 instances")
	case s.proxy.Take(cloudtest.NoCapacity):
		r.body.Child("server")["flavorRef"] = "id-vast"
	}
	answer := s.pass(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[answer.body.Child("server").Text("id")]; m != nil {
		m.broken = s.proxy.Take(cloudtest.Broken)
		if s.proxy.Take(cloudtest.NotFound) {
			m.hidden = 2
		}
	}
	return answer
}

// hides reports whether a server is unknown to this call.
func (s *Service) hides(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.machines[id]
	if m == nil || m.hidden == 0 {
		return false
	}
	m.hidden--
	return true
}

// pass has the real service answer, and the Backing follow.
func (s *Service) pass(r *request) response {
	if _, console := r.body["os-getConsoleOutput"]; console {
		return response{status: http.StatusOK, body: Object{"output": s.backing.Console(r.ids[0])}}
	}
	answer := s.real.send(r)
	if answer.ok() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.follow(r, answer.body); err != nil {
			s.t.Errorf("the Backing fails at %s: %v", r.name, err)
		}
	}
	return answer
}
