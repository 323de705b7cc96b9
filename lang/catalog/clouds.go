package catalog

import (
	_ "embed" // for the price lists
	"slices"
	"strings"

	"consolas/model"
)

var (
	//go:embed aws.csv
	awsPrices string
	//go:embed gce.csv
	gcePrices string
)

// cloud is a built-in price list, and what its rows leave unsaid. docs/catalogs.md gives the sources.
type cloud struct {
	name, date, credit string
	prices             string
	forwarding         model.Money // a month, if a district's public address costs this and not what a machine's does
	regions            []Region    // the first is the default
	separator          string      // ends the family in a type's name
	olderFamilies      string      // families, parted by spaces
	specialStarts      string      // beginnings of names, parted by spaces
}

// Region is a place where a built-in list has offers.
type Region struct {
	Provider, Name string
	Zones          [3]string

	disk int64 // thousandths of a dollar, for a GiB and a month
}

const (
	builtinCurrency             = "USD"
	addressPrice    model.Money = 3_65     // 0.005 an hour on both clouds
	usualGPU                    = "nvidia" // what images that ask for a GPU are built for
	leftOut                     = "traffic, load balancers, snapshots, extra disk speed, CPU bursts, support and tax"
)

var clouds = []cloud{{
	name: "aws", date: "2026-07-20", credit: "aws/karpenter-provider-aws", prices: awsPrices, separator: ".",
	regions:       []Region{{"aws", "us-east-1", [3]string{"us-east-1a", "us-east-1b", "us-east-1c"}, 80}},
	olderFamilies: "a1 c1 c3 c4 d2 g3 i2 m1 m2 m3 m4 p3 p3dn r3 r4 t2",
	specialStarts: "dl f1 f2 g6f gr6f hpc inf mac trn u- u7 vt",
}, {
	name: "gce", date: "2026-07-30", credit: "Cyclenerd/google-cloud-pricing-cost-calculator", prices: gcePrices, separator: "-",
	regions: []Region{
		{"gce", "us-central1", [3]string{"us-central1-a", "us-central1-b", "us-central1-f"}, 100},
		{"gce", "us-east4", [3]string{"us-east4-a", "us-east4-b", "us-east4-c"}, 110},
		{"gce", "europe-west1", [3]string{"europe-west1-b", "europe-west1-c", "europe-west1-d"}, 100},
		{"gce", "europe-west3", [3]string{"europe-west3-a", "europe-west3-b", "europe-west3-c"}, 120},
	},
	olderFamilies: "n1",
	forwarding:    18_25,
}}

// Builtins lists the names of the built-in price lists.
func Builtins() (names []string) {
	for _, c := range clouds {
		names = append(names, c.name)
	}
	return names
}

// IsBuiltin reports whether the name is that of a built-in list, with or without options.
func IsBuiltin(name string) bool { return cloudNamed(name) != nil }

func cloudNamed(name string) *cloud {
	name, _, _ = strings.Cut(name, ":")
	if i := slices.IndexFunc(clouds, func(c cloud) bool { return c.name == name }); i >= 0 {
		return &clouds[i]
	}
	return nil
}

func (c *cloud) isOlder(offer string) bool {
	family, _, _ := strings.Cut(offer, c.separator)
	for f := range strings.FieldsSeq(c.olderFamilies) {
		if f == family {
			return true
		}
	}
	return false
}

// isSpecial reports whether the type is bare metal or made for one kind of work.
func (c *cloud) isSpecial(offer string) bool {
	for start := range strings.FieldsSeq(c.specialStarts) {
		if strings.HasPrefix(offer, start) {
			return true
		}
	}
	return strings.Contains(offer, "metal")
}

// gpuVendor is empty for an offer without a GPU.
func gpuVendor(o *model.Offer) string {
	switch {
	case o.Has[model.GPU] == 0:
		return ""
	case strings.HasPrefix(o.Name, "g4ad."):
		return "amd"
	}
	return usualGPU
}

// IsCalled reports whether the text names the region, its provider or one of its zones.
func (r *Region) IsCalled(text string) bool {
	return text == r.Provider || text == r.Name || slices.Contains(r.Zones[:], text)
}

// IsRegion reports whether any built-in list has a region of that name.
func IsRegion(name string) bool {
	return slices.ContainsFunc(clouds, func(c cloud) bool {
		return slices.ContainsFunc(c.regions, func(r Region) bool { return r.Name == name })
	})
}
