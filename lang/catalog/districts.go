package catalog

import (
	"cmp"
	"maps"
	"slices"

	"consolas/lang/diag"
	"consolas/model"
)

// District is a district with the catalogue that supplies it.
type District struct {
	model.District
	Catalog Request // without a name if it has none
}

func (d *District) hasBuiltin() bool { return d.Catalog.Name != "" && d.Catalog.Source == nil }

// HasBuiltin reports whether the requests, or the districts, ask for a built-in list.
func (w *Wants) HasBuiltin(requests []Request) bool {
	return slices.ContainsFunc(requests, func(r Request) bool { return r.Source == nil }) ||
		slices.ContainsFunc(w.Districts, func(d District) bool { return d.hasBuiltin() })
}

// Listed is what a built-in list knows of a region.
type Listed struct {
	Region        string
	Disk, Address model.Money // a month, for a GiB and for one
}

// ListedFor gives the region of a cloud's built-in list or, if the list lacks it, its default region.
// It reports false if the cloud has no list.
func ListedFor(cloud, region string) (Listed, bool) {
	c := cloudNamed(cloud)
	if c == nil {
		return Listed{}, false
	}
	r := c.regions[max(0, slices.IndexFunc(c.regions, func(r Region) bool { return r.Name == region }))]
	return Listed{r.Name, model.Money(r.disk / 10), cmp.Or(c.forwarding, addressPrice)}, true
}

// claim puts a file's rows in the district. One file may serve several: rows of another district are left
// out, and those of other regions if the file has the district's.
func (d *District) claim(s *Sheet) {
	hasRegion := d.Region != "" && slices.ContainsFunc(s.Offers, func(o model.Offer) bool { return o.Labels[RegionLabel] == d.Region })
	s.Offers = slices.DeleteFunc(s.Offers, func(o model.Offer) bool {
		return cmp.Or(o.Labels[model.DistrictLabel], d.Name) != d.Name || hasRegion && cmp.Or(o.Labels[RegionLabel], d.Region) != d.Region
	})
	for i := range s.Offers {
		if o := &s.Offers[i]; o.Labels[model.SSHLabel] == "" {
			setLabel(o, model.DistrictLabel, d.Name)
		}
	}
	for i := range s.Discounts {
		labels := map[string]string{model.DistrictLabel: d.Name}
		maps.Copy(labels, s.Discounts[i].Labels)
		s.Discounts[i].Labels = labels
	}
}

// locate gives the offers that name a district its provider and region, where they have none.
func (w *Wants) locate(offers []model.Offer) (list diag.List) {
	if len(w.Districts) == 0 {
		return nil // the label is then like any other
	}
	districts := map[string]*District{}
	for i := range w.Districts {
		districts[w.Districts[i].Name] = &w.Districts[i]
	}
	for i := 0; i < len(offers) && !list.Full(diag.Error); i++ {
		o := &offers[i]
		switch name := o.Labels[model.DistrictLabel]; {
		case name == "":
		case districts[name] == nil:
			d := diag.Errorf(diag.Place{At: o.At}, "offer %q is in the unknown district %q", o.Name, name)
			d.Help = diag.Suggest(name, slices.Sorted(maps.Keys(districts)))
			list.Add(d)
		default:
			o.Labels[ProviderLabel] = cmp.Or(o.Labels[ProviderLabel], districts[name].Cloud)
			if region := cmp.Or(o.Labels[RegionLabel], districts[name].Region); region != "" {
				o.Labels[RegionLabel] = region
			}
		}
	}
	return list
}

// chooseAll adds a choice for each district with a built-in list. A request for the same list then only
// lends its options: its offers would be the district's over again, and could not be rented.
func (w *Wants) chooseAll(requests []Request) (choices []*choice, list diag.List) {
	var supplied []*choice
	for i := range w.Districts {
		if d := &w.Districts[i]; d.hasBuiltin() {
			same := slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return r.Source != nil || cloudNamed(r.Name) != cloudNamed(d.Catalog.Name) })
			one, problems := choose(append([]Request{d.Catalog}, same...))
			list.Add(problems...)
			one[0].district, supplied = d, append(supplied, one[0])
		}
	}
	choices, problems := choose(requests)
	list.Add(problems...)
	choices = slices.DeleteFunc(choices, func(c *choice) bool {
		return slices.ContainsFunc(supplied, func(s *choice) bool { return s.cloud == c.cloud })
	})
	return append(choices, supplied...), list
}

// strays warns, in a spec with districts, of what can be chosen but not deployed, and of empty districts.
func (w *Wants) strays(offers []model.Offer, choices []*choice) (list diag.List) {
	if len(w.Districts) == 0 {
		return nil
	}
	warn := func(at diag.Place, help, format, name string) {
		d := diag.Errorf(at, format, name)
		d.Severity, d.Help = diag.Warning, help
		list.Add(d)
	}
	filled, told := map[string]bool{}, map[string]bool{}
	for i := range offers {
		o := &offers[i]
		district := o.Labels[model.DistrictLabel]
		if filled[district] = true; district == "" && o.Labels[model.SSHLabel] == "" && o.Parts == (model.Parts{}) && !told[o.At.File] {
			told[o.At.File] = true
			warn(diag.Place{At: o.At}, "give it a district or ssh label", "offer %q is in no district, so its machines cannot be deployed", o.Name)
		}
	}
	for _, c := range choices {
		if c.district == nil {
			warn(c.from, "", "the catalogue %s supplies no district, so its machines cannot be deployed", c.name)
		}
	}
	for _, d := range w.Districts {
		if !filled[d.Name] {
			warn(diag.Place{At: d.At}, `give it a price list, as in catalog = "flavours.csv"`, "district %q has no offers", d.Name)
		}
	}
	return list
}
