package check

import (
	"cmp"
	"fmt"
	"slices"

	"consolas/lang/diag"
	"consolas/lang/syntax"
	"consolas/model"
)

// declarations is the statements that are filled in once all names are known.
type declarations struct {
	components []located[*syntax.Component] // indexed by TypeID
	refines    []located[*syntax.Refine]
	machines   []located[*syntax.Machine]
	reserves   []located[*syntax.Reserve]
	deploys    []located[*syntax.Deploy]
	districts  []located[*syntax.District]
	labels     []string
	defs       []*def
	app        model.Pos
}

func (c *checker) declare(files []*syntax.File) *declarations {
	d := &declarations{components: make([]located[*syntax.Component], 1)}
	for i, r := range c.Spec.Resources {
		c.resources[r.Name] = i
	}
	for _, file := range files {
		c.begin(file.Source)
		c.reserveRoom(file)
		for _, s := range file.Statements {
			switch {
			case s.Component != nil || s.Abstract != nil:
				c.declareComponent(d, cmp.Or(s.Component, s.Abstract), s.Abstract != nil)
			case s.Refine != nil:
				d.refines = append(d.refines, located[*syntax.Refine]{c.src, s.Refine})
			case s.Machine != nil:
				c.refuseOptions(s.Machine.Fields)
				d.machines = append(d.machines, located[*syntax.Machine]{c.src, s.Machine})
			case s.Reserve != nil:
				c.refuseOptions(s.Reserve.Fields)
				d.reserves = append(d.reserves, located[*syntax.Reserve]{c.src, s.Reserve})
			case s.Deploy != nil:
				d.deploys = append(d.deploys, located[*syntax.Deploy]{c.src, s.Deploy})
			case s.District != nil:
				d.districts = append(d.districts, located[*syntax.District]{c.src, s.District})
			case s.Def != nil:
				c.declareDef(d, s.Def)
			case s.Resource != nil:
				c.declareResource(s.Resource)
			case s.Label != nil:
				d.labels = append(d.labels, s.Label.Text)
			case s.App != nil:
				c.declareApp(d, s)
			}
		}
	}
	return d
}

// reserveRoom saves copying components, which are large, as their list grows.
func (c *checker) reserveRoom(file *syntax.File) {
	n := 0
	for _, s := range file.Statements {
		if s.Component != nil || s.Abstract != nil {
			n++
		}
	}
	c.Spec.Components = slices.Grow(c.Spec.Components, n)
}

func (c *checker) twice(at syntax.Span, first model.Pos, format string, args ...any) {
	c.errors++
	c.report(at, diag.Diagnostic{
		Message: fmt.Sprintf(format, args...),
		Notes:   []diag.Note{{Place: diag.Place{At: first}, Message: "the first is here"}},
	})
}

func (c *checker) declareComponent(d *declarations, node *syntax.Component, abstract bool) {
	name := node.Name
	switch id, taken := c.types[name.Text]; {
	case taken && id <= model.Root:
		c.errorf(name.Span, "%s is a built-in type", name.Text)
	case taken:
		c.twice(name.Span, c.Spec.Components[id].At, "component %q is declared twice", name.Text)
	default:
		c.types[name.Text] = model.TypeID(len(c.Spec.Components))
		c.Spec.Components = append(c.Spec.Components, model.Component{Name: name.Text, At: c.pos(name.Span), Abstract: abstract})
		d.components = append(d.components, located[*syntax.Component]{c.src, node})
	}
}

func (c *checker) declareDef(d *declarations, node *syntax.Def) {
	name := node.Name
	if first := c.defs[name.Text]; first != nil {
		c.twice(name.Span, first.src.Pos(first.Name.Start), "def %q is declared twice", name.Text)
		return
	} else if slices.Contains(fixedFunctions, name.Text) {
		c.errorf(name.Span, "%s is built in and cannot be defined", name.Text)
		return
	}
	seen := map[string]bool{}
	for _, p := range node.Params {
		if seen[p.Text] {
			c.errorf(p.Span, "there are two parameters %q", p.Text)
		}
		seen[p.Text] = true
	}
	c.defs[name.Text] = &def{Def: node, src: c.src}
	d.defs = append(d.defs, c.defs[name.Text])
}

func (c *checker) declareResource(name *syntax.Name) {
	_, declared := c.resources[name.Text]
	switch {
	case declared: // files that are imported together may each declare what they use
	case slices.Contains(takenWords, name.Text):
		c.errorf(name.Span, "%q is a built-in field and cannot be a resource", name.Text)
	case len(c.resources) == MaxResources:
		c.errorf(name.Span, "a spec may have at most %d resources", MaxResources)
	default:
		c.resources[name.Text] = len(c.Spec.Resources)
		c.Spec.Resources = append(c.Spec.Resources, model.Resource{Name: name.Text, Unit: model.Pieces})
	}
}

// declareLabels lets rules read labels that no offer need have.
func (c *checker) declareLabels(names []string) {
	for _, name := range names {
		if c.labels[name] == nil {
			c.labels[name] = &domain{what: "offer has the " + name}
		}
	}
}

// takenWords cannot be resources. The word of any other field yields to a resource of its name.
var takenWords = []string{
	"name", "host", "type", "offer", "stock", "price_hour", "replicas", "port", "link", "attr", "volume", "external", "price",
	"image", "arch", "command", "env", "secret", "expose", "health",
}

func (c *checker) declareApp(d *declarations, s *syntax.Statement) {
	switch name := s.App.String(); {
	case name == "":
		c.errorf(s.Span, "the application's name is empty")
	case d.app.Line == 0:
		c.Spec.App, d.app = name, c.pos(s.Span)
	case name != c.Spec.App:
		c.twice(s.Span, d.app, "the application is already called %q", c.Spec.App)
	}
}
