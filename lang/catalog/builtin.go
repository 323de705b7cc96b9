package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/syntax"
	"consolas/model"
)

// The labels that built-in offers have, besides the architecture.
const (
	ProviderLabel = "provider"
	RegionLabel   = "region"
	ZoneLabel     = "zone"
	gpuLabel      = "gpu_vendor"
	diskLabel     = "root_disk" // tells a larger root disk from the usual one
)

// defaultInstances is the kubelet's default limit of pods on a node.
const defaultInstances = 110

// choice is a built-in list with the options that follow its name, as in "gce:europe-west1,older".
type choice struct {
	*cloud
	from                diag.Place
	picked              map[string]bool // regions
	older, special, all bool
	multi               bool
	instances           int
	district            *District // that it supplies, or nil
}

func (c *choice) setOptions(r Request) (list diag.List) {
	_, options, _ := strings.Cut(strings.ToLower(r.Name), ":")
	for _, option := range strings.FieldsFunc(options, func(r rune) bool { return r == ',' || r == ' ' }) {
		switch number, isLimit := strings.CutPrefix(option, "instances="); {
		case isLimit:
			n, err := strconv.ParseInt(number, 10, 32)
			if c.instances = int(n); err != nil || n < 1 {
				list.Add(diag.Errorf(r.From, "%q needs a positive whole number", option))
			}
		case option == "older":
			c.older = true
		case option == "special":
			c.special = true
		case option == "all":
			c.all = true
		case option == "multi-region":
			c.multi = true
		case slices.ContainsFunc(c.regions, func(r Region) bool { return r.Name == option }):
			c.picked[option] = true
		default:
			d := diag.Errorf(r.From, "the built-in catalogue %s has no region or option %q", c.name, option)
			d.Help = "its regions are " + regionNames(c.regions) + "; the options are older, special, all, multi-region and instances=N"
			list.Add(d)
		}
	}
	return list
}

func regionNames(regions []Region) string {
	names := make([]string, len(regions))
	for i, r := range regions {
		names[i] = r.Name
	}
	return strings.Join(names, ", ")
}

// chosenRegions is those that the options pick, or else all if the spec speaks of regions.
func (c *choice) chosenRegions(w *Wants) []Region {
	named := func(r Region) bool {
		return w.Words[r.Name] || slices.ContainsFunc(r.Zones[:], func(zone string) bool { return w.Words[zone] })
	}
	switch {
	case c.district != nil:
		return slices.DeleteFunc(slices.Clone(c.regions), func(r Region) bool { return r.Name != c.district.Region })
	case len(c.picked) > 0:
		return slices.DeleteFunc(slices.Clone(c.regions), func(r Region) bool { return !c.picked[r.Name] })
	case c.all || c.multi || w.Words[RegionLabel] || slices.ContainsFunc(c.regions[1:], named):
		return c.regions
	}
	return c.regions[:1]
}

func (c *choice) admits(row *model.Offer, w *Wants) bool {
	switch {
	case c.all || w.Words[row.Name]:
		return true
	case !c.older && c.isOlder(row.Name):
		return false
	}
	vendor := gpuVendor(row)
	return c.special || !c.isSpecial(row.Name) && (vendor == "" || w.GPU && vendor == usualGPU || w.Words[vendor])
}

// offers makes an offer of each admitted row in each zone and with each root disk.
func (c *choice) offers(regions []Region, w *Wants) []model.Offer {
	sheet, _ := Read(syntax.NewSource("<"+c.name+">", c.prices), w.Resources) // a test keeps it free of mistakes
	sizes, labels := w.rootDisks(), labelSets{}
	rows := slices.DeleteFunc(sheet.Offers, func(row model.Offer) bool {
		return !c.admits(&row, w) || !slices.ContainsFunc(regions, func(r Region) bool { return r.Name == row.Labels[RegionLabel] })
	})
	offers := make([]model.Offer, 0, len(rows)*len(sizes)*len(regions[0].Zones))
	for r := range regions {
		region := &regions[r]
		for i := range rows {
			if row := &rows[i]; row.Labels[RegionLabel] == region.Name {
				for _, size := range sizes {
					o := c.equip(*row, region, size, w)
					for _, o.Labels = range labels.of(labelKey{region, row.Labels[model.ArchLabel], gpuVendor(row), size, c.district}) {
						offers = append(offers, o)
					}
				}
			}
		}
	}
	return offers
}

// equip adds a root disk of so many GiB and a public address.
func (c *choice) equip(o model.Offer, region *Region, size int64, w *Wants) model.Offer {
	o.Parts = model.Parts{Machine: o.Price, Disk: model.Money((region.disk*size + 5) / 10), Address: addressPrice}
	o.Price, o.Currency = o.Price+o.Parts.Disk+o.Parts.Address, builtinCurrency
	o.Has = slices.Clone(o.Has)
	o.Has[model.Disk] = size * gib
	for r, resource := range w.Resources {
		if resource.Name == "pods" || resource.Name == "containers" {
			o.Has[r] = int64(c.instances)
		}
	}
	if o.Reserved = slices.Clone(w.Reserve); o.Reserved == nil {
		o.Reserved = defaultReserve(&o)
	}
	o.Reserved[model.Disk] = w.systemDisk()
	return o
}

// labelSets lets offers share their labels: there are thousands of offers and a few dozen sets.
type labelSets map[labelKey][]map[string]string

type labelKey struct {
	region    *Region
	arch, gpu string
	size      int64
	district  *District
}

// of gives the labels for each zone.
func (sets labelSets) of(key labelKey) []map[string]string {
	if region := key.region; sets[key] == nil {
		for _, zone := range region.Zones {
			labels := map[string]string{ProviderLabel: region.Provider, RegionLabel: region.Name, ZoneLabel: zone, model.ArchLabel: key.arch}
			if key.size != usualDisk {
				labels[diskLabel] = fmt.Sprintf("%dGiB", key.size)
			}
			if key.district != nil {
				labels[model.DistrictLabel] = key.district.Name
			}
			if key.gpu != "" {
				labels[gpuLabel] = key.gpu
			}
			sets[key] = append(sets[key], labels)
		}
	}
	return sets[key]
}

func (c *choice) addTo(m *Market, w *Wants) {
	regions := c.chosenRegions(w)
	if c.district == nil {
		m.Regions, m.MultiRegion = append(m.Regions, regions...), m.MultiRegion || c.multi
	}
	if i := slices.IndexFunc(m.Limits, func(l Limit) bool { return l.Provider == c.name }); i >= 0 {
		m.Limits[i].Instances = min(m.Limits[i].Instances, c.instances)
	} else {
		m.Limits = append(m.Limits, Limit{Provider: c.name, Instances: c.instances, At: c.from.At})
	}
	if offers := c.offers(regions, w); len(m.Offers) == 0 {
		m.Offers = offers
	} else {
		m.Offers = append(m.Offers, offers...)
	}
	m.addCatalog(model.Catalog{
		Name: c.name, Date: c.date, Currency: builtinCurrency, Credit: c.credit, LeavesOut: leftOut,
		Note: "On-demand Linux in " + regionNames(regions) + ", with a root disk and a public IPv4 address",
	})
}
