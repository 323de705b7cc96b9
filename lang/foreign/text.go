package foreign

import (
	"fmt"
	"slices"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/syntax"
)

// Text is the document's components and statements as a spec.
func (d *Document) Text() string { return d.Source("").Text }

// Source is Text with its positions pointing into the user's files. Relative paths in it start from
// the folder of name.
func (d *Document) Source(name string) *syntax.Source {
	var text strings.Builder
	var origins []diag.Place
	write := func(at diag.Place, line string) {
		text.WriteString(line + "\n")
		for range 1 + strings.Count(line, "\n") {
			origins = append(origins, at)
		}
	}
	for _, c := range d.Components {
		if c.Parent != "" {
			write(c.At, "component "+Name(c.Name)+" extends "+Name(c.Parent)+" {")
		} else {
			write(c.At, "component "+Name(c.Name)+" {")
		}
		if c.External {
			write(c.At, "  external = true")
		} else if !c.Sizeless {
			write(c.CPU.At, "  cpu = "+c.CPU.Written(Cores))
			write(c.Memory.At, "  memory = "+c.Memory.Written(Bytes))
		}
		for _, field := range c.Fields {
			write(field.At, "  "+field.Text)
		}
		write(c.At, "}\n")
	}
	if i := slices.IndexFunc(d.Components, func(c *Component) bool { return c.Parent == Server }); i >= 0 && d.Servers {
		write(d.Components[i].At, "abstract component "+Server+" {}")
		write(d.Components[i].At, `rule "each server is a machine of its own": spread(`+Server+")")
	}
	for _, s := range d.Statements {
		write(s.At, s.Text)
	}
	origins = append(origins, diag.InFile(name)) // of the end of the text
	src := syntax.NewSource(name, text.String())
	src.Origins = origins
	return src
}

// Written is the size as the value of a field, in Cores or Bytes.
func (s Size) Written(unit func(int64) string) string {
	if s.Guessed {
		return fmt.Sprintf("guess(%s)", unit(s.Amount))
	}
	return unit(s.Amount)
}
