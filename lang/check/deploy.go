package check

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"consolas/lang/catalog"
	"consolas/lang/syntax"
	"consolas/model"
)

// makeDeploy reads the settings of deployment, which several statements may share out.
func (c *checker) makeDeploy(nodes []located[*syntax.Deploy]) {
	defer func(inField bool) { c.inField = inField }(c.inField)
	c.inField = true
	given := map[string]model.Pos{}
	for _, n := range nodes {
		c.begin(n.src)
		c.readFields(n.node.Fields, c.deployFields(&c.Spec.Deploy), "unknown setting %q: deploy has %s")
		for _, f := range n.node.Fields {
			if first, repeated := given[f.Word.Text]; repeated {
				c.twice(f.Word.Span, first, "%q is given twice", f.Word.Text)
			}
			given[f.Word.Text] = c.pos(f.Word.Span)
		}
	}
}

func (c *checker) deployFields(d *model.Deploy) options {
	text := func(into *string, valid func(string) bool, demand string) func(syntax.Expr) {
		return func(e syntax.Expr) { *into = c.textThat(e, valid, demand) }
	}
	return options{
		"platform":    func(e syntax.Expr) { d.Platform = oneOf(c, e, model.SwarmPlatform, model.KubernetesPlatform) },
		"proxy_image": text(&d.ProxyImage, isWord, `an image is one word, such as "haproxy:3.2-alpine"`),
		"tls_image":   text(&d.TLSImage, isWord, `an image is one word, such as "caddy:2.10-alpine"`),
		"acme":        text(&d.ACME, isURL("https"), `expected the address of an ACME directory, such as "https://ca.example.com/directory"`),
		"email":       text(&d.Email, isEmail, `expected an address such as "ops@example.com"`),
		"state":       text(&d.State, isURL("s3"), `expected "s3://bucket/prefix", without credentials`),
		"entry":       func(e syntax.Expr) { d.Entry = c.entry(e) },
		"drain":       func(e syntax.Expr) { d.Drain = c.duration(e) },
		"patience": func(e syntax.Expr) {
			before := c.errors
			if d.Patience = c.duration(e); d.Patience == 0 && c.errors == before {
				c.errorf(e.Extent(), "with no patience every wait would fail")
			}
		},
		"extra_machines": func(e syntax.Expr) { d.ExtraMachines = c.whole(e, "extra_machines", model.Range{Max: 10_000}) },
		"budget":         func(e syntax.Expr) { d.Budget = c.price(e, 1) },
		"operators":      func(e syntax.Expr) { d.Operators = c.operators(e) },
		"keys": func(e syntax.Expr) {
			d.Keys = c.textsThat(e, catalog.IsPublicKey, `expected a public key, as the line of a .pub file: "ssh-ed25519 AAAA…"`)
		},
		"dns_hook": func(e syntax.Expr) { d.DNSHook = c.program(e) },

		"kubernetes_version":  text(&d.Kubernetes.Version, isKubernetesVersion, `expected a version from 1.31.0 on, such as "1.34.3"`),
		"kubernetes_packages": text(&d.Kubernetes.Packages, isURL("https"), `expected the address of an apt repository, such as "https://mirror.example.com/kubernetes"`),
		"kubernetes_images":   text(&d.Kubernetes.Images, isRepository, `expected a repository of images, such as "registry.example.com/kubernetes"`),
	}
}

func isKubernetesVersion(text string) bool {
	var minor, patch uint
	_, err := fmt.Sscanf(text, "1.%d.%d", &minor, &patch)
	return err == nil && minor >= 31 && text == fmt.Sprintf("1.%d.%d", minor, patch)
}

func isRepository(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789._-:/") == "" && !strings.Contains(text, "//")
}

func isURL(scheme string) func(string) bool {
	return func(text string) bool {
		u, err := url.Parse(text)
		return err == nil && isWord(text) && u.Scheme == scheme && u.Host != "" && u.User == nil
	}
}

func isEmail(text string) bool {
	user, domain, _ := strings.Cut(text, "@")
	return isWord(user) && isDomain(domain)
}

// textsThat is a list of valid texts. A mistake is placed at its item, if the list is written out.
func (c *checker) textsThat(e syntax.Expr, valid func(string) bool, demand string) []string {
	before := c.errors
	texts := c.texts(e)
	if bad := slices.IndexFunc(texts, func(text string) bool { return !valid(text) }); bad >= 0 && c.errors == before {
		if list, written := e.(*syntax.List); written && len(list.Items) == len(texts) {
			e = list.Items[bad]
		}
		c.errorf(e.Extent(), "%s", demand)
	}
	return texts
}

// operators gives each address or range as a prefix.
func (c *checker) operators(e syntax.Expr) (prefixes []string) {
	c.textsThat(e, func(text string) bool {
		p, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			p, err = address.Prefix(address.BitLen())
		}
		prefixes = append(prefixes, p.String())
		return err == nil && p == p.Masked()
	}, `expected an address or the start of a range, such as "203.0.113.7" or "198.51.100.0/24"`)
	return prefixes
}

// program is a command whose first word, if it is a path, is relative to the file that gives it.
func (c *checker) program(e syntax.Expr) []string {
	before := c.errors
	switch words := c.texts(e); {
	case c.errors > before || len(words) == 0:
		return nil
	case words[0] == "":
		c.errorf(e.Extent(), `expected a program and its arguments, such as ["./switch-dns"]`)
		return nil
	case strings.Contains(words[0], "/"):
		if words[0] = c.beside(words[0]); !strings.Contains(words[0], "/") {
			words[0] = "./" + words[0]
		}
		return words
	default:
		return words
	}
}

// entry names a district, or the offer of one own server.
func (c *checker) entry(e syntax.Expr) string {
	before := c.errors
	name := c.text(e)
	var known []string
	for _, d := range c.Spec.Deploy.Districts {
		known = append(known, d.Name)
	}
	for i := range c.Spec.Offers {
		if o := &c.Spec.Offers[i]; o.Labels[model.SSHLabel] != "" {
			known = append(known, o.Name)
		}
	}
	switch first := slices.Index(known, name); {
	case c.errors > before:
	case first < 0:
		c.advise(e.Extent(), c.suggest(name, slices.Values(known)), "the entry %q is neither a district nor an offer with an ssh label", name)
	case slices.Contains(known[first+1:], name):
		c.errorf(e.Extent(), "several servers or districts are called %q: give the entry a name of its own", name)
	}
	return name
}
