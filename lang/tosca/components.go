package tosca

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
	"consolas/model"
)

func (t *importer) writeNodes() {
	for _, n := range t.nodes {
		if n.host != nil {
			n.root().hosted = n.root().hosted || !n.root().directed("select")
		}
	}
	for _, n := range t.nodes {
		root := n.root()
		runs := root.isCompute() || !root.directed("select") && (root.hosted || len(root.operations) > 0 || t.image(root) != "")
		n.External = n.isPassive() || !runs
	}
	var waits []foreign.Wait
	for _, n := range t.nodes {
		t.writeCount(n)
		for _, l := range n.links {
			waits = append(waits, foreign.Wait{Who: n.Component, For: l.target.Component, At: l.at.Place()})
		}
		if n.External {
			t.writeExternal(n)
		} else {
			t.writeHosted(n)
		}
	}
	t.doc.Order(waits)
}

func (t *importer) writeExternal(n *node) {
	t.writeLinks(n)
	price := n.own.get("metadata", "price")
	switch {
	case price.Given():
		n.Field(price.Place(), "price = %s", t.price(price))
	case !n.isPassive() && !n.directed("select"):
		t.doc.Approximate(n.At, strconv.Quote(n.name), "on no machine, so taken to be there already, at no price")
	}
	if address, known := t.eval(n.member("attributes", "private_address"), scope{node: n}).text(); known && !foreign.LooksSecret("", address) {
		n.Field(n.At, "address = %s", foreign.Text(address))
	}
	for _, op := range n.operations {
		t.doc.Drop(op.implementation.Place(), "the operation "+strconv.Quote(op.name), "its node is on no machine that could run it")
	}
}

func (t *importer) price(written yaml) string {
	price, err := model.ParseMoney(written.Text())
	if err != nil {
		t.fail(written, "a price is an amount a month, such as 12.50")
	}
	return price.String()
}

func (t *importer) writeHosted(n *node) {
	image := t.image(n)
	if n.isCompute() && n.host != nil {
		t.fail(n.at, "%q is a machine, and one within another is not supported", n.name)
	} else if image == "" && n.typ.is("Container.Application") && len(n.operations) == 0 {
		t.fail(n.at, "%q has no Docker image, as an artifact or as the property \"image\"", n.name)
	}
	if image == "" {
		n.Field(n.At, "software = true")
	}
	t.writeMachine(n, image == "")
	t.writePorts(n, image == "")
	t.writeLinks(n)
	t.writeVolumes(n)
	if image != "" {
		t.writeContainer(n, image)
		return
	}
	if n.typ.is("DBMS") || n.typ.is("Database") || n.own.get("metadata", "keep").Text() == "true" {
		n.Field(n.At, "keep = true")
	}
	t.writeScripts(n)
}

// replicas is the count of the node or, if it has none, of its host.
func (n *node) replicas() model.Range {
	if n.count != nil {
		return *n.count
	} else if n.host != nil {
		return n.host.replicas()
	}
	return model.Range{Min: 1, Max: 1}
}

// writeCount also ties a node to its host. One without a count of its own is tied to the node whose
// count it shares, so that the packer sees each rule speak of the same few components.
func (t *importer) writeCount(n *node) {
	if r := n.replicas(); r.Min != 1 || r.Max != 1 {
		n.Field(layers{n.counted, n.at}.get().Place(), "replicas = %v", r)
	}
	if n.host == nil || n.External {
		return
	}
	carrier := n.host
	for carrier.count == nil && carrier.host != nil {
		carrier = carrier.host
	}
	at := n.links[slices.IndexFunc(n.links, func(l *link) bool { return l.hosting })].at.Place()
	if n.Sizeless = n.root().isCompute(); n.count == nil {
		t.doc.OnEach(at, n.Component, carrier.Component)
	} else {
		t.doc.Rule(at, n.name+" is hosted on "+carrier.name, "beside("+foreign.Name(n.name)+", "+foreign.Name(carrier.name)+")")
	}
}

