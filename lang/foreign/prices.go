package foreign

import (
	"maps"
	"slices"
	"strings"

	"consolas/lang/diag"
	"consolas/model"
)

// Kind is a kind of machine that a file names. Only Name is required.
type Kind struct{ Name, Provider, Region, Zone, District string }

// Prices finds the offer that prices a kind of machine, or nil. Its price is before any discount. Only
// that of a built-in list has Parts, and it may be of another region.
type Prices func(Kind) *model.Offer

// NotePrice notes an offer that stands in for that of another region.
func (d *Document) NotePrice(at diag.Place, k Kind, o *model.Offer) {
	if region := o.Labels["region"]; region != "" && region != k.Region {
		d.Approximate(at, "the price of "+k.Name, "no catalogue has its region, so it is that of "+region+"; --catalog FILE gives your own")
	}
}

// Offer adds an offer with its figures, which are written out, and those of the labels that have a value.
func (d *Document) Offer(at diag.Place, name string, price model.Money, figures string, labels map[string]string) {
	fields := []string{figures}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if labels[label] != "" {
			fields = append(fields, Name(label)+" = "+Text(labels[label]))
		}
	}
	d.Statement(at, "machine %s { price = %v  %s }", Name(name), price, strings.Join(fields, "  "))
}
