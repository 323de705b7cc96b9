// Package tui is the refinement loop in a terminal. It shows an answer, takes hints, and solves each
// round from the last answer. It reads no file and knows no solver: a Backend does all that.
package tui

import (
	"context"
	"errors"
	"io"

	"consolas/model"
)

// Backend is what the loop needs done. Of the functions that solve, one runs at a time; each ends
// soon after its context, with what it has.
type Backend struct {
	Solve        func(context.Context, *model.Problem, func(Progress)) (*model.Config, error)
	Diagnose     func(context.Context, *model.Problem, *model.Config) error
	Why          func(ctx context.Context, p *model.Problem, c *model.Config, name string) (*model.Why, error)
	WhyNot       func(context.Context, *model.Problem) (*model.WhyNot, error) // the last hint is the condition
	Costs        func(context.Context, *model.Problem) (*model.RuleCosts, error)
	Alternatives func(context.Context, *model.Problem, *model.Config) ([]model.Outcome, error)

	// Reload waits until the spec's files change, and reads them. The spec is nil if there are
	// errors, and the remarks too if the context has ended.
	Reload func(context.Context) (*Spec, *Remarks)
	// Save writes a configuration. Unless told to replace it, it refuses with ErrForeign a file
	// that is not as it was last read or written.
	Save func(path string, c *model.Config, replace bool) error
	// Apply deploys a configuration, with the terminal to itself. Of the request, only what is allowed for data is set.
	Apply func(ctx context.Context, c *model.Config, allowed Request, in io.Reader, out io.Writer) error
	// Quote writes a name as a hint must.
	Quote func(name string) string
}

// ErrForeign says that saving would overwrite what someone else wrote.
var ErrForeign = errors.New("the file holds something else")

// Spec is one version of the spec.
type Spec struct {
	*model.Spec
	// Problem checks a request. The problem is nil if there are errors.
	Problem func(Request) (*model.Problem, *Remarks)
	// Complete lists, in order, the lines that finish the last word of a partly typed hint.
	Complete func(line string, previous *model.Config) []string
}

// Request is what one round asks for.
type Request struct {
	Previous             *model.Config // or nil
	Hints                []Source
	Drop                 []string // lasting hints, by number or text
	MoveData, DeleteData []string
	Improve              bool
}

// Source is a text of hints, one a line, and the name that positions in it carry.
type Source struct{ Name, Text string }

// typedSource names what was typed in the hint line.
const typedSource = "hint"

// Remarks are errors or warnings. A nil pointer means none.
type Remarks struct {
	All    string // with their source lines
	First  string // those of the first faulty line, on one line and with their help
	At     model.Pos
	Length int // of the first one's place, in characters
}

// Progress is the state of a search.
type Progress struct {
	Best  *model.Config // valid, or nil
	Bound model.Money
}

// Opening is how the loop begins.
type Opening struct {
	Spec    *Spec
	Request Request // of the first round
	Path    string  // where to save
	Settled bool    // the operator chose Path, so saving need not ask for it
	Note    string  // shown until the first key
}
