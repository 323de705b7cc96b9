package tui

import (
	"context"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"consolas/model"
)

// App is the whole screen and the state of the loop.
type App struct {
	ctx     context.Context
	backend Backend
	keys    *keyMap
	opening Request

	spec     *Spec    // the last sound version
	mistakes *Remarks // in the spec's files as they are now, or nil
	rounds   rounds
	job      *job   // or nil
	trouble  *sheet // why the last round gave no answer, or nil
	typed    []string

	path    string
	settled bool
	saved   *model.Config // what was last read or written, or nil
	unsaved bool
	left    bool // the operator has quit, and has settled what becomes of the work

	width, height int
	list          list
	sheet         *sheet // or nil
	prompt        prompt
	notice        line     // shown until the next key
	frame         tea.View // the last one drawn
	still         bool     // a job has just begun, so the frame stays
}

// New returns the loop as a model for Bubble Tea. Its work in the background ends with ctx.
func New(ctx context.Context, backend Backend, o Opening) *App {
	a := &App{ctx: ctx, backend: backend, keys: newKeyMap(), opening: o.Request, spec: o.Spec,
		path: o.Path, settled: o.Settled, saved: o.Request.Previous, prompt: newPrompt()}
	start := &round{}
	if c := o.Request.Previous; c != nil {
		start.answer = newAnswer(model.NewProblem(o.Spec.Spec), c)
	}
	a.rounds.all = []*round{start}
	if a.showCurrent(); o.Note != "" {
		a.notice = say(warning, "%s", o.Note)
	}
	return a
}

// Run plays the loop until the operator quits, ctx ends or the terminal fails. In the last two
// cases it returns the answer that was not saved, if there is one.
func Run(ctx context.Context, backend Backend, o Opening, options ...tea.ProgramOption) (unsaved *model.Config, err error) {
	const framesPerSecond = 120 // the most there can be: an answer may have to wait for a frame
	work, stop := context.WithCancel(ctx)
	a := New(work, backend, o)
	program := tea.NewProgram(a, append(options, tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())...)
	defer context.AfterFunc(ctx, program.Quit)()
	_, err = program.Run()
	if stop(); a.job != nil {
		<-a.job.done
		if a.job.request != nil && !a.job.overdue {
			a.job.finish()
		}
	}
	if a.unsaved && !a.left {
		unsaved = a.rounds.config()
	}
	return unsaved, err
}

// Init starts the first round.
func (a *App) Init() tea.Cmd { return tea.Batch(a.solve(a.opening, ""), a.watchSpec) }

// Update hands each event to the part that it concerns.
func (a *App) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	a.still = false
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = a.press(msg)
	case tea.PasteMsg:
		a.paste(msg.Content)
	case jobGlanced:
		cmd = a.glanced(msg.best)
	case jobEnded:
		cmd = a.ended()
	case applied:
		cmd = a.afterApply(msg.err)
	case specChanged:
		cmd = tea.Batch(a.reloaded(msg), a.watchSpec)
	}
	return a, cmd
}

func (a *App) press(press tea.KeyPressMsg) tea.Cmd {
	a.notice = nil
	switch step := a.keys.step(press, a.list.height); {
	case a.prompt.active():
		return a.prompt.update(press, a.keys)
	case a.sheet != nil:
		if next := a.sheet.update(press, a.keys); next != nil {
			a.sheet = nil
			return next()
		}
	case step != 0:
		a.list.move(step)
	case key.Matches(press, a.keys.cancel):
		if a.list.query = ""; a.job != nil {
			a.job.stop()
		}
	default:
		for _, s := range a.keys.sections {
			if i := slices.IndexFunc(s.commands, func(c command) bool { return key.Matches(press, c.Binding) }); i >= 0 {
				return s.commands[i].run(a)
			}
		}
	}
	return nil
}

func (a *App) paste(text string) {
	if !a.prompt.active() && a.sheet == nil {
		a.writeHint()
	}
	if a.prompt.active() {
		a.prompt.paste(text)
	}
}

