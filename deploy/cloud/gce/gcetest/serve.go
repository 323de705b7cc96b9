package gcetest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"consolas/deploy/cloud/cloudtest"
)

const (
	root    = "https://www.googleapis.com/compute/v1/" // of links, whatever the endpoint
	project = root + "projects/" + Project + "/"

	// unwatched is how long an operation takes if nobody waits for it. Until it ends, nothing of it shows.
	unwatched = 2 * time.Second
)

// whole completes a partial link.
func whole(link string) string {
	if at := strings.Index(link, "projects/"); at >= 0 {
		return root + link[at:]
	}
	return project + link
}

// call is a request that the document allows.
type call struct {
	link   string // its path
	values map[string]string
	body   []byte
	faults *cloudtest.Proxy
}

// in is the link of a thing in the call's zone or region.
func (c *call) in(kind, name string) string {
	if zone := c.values["zone"]; zone != "" {
		return project + "zones/" + zone + "/" + kind + "/" + name
	} else if region := c.values["region"]; region != "" {
		return project + "regions/" + region + "/" + kind + "/" + name
	}
	return project + "global/" + kind + "/" + name
}

func decode[T any](c *call) *T {
	value := new(T)
	if err := json.Unmarshal(c.body, value); err != nil {
		panic(err) // it has been checked
	}
	return value
}

// refusal has a reason for when it answers a request, and a code for when it ends an operation.
type refusal struct {
	status                int
	reason, code, message string
}

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "invalid", "INVALID_FIELD_VALUE", fmt.Sprintf(format, args...)}
}

func notFound(link string) *refusal {
	return &refusal{http.StatusNotFound, "notFound", "RESOURCE_NOT_FOUND", "The resource '" + strings.TrimPrefix(link, root) + "' was not found"}
}

func exists(link string) *refusal {
	return &refusal{http.StatusConflict, "alreadyExists", "RESOURCE_ALREADY_EXISTS", "The resource '" + strings.TrimPrefix(link, root) + "' already exists"}
}

func inUse(link, by string) *refusal {
	return &refusal{http.StatusBadRequest, "resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
		fmt.Sprintf("The resource '%s' is already being used by '%s'", strings.TrimPrefix(link, root), strings.TrimPrefix(by, root))}
}

func (r *refusal) send(w http.ResponseWriter) {
	domain := "global"
	if r.reason == "rateLimitExceeded" {
		domain = "usageLimits"
	}
	message, _ := json.Marshal(r.message)
	send(w, r.status, fmt.Appendf(nil, `{"error": {"code": %d, "message": %s, "errors": [{"message": %[2]s, "domain": %q, "reason": %q}]}}`,
		r.status, message, domain, r.reason))
}

func send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller may be gone
}

// handler answers a call, with the lock held.
type handler func(*call) (json.Marshaler, *refusal)

func (s *Service) serve(w http.ResponseWriter, r *http.Request, faults *cloudtest.Proxy) {
	reject := func(w http.ResponseWriter, err error) {
		s.t.Errorf("the discovery document does not allow %s %s: %v", r.Method, r.URL, err)
		invalid("%v", err).send(w)
	}
	m, values, err := s.api.route(r, s.ids)
	if err != nil {
		reject(w, err)
		return
	}
	id, mutates := strings.TrimPrefix(m.ID, "compute."), m.Parameters["requestId"] != nil
	faults.Serve(w, r, id, mutates, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // it is in memory
		if err := s.api.checkBody(m.Request, body, m.ID); err != nil {
			reject(w, err)
			return
		}
		c := &call{link: whole(r.URL.Path), values: values, body: body, faults: faults}
		reply, no := s.answer(c, id, mutates, r.Header.Get("Authorization"))
		if no != nil {
			no.send(w)
		} else if err := s.api.checkBody(m.Response, reply, ""); err != nil {
			reject(w, fmt.Errorf("the reply: %w", err))
		} else {
			send(w, http.StatusOK, reply)
		}
	})
}