// member finds a free name for a port or link. It hides no other component from the node's inputs.
func (t *importer) member(n *node, wanted string, target *node) string {
	name := wanted
	reserved := []string{"host", "price", "cpu", "memory", "disk", "gpu", "self", "name", "address", "public_address"}
	for i := 2; slices.Contains(n.members, name) || slices.Contains(reserved, name) || t.byName[name] != nil && target != nil && t.byName[name] != target; i++ {
		name = fmt.Sprint(wanted, "_", i)
	}
	n.members = append(n.members, name)
	return name
}

func (t *importer) writeLinks(n *node) {
	for _, l := range n.links {
		operations := t.operations(&l.entity)
		if len(operations) > 0 && (n.External || l.target.isPassive() || t.image(n) != "") {
			t.doc.Drop(l.at.Place(), "the operations of a relationship", "its source is no software on a machine, or its target is storage or a network")
			operations = nil
		}
		if n.isPassive() || l.target.isPassive() || l.hosting && len(operations) == 0 && !n.External {
			continue
		}
		if l.field = t.member(n, l.name, l.target); l.hosting && !n.External {
			x := foreign.FreeName("x", n.name)
			t.doc.Rule(l.at.Place(), n.name+" links to its own host", fmt.Sprintf("forall %s in %s: %[1]s.%[3]s.host == %[1]s.host", x, foreign.Name(n.name), foreign.Name(l.field)))
		}
		all := ""
		if r := l.target.replicas(); (r.Min != 1 || r.Max != 1) && !l.hosting {
			all = "all "
		}
		n.Field(l.at.Place(), "link %s: %s%s", foreign.Name(l.field), all, foreign.Name(l.target.name))
		t.writeLinkScripts(n, l, operations)
	}
}

// port is one that a node of a stack has taken.
type port struct {
	node    *node
	name    string
	exposed bool
}

func (t *importer) writePorts(n *node, software bool) {
	s := scope{node: n}
	for _, name := range n.capabilityNames() {
		c := t.capability(n, name)
		if c == nil || !c.typ.is("Endpoint") {
			continue
		}
		number, at := t.setting(c, "port", s)
		protocol, _ := t.setting(c, "protocol", s)
		network, _ := t.setting(c, "network_name", s)
		if number != "" {
			t.writePort(n, name, number, at, software, strings.EqualFold(protocol, "udp"), network == "PUBLIC")
		}
		for _, dropped := range []string{"ports", "dns_name", "floating"} {
			if written := c.own.get("properties", dropped); written.Given() {
				t.doc.Drop(written.Place(), strconv.Quote(dropped), "not supported")
			}
		}
	}
	if n.typ.is("DBMS") {
		if number, at := t.setting(&n.entity, "port", s); number != "" {
			t.writePort(n, "port", number, at, software, false, false)
		}
	}
}

// writePort gives a number to the first node on a machine that names it: an application and its web
// server speak of the same port.
func (t *importer) writePort(n *node, name, text string, at yaml, software, udp, public bool) {
	parsed, _, _ := number("integer", text)
	word, stack, text := "endpoint", n, strconv.Itoa(int(parsed))
	if software {
		word, stack = "port", n.root()
	}
	if udp {
		text += ` { protocol = "udp" }`
	}
	taken, found := stack.ports[text]
	if !found {
		taken = port{node: n, name: foreign.Name(t.member(n, name, nil))}
		n.Field(at.Place(), "%s %s = %s", word, taken.name, text)
	}
	if public && !taken.exposed {
		taken.exposed = true
		taken.node.Field(at.Place(), "expose %s = true", taken.name)
	}
	stack.ports[text] = taken
}