func (a *App) open(s *sheet) tea.Cmd {
	s.narrow("")
	a.sheet = s
	return nil
}

func (a *App) tell(t tone, format string, args ...any) tea.Cmd {
	a.notice = say(t, format, args...)
	return nil
}

// The sizes at which the layout changes.
const (
	leastWidth, leastHeight = 40, 12
	wide                    = 120 // from here on the round's summary stands beside the list
)

// View returns the screen.
func (a *App) View() tea.View {
	if !a.still {
		a.frame = a.draw()
	}
	return a.frame
}

// draw stacks the panes. The body takes the rows that the others leave.
func (a *App) draw() tea.View {
	view := tea.View{AltScreen: true}
	if a.width < leastWidth || a.height < leastHeight {
		rows, _ := flow([]line{say(plain, "This window is too small: it takes %d by %d.", leastWidth, leastHeight)}, a.width, a.height)
		view.Content = strings.Join(rows, "\n")
		return view
	}
	var top, typing []string
	if a.sheet == nil || !a.sheet.whole {
		top = a.header(a.width)
	}
	bottom := []string{rule("", "", a.width)}
	if a.notice != nil {
		notice, _ := flow([]line{a.notice}, a.width, 3)
		bottom = append(bottom, notice...)
	}
	if a.prompt.active() {
		typing, view.Cursor = a.prompt.view(a.width)
		view.Cursor.Y += a.height - 1 - len(typing)
	}
	bottom = slices.Concat(bottom, typing, []string{a.legend().fit(a.width)})
	height := max(2, a.height-len(top)-len(bottom))
	rows := slices.Concat(top, filled(a.body(a.width, height), height), bottom)
	view.Content = strings.Join(rows[len(rows)-a.height:], "\n")
	return view
}

func (a *App) body(width, height int) []string {
	const detailHeight = 3
	shown := a.list.answer
	switch {
	case a.sheet != nil:
		return a.sheet.view(width, height)
	case shown == nil && a.job != nil:
		return []string{rule("", "", width), "Looking for a first answer…"}
	case shown == nil:
		return []string{rule("", "", width), "There is no answer. The next round starts from nothing."}
	}
	var side []string
	if width >= wide {
		sideWidth := min(64, width*2/5)
		summary, whole := flow(shown.summary(), sideWidth, height-1)
		remark := ""
		if !whole {
			remark = "v shows all"
		}
		side, width = filled(append([]string{rule("This round", remark, sideWidth)}, summary...), height), width-sideWidth-2
	}
	rows := filled(a.list.view(width, max(2, height-detailHeight)), max(2, height-detailHeight))
	if r := a.list.selection(); r != nil {
		detail, _ := flow(shown.detail(r), width, detailHeight-1)
		rows = slices.Concat(rows, []string{rule(r.name, "", width)}, detail)
	}
	rows = filled(rows, height)
	for i := range side {
		rows[i] = pad(rows[i], width+2) + side[i]
	}
	return rows
}

func (a *App) legend() line {
	switch r := a.list.selection(); {
	case a.prompt.active():
		return a.prompt.legend
	case a.sheet != nil:
		return a.sheet.legend()
	case a.job != nil:
		return legend("Esc", "stop, keeping the best so far", "h", "hint", "/", "search", "?", "help", "q", "quit")
	case r != nil && r.exists() && r.instance != nil:
		return legend("?", "help", "h", "hint", "m", "move", "d", "remove", "r", "relink", "w", "why", "u", "undo", "s", "save", "q", "quit")
	}
	return legend("?", "help", "h", "hint", "a", "add", "d", "remove", "w", "why", "/", "search", "u", "undo", "s", "save", "q", "quit")
}

func (a *App) search() tea.Cmd {
	a.prompt.ask(&question{
		label: "search", example: "a name, type, offer or label", legend: legend("Enter", "done; then n and N go through the matches"),
		edited: func(text string) {
			if matches := a.list.find(text); text != "" {
				a.tell(faint, "%d found", matches)
			}
		},
		submit: func(string) tea.Cmd {
			a.prompt.close()
			return nil
		},
	}, "")
	return nil
}