func (s *Service) answer(c *call, id string, mutates bool, authorization string) ([]byte, *refusal) {
	switch zone, region := c.values["zone"], c.values["region"]; {
	case authorization != "Bearer "+accessToken:
		return nil, &refusal{status: http.StatusUnauthorized, reason: "authError", message: "Request had invalid authentication credentials."}
	case c.faults.Take(cloudtest.Throttle):
		return nil, &refusal{status: http.StatusForbidden, reason: "rateLimitExceeded",
			message: "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service 'compute.googleapis.com'."}
	case c.faults.Take(BackendError):
		return nil, &refusal{status: http.StatusServiceUnavailable, reason: "backendError", message: "Internal error. Please try again or contact Google Support."}
	case mutates && c.faults.Take(Denied):
		return nil, &refusal{status: http.StatusForbidden, reason: "forbidden", message: "Required 'compute." + id + "' permission for '" + c.link + "'"}
	case mutates && c.faults.Take(NotReady):
		return nil, &refusal{status: http.StatusBadRequest, reason: "resourceNotReady", message: "The resource '" + c.link + "' is not ready"}
	case c.values["project"] != Project && !strings.HasPrefix(id, "images."):
		return nil, notFound("projects/" + c.values["project"])
	case zone != "" && !slices.Contains(zones(), zone), region != "" && region != Region:
		return nil, invalid("Invalid value for field: '%s%s'. Unknown zone or region.", zone, region)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(func(p *pending) bool { return time.Since(p.began) > unwatched })
	s.watchMachines()
	if link := strings.TrimSuffix(c.link, "/wait"); s.hidden[link] {
		if delete(s.hidden, link); c.faults.Take(cloudtest.NotFound) {
			return nil, notFound(link)
		}
	}
	reply, no := s.methods[id](c)
	if no != nil {
		return nil, no
	}
	text, err := reply.MarshalJSON()
	s.note(err)
	return text, nil
}

// note fails the test on an error of the service's own, or of its backing.
func (s *Service) note(err error) {
	if err != nil {
		s.t.Errorf("gcetest: %v", err)
	}
}

// table holds things of one kind, by their whole links.
type table[T json.Marshaler] map[string]*T

func (t table[T]) get(c *call) (json.Marshaler, *refusal) {
	if t[c.link] == nil {
		return nil, notFound(c.link)
	}
	return *t[c.link], nil
}

// list knows filters of the form FIELD eq|ne PATTERN. A token is the link that its page starts at.
func (t table[T]) list(c *call) (json.Marshaler, *refusal) {
	filter := strings.SplitN(c.values["filter"], " ", 3)
	if len(filter) != 3 || filter[1] != "eq" && filter[1] != "ne" {
		return nil, invalid("Invalid list filter expression.")
	}
	var page struct {
		Items         []json.RawMessage `json:"items,omitempty"`
		NextPageToken string            `json:"nextPageToken,omitempty"`
	}
	size, from := 500, c.values["pageToken"]
	if c.faults.Take(cloudtest.ShortPages) {
		size = min(len(from), 1) // the first page is empty
	}
	for _, link := range slices.Sorted(maps.Keys(t)) {
		if !strings.HasPrefix(link, c.link+"/") || link < from {
			continue
		}
		var fields map[string]json.RawMessage
		text, _ := (*t[link]).MarshalJSON()
		_ = json.Unmarshal(text, &fields)
		if fits(filter[2], strings.Trim(string(fields[filter[0]]), `"`)) != (filter[1] == "eq") {
			continue
		}
		if len(page.Items) == size {
			page.NextPageToken = link
			break
		}
		page.Items = append(page.Items, text)
	}
	text, _ := json.Marshal(page)
	return json.RawMessage(text), nil
}

// changer judges a change to a target, and gives what does it. It is asked when the request comes, and again when
// the operation ends.
type changer func(c *call, target string) (effect func() *refusal, no *refusal)

// pending is an operation that is under way.
type pending struct {
	op     *compute.Operation
	call   *call
	change changer
	began  time.Time
}

// operate turns a change into an operation.
func (s *Service) operate(verb string, change changer) handler {
	return func(c *call) (json.Marshaler, *refusal) {
		id := c.values["requestId"]
		if parsed, err := uuid.Parse(id); id != "" && (err != nil || parsed == uuid.Nil) {
			return nil, invalid("Invalid value for field 'requestId': '%s'", id)
		} else if id != "" && s.requests[id] != nil {
			return s.requests[id], nil
		}
		target := strings.TrimSuffix(c.link, "/"+verb)
		if verb == "insert" {
			target += "/" + decode[struct{ Name string }](c).Name
			if s.has(target) || slices.ContainsFunc(s.pending, func(p *pending) bool { return p.op.TargetLink == target }) {
				return nil, exists(target)
			}
		} else if !s.has(target) {
			return nil, notFound(target)
		}
		if _, no := change(c, target); no != nil {
			return nil, no
		}
		op := &compute.Operation{Id: s.newID(), OperationType: verb, TargetLink: target, Status: "RUNNING", ClientOperationId: id}
		op.Name = fmt.Sprint("operation-", op.Id)
		op.SelfLink = c.in("operations", op.Name)
		if scope := strings.TrimSuffix(c.in("", ""), "//"); c.values["zone"] != "" {
			op.Zone = scope
		} else if c.values["region"] != "" {
			op.Region = scope
		}
		s.operations[op.SelfLink], s.requests[id], s.hidden[op.SelfLink] = op, op, true
		s.pending = append(s.pending, &pending{op, c, change, time.Now()})
		return op, nil
	}
}

func (s *Service) has(link string) bool {
	return s.instances[link] != nil || s.disks[link] != nil || s.targets[link] != nil || s.addresses[link] != nil ||
		s.rules[link] != nil || s.firewalls[link] != nil || s.subnets[link] != nil || s.networks[link] != nil
}

func (s *Service) newID() uint64 {
	s.serial++
	return 7_310_000_000_000_000_000 + s.serial
}

func (s *Service) wait(c *call) (json.Marshaler, *refusal) {
	op := s.operations[strings.TrimSuffix(c.link, "/wait")]
	if op == nil {
		return nil, notFound(c.link)
	}
	if !c.faults.Take(SlowOperation) {
		s.finish(func(p *pending) bool { return p.op == op })
	}
	return op, nil
}

// finish ends the operations that are due.
func (s *Service) finish(due func(*pending) bool) {
	s.pending = slices.DeleteFunc(s.pending, func(p *pending) bool {
		if !due(p) {
			return false
		}
		p.op.Status, p.op.Progress = "DONE", 100
		if no := s.run(p); no != nil {
			p.op.HttpErrorStatusCode, p.op.HttpErrorMessage = int64(no.status), strings.ToUpper(http.StatusText(no.status))
			p.op.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: no.code, Message: no.message}}}
		}
		s.connect()
		return true
	})
}

func (s *Service) run(p *pending) *refusal {
	switch faults, target, inserts := p.call.faults, p.op.TargetLink, p.op.OperationType == "insert"; {
	case faults.Take(InternalError):
		return &refusal{status: http.StatusServiceUnavailable, code: "INTERNAL_ERROR", message: "Internal error. Please try again or contact Google Support."}
	case faults.Take(OperationRate):
		return &refusal{status: http.StatusForbidden, code: "RESOURCE_OPERATION_RATE_EXCEEDED", message: "Operation rate exceeded for resource '" + target + "'."}
	case faults.Take(FailedOperation):
		return &refusal{status: http.StatusBadRequest, code: "UNSUPPORTED_OPERATION", message: "The operation on '" + target + "' is not supported."}
	case !inserts && !s.has(target):
		return notFound(target)
	default:
		effect, no := p.change(p.call, target)
		if no == nil {
			no = effect()
		}
		s.hidden[target] = inserts && no == nil
		return no
	}
}
