package proxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Caddy is the configuration that ends HTTPS for domains, for version 2.6 and later. Its admin API is on loopback.
type Caddy struct {
	Domains map[string]string // each to the host:port of its HAProxy
	Storage string            // the folder of the certificates
	ACME    string            // the directory that they come from; empty for Caddy's own choice
	Email   string
}

// A request waits for an HAProxy that is starting. Only a failed connection is tried again.
const (
	caddyRoute = `{"match": [{"host": [%s]}], "terminal": true, "handle": [{
        "handler": "reverse_proxy", "upstreams": [{"dial": %s}],
        "load_balancing": {"try_duration": "15s", "try_interval": "100ms"}}]}`
	caddyConfig = `{
  "admin": {"listen": "127.0.0.1:2019", "config": {"persist": false}},
  "storage": {"module": "file_system", "root": %s},
  "apps": {
    "pki": {"certificate_authorities": {"local": {"install_trust": false}}},
    "tls": {%s},
    "http": {"servers": {"gates": {"listen": [":443"], "protocols": ["h1", "h2"], "routes": [
      %s
    ]}}}
  }
}
`
	caddyIssuer = `"automation": {"policies": [{"issuers": [{"module": "acme", "ca": %s, "email": %s}]}]}`
)

// Config is the configuration as JSON.
func (c Caddy) Config() (string, error) {
	var routes []string
	// The first route that matches wins, and in this order wildcards come last.
	for _, domain := range slices.Backward(slices.Sorted(maps.Keys(c.Domains))) {
		if domain == "" || strings.ContainsFunc(strings.TrimPrefix(domain, "*."), notInDomain) {
			return "", fmt.Errorf("%q is not a domain", domain)
		}
		routes = append(routes, fmt.Sprintf(caddyRoute, quote(domain), quote(c.Domains[domain])))
	}
	// Caddy takes what stands in braces for a placeholder, and reads the address more than once, so no escape holds.
	if strings.ContainsAny(c.Email, "{}") {
		return "", fmt.Errorf("the email address %q has a brace, which Caddy cannot take", c.Email)
	}
	var tls string
	if c.ACME != "" || c.Email != "" {
		tls = fmt.Sprintf(caddyIssuer, quote(escape(c.ACME, "{}")), quote(c.Email))
	}
	return fmt.Sprintf(caddyConfig, quote(c.Storage), tls, strings.Join(routes, ",\n      ")), nil
}

func notInDomain(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("-._", r)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}
