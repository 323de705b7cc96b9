// Package foreign holds what the importers of other formats share. An importer writes spec text:
// statements in the language's own words, each with the place in the user's file that it came from.
package foreign

import (
	"fmt"

	"consolas/lang/diag"
	"consolas/model"
)

// What an instance is taken to use where its file gives no figure.
const (
	GuessedCPU    = 100       // millicores
	GuessedMemory = 256 << 20 // bytes
)

// Document is what some files of another format say.
type Document struct {
	App        string // the name that the files give the application, or empty
	Components []*Component
	Statements []Line // rules and other statements, which follow the components
	Notes      []Note
	Files      []string // all that was read besides the files given
	// Running is what the files show to run now, or nil.
	Running *model.Config
	// Given holds, by the variable that the spec refers to, the secrets that were given as inputs.
	Given map[string]string
	// Servers says that the document declares the component Server, as only one of a spec may.
	Servers bool
}

// Line is a field or a statement, on one line.
type Line struct {
	Text string
	At   diag.Place
}

// Component is a service or a workload.
type Component struct {
	Name        string // as Name takes it
	At          diag.Place
	CPU, Memory Size // of the main container
	External    bool // it runs on no machine, and has no sizes
	Sizeless    bool // it takes no room beyond what its machine is asked to have
	Parent      string
	Fields      []Line

	// Running lists what its containers or pods are called, less the endings that tell replicas
	// apart. With Namespace, which may be empty, it matches measurements to the component.
	Running   []string
	Namespace string
}

// Size is what one instance uses of cpu, in millicores, or of memory, in bytes.
type Size struct {
	Amount  int64
	Guessed bool // in whole or in part
	At      diag.Place
}

// Component adds a component whose sizes are guesses.
func (d *Document) Component(name string, at diag.Place) *Component {
	c := &Component{Name: name, At: at, CPU: Size{GuessedCPU, true, at}, Memory: Size{GuessedMemory, true, at}}
	d.Components = append(d.Components, c)
	return c
}

// Field adds a field. Pass all that came from the user through Name, Text or List.
func (c *Component) Field(at diag.Place, format string, args ...any) {
	c.Fields = append(c.Fields, Line{fmt.Sprintf(format, args...), at})
}

// Statement adds a statement. Pass all that came from the user through Name, Text or List.
func (d *Document) Statement(at diag.Place, format string, args ...any) {
	d.Statements = append(d.Statements, Line{fmt.Sprintf(format, args...), at})
}
