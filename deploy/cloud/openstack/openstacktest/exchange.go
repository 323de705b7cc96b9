//go:build e2e

package openstacktest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Object is one of JSON.
type Object map[string]any

// Child gives the object under a key, or nil.
func (o Object) Child(key string) Object {
	child, _ := o[key].(map[string]any)
	return child
}

// Text gives the text under a key, or nothing.
func (o Object) Text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o Object) number(key string) int {
	number, _ := o[key].(float64)
	return int(number)
}

// All gives the objects that are listed under a key.
func (o Object) All(key string) (all []Object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			all = append(all, object)
		}
	}
	return all
}

// each gives the things of a kind in a reply, whether it has one or a list.
func (o Object) each(kind string) []Object {
	if one := o.Child(kind); one != nil {
		return []Object{one}
	}
	return o.All(kind + "s")
}

// request is a call to one service.
type request struct {
	service, method, path string
	query                 url.Values
	header                http.Header
	body                  Object

	name string   // such as "DELETE /servers/{id}"
	ids  []string // what the name leaves out
}

// newRequest reads a target such as "/nova/v2.1/servers?limit=1".
func newRequest(method string, target *url.URL, header http.Header) *request {
	service, path, _ := strings.Cut(strings.TrimPrefix(target.Path, "/"), "/")
	r := &request{service: service, method: method, path: "/" + path, query: target.Query(), header: header, name: method + " "}
	segments := strings.Split(path, "/")[1:] // but for the version
	if service == "cinder" && len(segments) > 0 {
		segments = segments[1:] // and the project
	}
	for _, segment := range segments {
		if len(segment) >= 32 {
			r.ids, segment = append(r.ids, segment), "{id}"
		}
		r.name += "/" + segment
	}
	return r
}

type response struct {
	status int
	token  string // that Keystone has issued
	body   Object
}

func (r response) ok() bool { return r.status < http.StatusMultipleChoices }

// refusal has the shape of Nova's and Cinder's.
func refusal(status int, key, message string) response {
	return response{status: status, body: Object{key: Object{"code": status, "message": message}}}
}

// send passes a request to the real service.
func (s *services) send(r *request) response {
	var body []byte
	if r.body != nil {
		body, _ = json.Marshal(r.body) // it was JSON
	}
	out, err := http.NewRequest(r.method, origins[r.service]+r.path+"?"+r.query.Encode(), bytes.NewReader(body))
	if err != nil || s.clients[r.service] == nil {
		return refusal(http.StatusNotFound, "itemNotFound", "There is no such service.")
	}
	out.Header = r.header.Clone()
	out.Header.Del("Accept-Encoding")
	in, err := s.clients[r.service].Do(out)
	if err != nil {
		return refusal(http.StatusBadGateway, "badGateway", err.Error())
	}
	defer in.Body.Close()
	answer := response{status: in.StatusCode, token: in.Header.Get("X-Subject-Token")}
	text, _ := io.ReadAll(in.Body)
	_ = json.Unmarshal(text, &answer.body) // many have none
	return answer
}