func (t *importer) writeVolumes(n *node) {
	for _, l := range n.links {
		if !l.target.typ.is("Storage.BlockStorage") {
			continue
		}
		s := scope{node: l.target}
		location, _ := t.setting(&l.entity, "location", scope{node: n, link: l})
		if location == "" {
			t.fail(l.at, "this attachment needs a relationship with the property \"location\"")
		}
		for _, existing := range []string{"volume_id", "snapshot_id"} {
			if id, at := t.setting(&l.target.entity, existing, s); id != "" {
				t.fail(at, "%s is not supported: a deployment makes its own volumes, which start empty", existing)
			}
		}
		size, _ := t.setting(&l.target.entity, "size", s)
		bytes, _, _ := number("scalar-unit.size", cmp.Or(size, "0"))
		n.Field(l.at.Place(), "volume %s = %s { size = %s }", foreign.Name(l.target.name), foreign.Text(location), foreign.Bytes(int64(bytes)))
	}
}

// image is the Docker image of a container, or empty.
func (t *importer) image(n *node) string {
	for _, name := range n.artifactNames() {
		artifact := n.artifact(name)
		if !t.typeOf(artifactKind, artifact.Get("type")).is("Deployment.Image.Container.Docker") {
			continue
		}
		image, _ := t.eval(artifact.Get("file"), scope{node: n}).text()
		url := short(t.unitOf(artifact).root.Get("repositories", artifact.Get("repository").Text()), "url").Text()
		registry := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(url, "https://"), "http://"), "/")
		if host, _, _ := strings.Cut(registry, "/"); registry == "" || strings.HasSuffix("."+host, ".docker.com") || strings.HasSuffix("."+host, ".docker.io") {
			return image
		}
		return registry + "/" + image
	}
	if !n.typ.is("Container.Application") {
		return ""
	}
	image, _ := t.setting(&n.entity, "image", scope{node: n})
	return image
}

// writeContainer takes the inputs of create as the environment, as the standard's own example does.
func (t *importer) writeContainer(n *node, image string) {
	n.Field(n.At, "image = %s", foreign.Text(image))
	for name, written := range n.own.get("properties").Entries() {
		if v := t.eval(written, scope{node: n}); (name == "command" || name == "args") && v.structured() && v.at.IsList() {
			t.writeWords(n, name, v)
		} else if name != "image" {
			t.doc.Drop(written.Place(), "the property "+strconv.Quote(name), "a container gets only image, command, args and the inputs of create")
		}
	}
	for _, op := range t.allOperations(&n.entity) {
		isImage := !op.implementation.Given() || n.artifact(short(op.implementation, "primary").Text()).Given()
		if !isImage {
			t.doc.Drop(op.implementation.Place(), "the operation "+strconv.Quote(op.name), "a container runs no scripts")
		} else if op.name == model.Create {
			t.eachInput(op.inputs, scope{node: n}, func(name string, v value) { t.writeVariable(n, name, v) })
		}
	}
}

func (t *importer) writeWords(n *node, field string, list value) {
	var words []string
	for _, item := range list.at.Items() {
		word, known := t.eval(item, list.scope).text()
		if words = append(words, word); !known || foreign.LooksSecret("", strings.Join(words, " ")) {
			t.fail(n.at, "the %s of %q holds a secret or a run-time attribute; pass it as an input of create", field, n.name)
			return
		}
	}
	if len(words) > 0 {
		n.Field(list.at.Place(), "%s = %s", field, foreign.List(words))
	}
}

// writeVariable gives a container the address of another as the name that it is found under.
func (t *importer) writeVariable(n *node, name string, v value) {
	var plain, template strings.Builder
	secret := false
	for _, p := range t.flat(v) {
		switch {
		case p.secret != "":
			secret = true
			template.WriteString("${" + p.secret + "}")
			continue
		case p.node == nil:
		case p.text == "address" && p.operation == "" && t.image(p.node) != "":
			p.text = p.node.name
		default:
			t.fail(v.at, "of run-time attributes, a container can be told only the address of another container")
		}
		plain.WriteString(p.text)
		template.WriteString(strings.ReplaceAll(p.text, "$", "$$"))
	}
	if secret {
		n.Field(n.At, "secret %s = template(%s)", foreign.Name(name), foreign.Text(template.String()))
	} else {
		n.Field(n.At, "env %s = %s", foreign.Name(name), foreign.Text(plain.String()))
	}
}
