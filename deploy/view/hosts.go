package view

import (
	"slices"
	"strconv"
	"strings"

	"consolas/model"
)

// Naming says which names resolve on the application's network.
type Naming struct {
	// OnlyLabels drops the dots and underscores that Docker's DNS serves and Kubernetes' does not.
	OnlyLabels bool
	// Live is for instances that keep running while others change. Each has all its ancestors' names,
	// used or not, and one with the number of its first port, by which links tell its revisions apart.
	Live bool
}

// nameInstances names all that can be reached. Names that are valid as they stand come first, so
// that no altered name takes their place.
func (v *View) nameInstances(n Naming) {
	for _, x := range v.Instances {
		for _, name := range v.sharedNames(x) {
			if n.hostName(name) == name {
				v.Hosts.Take(sharedKey+name, name)
			}
		}
	}
	for _, x := range v.Instances {
		for _, name := range v.sharedNames(x) {
			given := v.Hosts.Take(sharedKey+name, n.hostName(name))
			if x.Found = append(x.Found, given); given != strings.ToLower(name) {
				v.Warn(x, "the name %q is not valid or not free here, so others find it as %q", name, given)
			}
		}
	}
	for i := 0; n.Live && i < len(v.Instances); i++ {
		x := v.Instances[i]
		for _, t := range v.Lineage(x) {
			x.Found = append(x.Found, v.Hosts.Take(sharedKey+t.Name, n.hostName(t.Name)))
		}
		slices.Sort(x.Found)
		x.Found = slices.Compact(x.Found)
	}
	for _, x := range v.Instances {
		x.Label = v.Hosts.Take("instance "+x.Name, Label(x.Name, LongestInstance))
	}
	for _, x := range v.Instances {
		if x.Dialled = x.Label; n.Live && len(x.Listens) > 0 {
			x.Dialled = v.Hosts.Take("port "+x.Name, x.Label+"-"+strconv.Itoa(x.Listens[0].Target))
		}
	}
}

const sharedKey = "shared "

// Shared is the name under which a component's instances are found, or empty if none is.
func (v *View) Shared(component string) string { return v.Hosts.given[sharedKey+component] }

// sharedNames lists the component's name and aliases, and the ancestors that some component uses.
func (v *View) sharedNames(x *Instance) []string {
	shared := append([]string{x.Type}, x.Aliases...)
	for t := x.Of.Parent; t != model.Root; t = v.Spec.Components[t].Parent {
		if name := v.Spec.Components[t].Name; v.used[name] {
			shared = append(shared, name)
		}
	}
	slices.Sort(shared)
	return slices.Compact(shared)
}

func (n Naming) hostName(name string) string {
	if !n.OnlyLabels && Spelled(name, "._-") && len(name) <= LongestLabel {
		return strings.ToLower(name)
	}
	return Label(name, LongestLabel)
}
