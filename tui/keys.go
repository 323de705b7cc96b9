package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// command is a key of the main screen.
type command struct {
	key.Binding
	run func(*App) tea.Cmd
}

type section struct {
	title    string
	commands []command
}

// keyMap is every key. The help page is drawn from it.
type keyMap struct {
	// These work in every pane where they make sense.
	up, down, pageUp, pageDown, first, last key.Binding
	accept, cancel, interrupt, erase        key.Binding
	complete, completeBack, another, mark   key.Binding

	sections []section
}

func bind(label, help string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help))
}

func newKeyMap() *keyMap {
	on := func(name, help string, run func(*App) tea.Cmd, aliases ...string) command {
		return command{bind(name, help, append(aliases, name)...), run}
	}
	return &keyMap{
		up: bind("↑", "up", "up", "k"), down: bind("↓", "down", "down", "j"),
		pageUp: bind("PgUp", "page up", "pgup"), pageDown: bind("PgDn", "page down", "pgdown"),
		first: bind("Home", "first", "home", "g"), last: bind("End", "last", "end", "G"),
		accept:       bind("Enter", "solve the round", "enter"),
		cancel:       bind("Esc", "close, or stop a search", "esc"),
		interrupt:    bind("Ctrl-C", "close, or quit", "ctrl+c"),
		erase:        bind("Backspace", "erase", "backspace"),
		complete:     bind("Tab", "complete the word", "tab"),
		completeBack: bind("Shift-Tab", "previous completion", "shift+tab"),
		another:      bind("Ctrl-J", "one more hint for this round", "ctrl+j", "alt+enter", "shift+enter"),
		mark:         bind("Space", "mark", "space"),
		sections: []section{
			{"Refine", []command{
				on("h", "write a hint (also Enter)", (*App).writeHint, "enter", ":"),
				on("l", "list and drop lasting hints", (*App).listHints),
				on("i", "improve: move things to save", (*App).improve),
				on("u", "undo a round", (*App).undo),
				on("U", "redo", (*App).redo, "ctrl+r"),
				on("s", "save", (*App).save, "ctrl+s"),
				on("S", "save under another name", (*App).saveAs),
				on("A", "apply: plan, ask and deploy", (*App).apply),
				on("q", "quit", (*App).quit, "ctrl+c"),
			}},
			{"Make a hint from the selection", []command{
				on("a", "add an instance", (*App).add),
				on("d", "remove", onSelection((*App).remove), "delete"),
				on("m", "move", onSelection((*App).move)),
				on("p", "pin", onSelection((*App).pin)),
				on("r", "relink", onSelection((*App).relink)),
			}},
			{"Ask", []command{
				on("w", "why is the selection there?", onSelection((*App).why)),
				on("W", "why not …?", (*App).askWhyNot),
				on("c", "what does each rule cost?", (*App).ruleCosts),
				on("o", "other answers", (*App).alternatives),
				on("e", "the last conflict or errors", (*App).showTrouble),
				on("?", "help", (*App).help, "f1"),
			}},
			{"Look", []command{
				{bind("← →", "previous, next machine", "left"), onList(func(l *list) { l.seek(-1, (*row).heads) })},
				{bind("", "", "right"), onList(func(l *list) { l.seek(1, (*row).heads) })},
				{bind("Tab", "next change", "tab"), onList(func(l *list) { l.seek(1, (*row).marked) })},
				{bind("", "", "shift+tab"), onList(func(l *list) { l.seek(-1, (*row).marked) })},
				on("/", "search", (*App).search),
				{bind("n N", "next, previous match", "n"), onList(func(l *list) { l.seek(1, l.matches) })},
				{bind("", "", "N"), onList(func(l *list) { l.seek(-1, l.matches) })},
				on("z", "machines only, or everything", onList((*list).fold)),
				on("v", "the round's hints and changes", (*App).showRound),
			}},
		},
	}
}

func onList(do func(*list)) func(*App) tea.Cmd {
	return func(a *App) tea.Cmd {
		do(&a.list)
		return nil
	}
}

// step is how far a key moves in a pane of that height: not at all if it is no such key.
func (k *keyMap) step(press tea.KeyPressMsg, height int) int {
	const far = 1 << 30
	steps := []int{-1, 1, -max(1, height-1), max(1, height-1), -far, far}
	for i, binding := range []key.Binding{k.up, k.down, k.pageUp, k.pageDown, k.first, k.last} {
		if key.Matches(press, binding) {
			return steps[i]
		}
	}
	return 0
}

// page lays the keys out in two columns that fit 80 cells.
func (k *keyMap) page() (lines []line) {
	column := func(sections ...section) (lines []line) {
		for _, s := range sections {
			lines = append(lines, say(strong, "%-39s", s.title))
			for _, c := range s.commands {
				if help := c.Help(); help.Key != "" {
					lines = append(lines, line{{accent, pad(" "+help.Key, 8)}, {plain, pad(help.Desc, 31)}})
				}
			}
		}
		return lines
	}
	typing := section{"In the hint line", []command{{Binding: k.complete}, {Binding: bind("↑ ↓", "earlier hints")}, {Binding: k.another}}}
	left, right := column(k.sections[0], k.sections[1], typing), column(k.sections[2], k.sections[3], section{"Anywhere", []command{{Binding: k.cancel}}})
	for i, l := range left {
		if i < len(right) {
			l = slices.Concat(l, right[i])
		}
		lines = append(lines, l)
	}
	return lines
}

// legend is the bottom row: keys and what they do, in turn.
func legend(words ...string) (l line) {
	for pair := range slices.Chunk(words, 2) {
		l = append(l, span{accent, pair[0]}, span{faint, " " + pair[1] + "  "})
	}
	return l
}

func (a *App) help() tea.Cmd {
	return a.open(&sheet{title: "Help", whole: true, text: append(a.keys.page(), linesOf(`
A hint is a condition, such as count(Web) >= 3, w1.host != w2.host or prefer 20: spread(Web). It holds for one round; with a final ! it lasts until you drop it.

Each round starts from the last answer and changes it as little as pays. The price is what you are billed. The cost, which the solver minimises, adds penalties for broken preferences and a charge for each instance that the round disturbs.

Marks: + is new in this round, ~ changed, - removed.`)...)})
}
