package catalog

import (
	"slices"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/syntax"
	"consolas/model"
)

// Request is a catalogue that is asked for.
type Request struct {
	Name   string
	Source *syntax.Source // nil for a built-in list
	From   diag.Place
}

// Wants is what a spec has to say about its offers.
type Wants struct {
	Resources []model.Resource
	Declared  []model.Offer
	Districts []District
	Reserve   []int64 // nil for the defaults

	GPU       bool
	Disks     []int64         // what single instances need
	TotalDisk int64           // the most that one machine could need
	Words     map[string]bool // the names and texts in rules
}

// Market is all that a spec can rent, and the conditions that no single offer can state.
type Market struct {
	Offers      []model.Offer
	Catalogs    []model.Catalog
	Regions     []Region // of the built-in lists, outside districts
	MultiRegion bool     // an option lets an answer use several
	Limits      []Limit
	Deals       []Deal
}

// Limit is how many instances a machine of a built-in list may hold.
type Limit struct {
	Provider  string
	Instances int
	At        model.Pos
}

// Gather puts the declared offers, the files and the built-in lists together, and applies discounts.
func Gather(requests []Request, w *Wants) (*Market, diag.List) {
	m := &Market{Offers: w.Declared}
	var discounts []Discount
	var list diag.List
	read := func(r Request, within *District) {
		if r.Source == nil {
			return
		}
		sheet, problems := Read(r.Source, w.Resources)
		if list.Add(problems...); within != nil {
			within.claim(&sheet)
		}
		m.Offers, discounts = append(m.Offers, sheet.Offers...), append(discounts, sheet.Discounts...)
		m.addCatalog(model.Catalog{Name: r.Name, Currency: sheet.currency()})
	}
	for _, r := range requests {
		read(r, nil)
	}
	for i := range w.Districts {
		read(w.Districts[i].Catalog, &w.Districts[i])
	}
	list.Add(w.locate(m.Offers)...)
	own := len(m.Offers)
	for i := range m.Offers {
		m.Offers[i].Reserved = w.reserveOf(&m.Offers[i])
	}
	choices, problems := w.chooseAll(requests)
	for _, c := range choices {
		c.addTo(m, w)
	}
	list.Add(problems...)
	list.Add(m.dropRepeats(own)...)
	list.Add(repeatedServers(m.Offers)...)
	list.Add(w.strays(m.Offers, choices)...)
	list.Add(settleCurrency(m.Offers)...)
	list.Add(m.apply(discounts)...)
	return m, list
}

func (m *Market) addCatalog(c model.Catalog) {
	if !slices.Contains(m.Catalogs, c) {
		m.Catalogs = append(m.Catalogs, c)
	}
}

// choose joins the options of requests for the same built-in list.
func choose(requests []Request) (choices []*choice, list diag.List) {
	for _, r := range requests {
		switch cloud := cloudNamed(r.Name); {
		case r.Source != nil:
		case cloud == nil:
			d := diag.Errorf(r.From, "there is no built-in catalogue %q", r.Name)
			d.Help = "the built-in ones are: " + strings.Join(Builtins(), ", ") + `; a file is named like "offers.csv"`
			list.Add(d)
		default:
			i := slices.IndexFunc(choices, func(c *choice) bool { return c.cloud == cloud })
			if i < 0 {
				i, choices = len(choices), append(choices, &choice{cloud: cloud, from: r.From, instances: defaultInstances, picked: map[string]bool{}})
			}
			list.Add(choices[i].setOptions(r)...)
		}
	}
	return choices, list
}

// dropRepeats looks at the built-in offers, which follow the user's own, only if a name is shared.
func (m *Market) dropRepeats(own int) (list diag.List) {
	names := make(map[string]bool, own)
	for i := range own {
		names[m.Offers[i].Name] = true
	}
	if own > 0 && slices.ContainsFunc(m.Offers[own:], func(o model.Offer) bool { return names[o.Name] }) {
		own = len(m.Offers)
	}
	kept, list := distinct(m.Offers[:own])
	m.Offers = slices.Delete(m.Offers, len(kept), own)
	return list
}

// reserveOf is what the spec reserves, or else what the offer's own row does, or else the default.
func (w *Wants) reserveOf(o *model.Offer) []int64 {
	switch {
	case w.Reserve != nil:
		return w.Reserve
	case o.Reserved != nil:
		return o.Reserved
	}
	return defaultReserve(o)
}
