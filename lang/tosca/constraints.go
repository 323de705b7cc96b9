package tosca

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// factor is what a unit of a scalar-unit type stands for, or 0. Units have no letter case.
func factor(primitive, unit string) float64 {
	unit = strings.ToLower(unit)
	prefixed := func(base string) float64 {
		prefix, found := strings.CutSuffix(unit, base)
		if i := slices.Index([]string{"", "k", "m", "g", "t"}, prefix); found && i >= 0 {
			return math.Pow(1000, float64(i))
		} else if i := slices.Index([]string{"ki", "mi", "gi", "ti"}, prefix); found && i >= 0 {
			return math.Pow(1024, float64(i+1))
		}
		return 0
	}
	switch primitive {
	case "scalar-unit.size":
		return prefixed("b")
	case "scalar-unit.frequency":
		return prefixed("hz")
	case "scalar-unit.bitrate":
		return prefixed("bps")
	case "scalar-unit.time":
		return map[string]float64{"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}[unit]
	}
	return 0
}

// number reads a number, in base units if it has one of the type's.
func number(primitive, text string) (n float64, hasUnit, ok bool) {
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil && strings.ContainsAny(text, "xo") {
		return float64(whole), false, true
	}
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if unit := text[len(digits):]; unit != "" {
		each := factor(primitive, unit)
		return n * each, true, err == nil && each > 0
	}
	return n, false, err == nil
}

func primitiveOf(typ *lineage) string {
	if len(typ.names) > 0 && isPrimitive(typ.names[len(typ.names)-1]) {
		return typ.names[len(typ.names)-1]
	}
	return ""
}

func compare(primitive, a, b string) int {
	switch primitive {
	case "version":
		return slices.Compare(versionParts(a), versionParts(b))
	case "boolean":
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	x, _, isNumber := number(primitive, a)
	if y, _, too := number(primitive, b); isNumber && too && primitive != "string" {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a, b)
}

func versionParts(text string) []int {
	parts := make([]int, 3)
	for i, field := range strings.SplitN(text, ".", len(parts)+1) {
		if i < len(parts) {
			parts[i], _ = strconv.Atoi(field)
		}
	}
	return parts
}

// clause is one constraint, with its operands evaluated.
type clause struct {
	at       yaml
	operator string
	operands []string
}

// clauses reads constraints, or a filter on one property, where a bare value stands for "equal".
func (t *importer) clauses(written yaml, s scope) (clauses []clause) {
	add := func(at yaml, operator string, operand yaml) {
		c, v := clause{at: at, operator: operator}, t.eval(operand, s)
		for _, item := range v.at.Items() {
			if v.structured() {
				text, _ := t.eval(item, s).text()
				c.operands = append(c.operands, text)
			}
		}
		if text, known := v.text(); known {
			c.operands = []string{text}
		}
		if len(c.operands) == 0 || operator == "in_range" && len(c.operands) != 2 {
			t.fail(at, "%s has the wrong number of values", operator)
			return
		}
		clauses = append(clauses, c)
	}
	for _, item := range oneOrMore(written) {
		if name, _ := function(item); item.IsScalar() || name != "" {
			add(item, "equal", item)
			continue
		}
		for operator, operand := range t.entries(item) {
			if operator == "schema" {
				t.doc.Drop(operand.Place(), `"schema"`, "not supported")
			} else {
				add(operand, operator, operand)
			}
		}
	}
	return clauses
}

func (c clause) String() string { return c.operator + " " + strings.Join(c.operands, ", ") }

func (t *importer) holds(c clause, primitive string, v value) bool {
	text, _ := v.text()
	length := utf8.RuneCountInString(text)
	if v.structured() {
		length = len(v.at.Items()) + len(layers{v.at}.keys())
	}
	order := func(i int) int { return compare(primitive, text, c.operands[i]) }
	switch lengthOrder := compare("integer", strconv.Itoa(length), c.operands[0]); c.operator {
	case "length":
		return lengthOrder == 0
	case "min_length":
		return lengthOrder >= 0
	case "max_length":
		return lengthOrder <= 0
	case "pattern":
		pattern, err := regexp.Compile("^(?:" + c.operands[0] + ")$")
		if err != nil {
			t.doc.Drop(c.at.Place(), "a pattern", "it is no regular expression of the RE2 syntax, so it is not checked")
		}
		return err != nil || pattern.MatchString(text)
	case "equal", "valid_values":
		return v.structured() || slices.ContainsFunc(c.operands, func(operand string) bool { return compare(primitive, text, operand) == 0 })
	case "greater_than":
		return order(0) > 0
	case "greater_or_equal":
		return order(0) >= 0
	case "less_than":
		return order(0) < 0
	case "less_or_equal":
		return order(0) <= 0
	case "in_range":
		if v.structured() { // a range within the range
			return !slices.ContainsFunc(v.at.Items(), func(end yaml) bool { return !t.holds(c, "integer", t.eval(end, v.scope)) })
		}
		return order(0) >= 0 && (c.operands[1] == "UNBOUNDED" || order(1) <= 0)
	}
	t.fail(c.at, "unknown constraint %q", c.operator)
	return true
}

// checkValue holds what is known now against its type and constraints. No message shows the value.
func (t *importer) checkValue(what string, at yaml, v value, definitions layers) {
	var written yaml
	for _, d := range slices.Backward(definitions) {
		written = layers{d.Get("type"), written}.get()
	}
	typ := t.typeOf(dataKind, written)
	t.checkTyped(what, at, v, typ, slices.Concat(definitions, typ.layers))
}

func (t *importer) checkTyped(what string, at yaml, v value, typ *lineage, definitions layers) {
	if _, known := v.text(); !known && !v.structured() {
		return
	}
	primitive := primitiveOf(typ)
	if len(typ.names) > 0 && !fits(primitive, v) {
		t.fail(at, "%s must be of the type %s%s", what, typ.names[0], map[string]string{"scalar-unit.size": ", such as 4 GB"}[primitive])
		return
	}
	for _, constraints := range definitions.in("constraints") {
		for _, c := range t.clauses(constraints, scope{}) {
			if !t.holds(c, primitive, v) {
				t.fail(at, "%s breaks its constraint: %s", what, c)
			}
		}
	}
	if schema := definitions.get("entry_schema"); schema.Given() && v.structured() {
		entries, entryType := v.at.Items(), t.typeOf(dataKind, short(schema, "type"))
		for _, entry := range v.at.Entries() {
			entries = append(entries, entry)
		}
		for _, entry := range entries {
			t.checkTyped("an entry of "+what, at, t.eval(entry, v.scope), entryType, append(layers{schema}, entryType.layers...))
		}
	}
	if primitive == "" && len(typ.names) > 0 {
		t.checkProperties(what, at, layers{v.at}, typ.in("properties"), v.scope)
	}
}

func fits(primitive string, v value) bool {
	text, _ := v.text()
	n, hasUnit, isNumber := number(primitive, text)
	switch {
	case primitive == "list" || primitive == "range":
		return v.structured() && v.at.IsList()
	case primitive == "map" || primitive == "":
		return v.structured() && v.at.IsMapping()
	case primitive == "integer":
		return isNumber && n == math.Trunc(n)
	case primitive == "float":
		return isNumber
	case primitive == "boolean":
		return slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(text))
	case strings.HasPrefix(primitive, "scalar-unit."):
		return isNumber && hasUnit
	}
	return !v.structured()
}

// checkProperties looks at all that is assigned and all that is defined.
func (t *importer) checkProperties(owner string, at yaml, assigned, defined layers, s scope) {
	for _, layer := range assigned {
		for name, n := range t.entries(layer) {
			if len(defined.in(name)) == 0 {
				t.unknown(n, "property", name, slices.Values(defined.keys()))
			}
		}
	}
	for _, name := range defined.keys() {
		definitions := defined.in(name)
		written := layers{assigned.get(name), fallback(definitions)}.get()
		if written.Given() {
			t.checkValue("the property "+strconv.Quote(name), written, t.eval(written, s), definitions)
		} else if required := strings.ToLower(definitions.get("required").Text()); required != "false" && required != "no" {
			t.fail(at, "%s lacks the required property %q", owner, name)
		}
	}
}

func (t *importer) checkEntity(e *entity, s scope) {
	t.checkProperties(strconv.Quote(e.name), e.at, e.own.in("properties"), e.defs.in("properties"), s)
}

// passes reports whether a node meets a node_filter.
func (t *importer) passes(n *node, filter yaml, from scope) bool {
	meets := func(e *entity, filters yaml) bool {
		for name, written := range t.pairs(filters) {
			v := t.eval(e.member("properties", name), scope{node: n})
			primitive := primitiveOf(t.typeOf(dataKind, e.defs.get("properties", name, "type")))
			if !v.given() || slices.ContainsFunc(t.clauses(written, from), func(c clause) bool { return !t.holds(c, primitive, v) }) {
				return false
			}
		}
		return true
	}
	for wanted, filters := range t.pairs(filter.Get("capabilities")) {
		if !slices.ContainsFunc(n.capabilityNames(), func(name string) bool {
			c := t.capability(n, name)
			return c != nil && (name == wanted || slices.Contains(c.typ.names, wanted) || c.typ.is(wanted)) && meets(c, filters.Get("properties"))
		}) {
			return false
		}
	}
	return meets(&n.entity, filter.Get("properties"))
}
