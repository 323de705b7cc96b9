package tosca

import (
	_ "embed" // for the normative types
	"slices"
	"strings"
	"sync"

	"consolas/lang/foreign"
	"consolas/lang/syntax"
)

// kind is a family of types, as the standard's names spell it.
type kind string

const (
	nodeKind         kind = "node"
	capabilityKind   kind = "capability"
	relationshipKind kind = "relationship"
	dataKind         kind = "data"
	artifactKind     kind = "artifact"
	groupKind        kind = "group"
	policyKind       kind = "policy"
)

func kinds() []kind {
	return []kind{nodeKind, capabilityKind, relationshipKind, dataKind, artifactKind, groupKind, policyKind}
}

func (k kind) section() string { return string(k) + "_types" }

// family starts the names of the kind's normative types.
func (k kind) family() string {
	if k == dataKind {
		return "tosca.datatypes."
	} else if stem, found := strings.CutSuffix(string(k), "y"); found {
		return "tosca." + stem + "ies."
	}
	return "tosca." + string(k) + "s."
}

type typeName struct {
	kind kind
	name string
}

//go:embed normative.yaml
var normativeText string

var normative = sync.OnceValue(func() map[typeName]yaml {
	documents, _ := foreign.ParseYAML(syntax.NewSource("<TOSCA>", normativeText)) // a test keeps it free of mistakes
	types := map[typeName]yaml{}
	for _, k := range kinds() {
		for name, definition := range documents[0].Get(k.section()).Entries() {
			types[typeName{k, name}] = definition
		}
	}
	return types
})

// layers is the definitions of one thing, with those that refine others first.
type layers []yaml

// get is the first value under the keys.
func (l layers) get(keys ...string) (n yaml) {
	for _, layer := range l {
		if n = layer.Get(keys...); n.Given() {
			break
		}
	}
	return n
}

// in is every value under the keys.
func (l layers) in(keys ...string) (inner layers) {
	for _, layer := range l {
		if n := layer.Get(keys...); n.YAML != nil {
			inner = append(inner, n)
		}
	}
	return inner
}

// keys lists those of all layers, each once, starting with the last layer's.
func (l layers) keys() (keys []string) {
	seen := map[string]bool{}
	for _, layer := range slices.Backward(l) {
		for key := range layer.Entries() {
			if !seen[key] {
				seen[key], keys = true, append(keys, key)
			}
		}
	}
	return keys
}

// lineage is a type with its ancestors. That of a data type may end in a primitive, which has no definition.
type lineage struct {
	kind  kind
	names []string
	layers
}

// is reports whether the type is, or derives from, a normative one, which is named without its family.
func (l *lineage) is(name string) bool { return slices.Contains(l.names, l.kind.family()+name) }

func (l *lineage) derives(from *lineage) bool {
	return len(from.names) == 0 || slices.Contains(l.names, from.names[0])
}

func isPrimitive(name string) bool {
	return strings.HasPrefix(name, "scalar-unit.") ||
		slices.Contains([]string{"string", "integer", "float", "boolean", "timestamp", "null", "version", "range", "list", "map"}, name)
}

// lookUp finds a type by any of the names that the standard allows for it.
func (t *importer) lookUp(k kind, written yaml) (string, yaml) {
	name := written.Text()
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "tosca:"), k.family())
	names := []string{k.family() + bare, k.family() + "network." + bare, k.family() + "Storage." + bare}
	if u := t.unitOf(written); u.name != "" {
		names = append([]string{u.prefix + name, name, strings.Replace(name, ".", ":", 1)}, names...)
	}
	for _, name := range names {
		if definition, found := t.types[typeName{k, name}]; found {
			return name, definition
		} else if definition, found := normative()[typeName{k, name}]; found {
			return name, definition
		}
	}
	return "", yaml{}
}

// typeOf resolves the name of a type. After a mistake, or if no name is given, the lineage is empty.
func (t *importer) typeOf(k kind, written yaml) *lineage {
	if !written.Given() {
		return &lineage{kind: k}
	} else if k == dataKind && isPrimitive(written.Text()) {
		return &lineage{kind: k, names: []string{written.Text()}}
	}
	name, definition := t.lookUp(k, written)
	if name == "" {
		t.unknownType(k, written)
		return &lineage{kind: k}
	}
	key := typeName{k, name}
	if l, known := t.lineages[key]; known && l == nil {
		t.fail(written, "the %s type %q derives from itself", k, name)
		return &lineage{kind: k}
	} else if known {
		return l
	}
	t.lineages[key] = nil
	parent := t.typeOf(k, definition.Get("derived_from"))
	if root := k.family() + "Root"; len(parent.names) == 0 && name != root {
		parent = &lineage{k, []string{root}, layers{normative()[typeName{k, root}]}}
	} else if len(parent.names) > maxDepth {
		t.fail(written, "types may derive from each other at most %d deep", maxDepth)
		parent = &lineage{kind: k}
	}
	t.lineages[key] = &lineage{k, append([]string{name}, parent.names...), append(layers{definition}, parent.layers...)}
	return t.lineages[key]
}

func (t *importer) unknownType(k kind, written yaml) {
	if len(t.unread) > 0 {
		t.report(t.unread...)
		return
	}
	t.unknown(written, string(k)+" type", written.Text(), func(yield func(string) bool) {
		for _, types := range []map[typeName]yaml{t.types, normative()} {
			for key := range types {
				if key.kind == k && !yield(key.name) {
					return
				}
			}
		}
	})
}

// entity is what has properties: a node, a capability, a relationship, a group or a policy.
type entity struct {
	name string
	at   yaml
	typ  *lineage
	own  layers // what is assigned
	defs layers // what is defined, by its type and by where it is used
}

func (t *importer) entity(k kind, name string, template yaml) entity {
	if !template.Get("type").IsScalar() {
		t.fail(template, "%q has no type", name)
	}
	typ := t.typeOf(k, template.Get("type"))
	return entity{name, template, typ, layers{template}, typ.layers}
}

// isDefinition tells the definition of a parameter from a value that is a mapping.
func isDefinition(n yaml) bool {
	for key := range n.Entries() {
		if !slices.Contains([]string{
			"type", "description", "required", "default", "value", "status", "constraints", "key_schema", "entry_schema", "metadata", "external-schema",
		}, key) {
			return false
		}
	}
	return n.IsMapping()
}

// fallback is the value that definitions give.
func fallback(definitions layers) yaml {
	for _, d := range definitions {
		if d.Given() && !isDefinition(d) && !d.Get("type").Given() {
			return d
		} else if n := (layers{d.Get("value"), d.Get("default")}).get(); n.Given() {
			return n
		}
	}
	return yaml{}
}

// member is the value of a property or an attribute, as written.
func (e *entity) member(section, name string) yaml {
	if n := e.own.get(section, name); n.Given() {
		return n
	}
	return fallback(e.defs.in(section, name))
}

func (e *entity) has(section, name string) bool {
	return len(e.defs.in(section, name))+len(e.own.in(section, name)) > 0
}

// capability is nil if the node has none of that name.
func (t *importer) capability(n *node, name string) *entity {
	definitions := n.defs.in("capabilities", name)
	for _, d := range definitions {
		if written := short(d, "type"); written.Given() {
			typ, own := t.typeOf(capabilityKind, written), n.own.in("capabilities", name)
			return &entity{n.name + " " + name, append(own, n.at)[0], typ, own, slices.Concat(definitions, typ.layers)}
		}
	}
	return nil
}

func (n *node) capabilityNames() []string { return n.defs.in("capabilities").keys() }
