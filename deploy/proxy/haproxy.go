// Package proxy writes the configurations of HAProxy and Caddy, and HAProxy's runtime commands. It reaches nothing.
//
// One HAProxy serves one gate. A reload would leave clients' idle connections with an old process, so copies
// come and go through the runtime API. Servers that are added there cannot follow DNS, so the configuration has
// spare slots, which are pointed at a copy's name. A new copy is first on trial: checked, but given no clients.
//
// Only a change of settings needs a reload. The old process then passes the next request of each idle
// connection to the new one, and tells the client to connect again.
package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"consolas/deploy/work"
)

// The ports of HAProxy in its own network namespace. They need no privilege, and lie above those of outgoing connections.
const (
	ListenPort = 64080 // for clients
	AdminPort  = 64081 // the runtime API, on loopback
	onwardPort = 64082 // from an old process to the new, on loopback
)

const leastSlots = 32

// Backend is a copy that a gate leads to. The zero value is a free slot.
type Backend struct {
	Name string `json:"name,omitempty"` // a DNS label
	Port int    `json:"port,omitempty"`
}

// Backends lists a gate's copies in the order of their names.
func Backends(s work.Served) []Backend {
	var all []Backend
	for name, port := range s.Copies {
		all = append(all, Backend{name, port})
	}
	slices.SortFunc(all, func(a, b Backend) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Assign gives each backend a slot. Those that have one keep it, and the others take slots that are free now,
// so that those which go can serve until then. The result is longer if too few are free.
func Assign(now, want []Backend) []Backend {
	next := make([]Backend, len(now), len(now)+leastSlots)
	var added []Backend
	for _, b := range want {
		if i := slices.Index(now, b); i >= 0 {
			next[i] = b
		} else {
			added = append(added, b)
		}
	}
	for i, b := range now {
		if b == (Backend{}) && len(added) > 0 {
			next[i], added = added[0], added[1:]
		}
	}
	if len(now) == 0 || len(added) > 0 {
		next = append(slices.Concat(next, added), make([]Backend, max(leastSlots-len(want), len(want)+1))...)
	}
	return next
}

// HAProxy is the configuration of one gate, for version 2.6 and later.
type HAProxy struct {
	Gate       work.Gate `json:"gate"`
	Slots      []Backend `json:"slots"`
	Nameserver string    `json:"nameserver"` // address:port
	Self       string    `json:"self"`       // a name that it always knows, which free slots look up
}

// Served is the gate with the copies in its slots.
func (h HAProxy) Served() work.Served {
	s := work.Served{Gate: h.Gate, Copies: map[string]int{}}
	for _, b := range h.Slots {
		if b.Name != "" {
			s.Copies[b.Name] = b.Port
		}
	}
	return s
}

// Config is the text of the configuration. Its first line is a comment for ReadHAProxy.
func (h HAProxy) Config() string {
	record, _ := json.Marshal(h) // it has only strings, numbers and lists
	return fmt.Sprintf("# %s\nglobal\n  description %s\n%s", record, h.Settings(), h.body())
}

// ReadHAProxy reads the first line of a configuration.
func ReadHAProxy(line string) (h HAProxy, err error) {
	err = json.Unmarshal([]byte(strings.TrimPrefix(line, "#")), &h)
	return h, err
}

// Settings is a digest of all that only a reload can change. A running process tells it in its State.
func (h HAProxy) Settings() string {
	h.Slots = make([]Backend, len(h.Slots))
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(h.body())))
}

// A name that has gone soon leaves its slot, since another container may get its address. A nameserver
// that is silent says nothing about that.
const head = `  stats socket ipv4@127.0.0.1:%[1]d level admin
  fd-hard-limit 131072
  max-spread-checks 250ms
  log stdout format raw daemon notice

resolvers names
  nameserver platform %[2]s
  accepted_payload_size 8192
  timeout resolve 500ms
  hold valid 500ms
  hold nx 2s
  hold timeout 24d
  hold refused 24d

defaults
  log global
  option tcpka
  option redispatch 1
  retries 15
  timeout connect 3s
  timeout check 5s
  timeout client-fin 1m
  timeout server-fin 1m
`

const tcpFront = `  mode tcp
  timeout client 24d
  timeout server 24d

frontend gate
  bind :%d
  default_backend copies

backend copies
`

// Each request has a connection of its own to the copy. So no copy closes an idle one just as it is
// used, and each that is open is a request under way.
const httpFront = `  mode http
  option http-server-close
  timeout http-request 1m
  timeout http-keep-alive 10m
  timeout client 1h
  timeout server 1h
  timeout tunnel 24d

frontend gate
  bind :%[1]d
  bind 127.0.0.1:%[2]d accept-proxy
  option idle-close-on-response
  option http-ignore-probes
  use_backend onward if { stopping } !{ var(proc.last) -m found }
  default_backend copies

backend onward
  server next 127.0.0.1:%[2]d send-proxy-v2

backend copies
`

const sticky = `  balance source
  hash-type consistent
  stick-table type ip size 200k expire 3h
  stick on src
`

// While no copy is up, clients are tried once a second at a closed port, which holds them until one is.
const servers = `  server hold 127.0.0.1:1 backup non-stick
  default-server check inter 1s fastinter 500ms downinter 250ms rise 1 fall 3
  default-server resolvers names init-addr none resolve-prefer ipv4 resolve-opts allow-dup-ip
`

func (h HAProxy) body() string {
	var b strings.Builder
	fmt.Fprintf(&b, head, AdminPort, h.Nameserver)
	switch {
	case h.Gate.Domain != "":
		fmt.Fprintf(&b, httpFront, ListenPort, onwardPort)
		b.WriteString("  http-request set-src req.hdr_ip(x-forwarded-for,-1)\n")
	case h.Gate.HTTP:
		fmt.Fprintf(&b, httpFront, ListenPort, onwardPort)
		b.WriteString("  option forwardfor\n")
	default:
		fmt.Fprintf(&b, tcpFront, ListenPort)
	}
	if h.Gate.Sticky {
		b.WriteString(sticky)
	} else {
		b.WriteString("  balance roundrobin\n")
	}
	if h.Gate.Path != "" {
		fmt.Fprintf(&b, "  option httpchk\n  http-check send meth GET uri '%s' ver HTTP/1.1 hdr Host localhost\n", target(h.Gate.Path))
	}
	b.WriteString(servers)
	for i, s := range h.Slots {
		if s.Name == "" {
			fmt.Fprintf(&b, "  server s%d %s:1 disabled\n", i, h.Self)
		} else {
			fmt.Fprintf(&b, "  server s%d %s:%d\n", i, s.Name, s.Port)
		}
	}
	return b.String()
}

// target writes a path as a request has it, and so that it can stand between single quotes.
func target(path string) string {
	return escape("/"+strings.TrimPrefix(path, "/"), `"#'<>\^{|}`+"`")
}

// escape percent-encodes these bytes, and all that are not printable ASCII.
func escape(text, these string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte(these, c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
