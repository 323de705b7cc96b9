package cloud

import "slices"

// Findings collects the results of a Check.
type Findings []Finding

// Add records a check, and reports whether it passed. It drops repeats, since many machines share an offer and an image.
func (f *Findings) Add(what string, err error, help string) (ok bool) {
	if err == nil {
		help = ""
	}
	if !slices.ContainsFunc(*f, func(old Finding) bool { return old.What == what }) {
		*f = append(*f, Finding{What: what, Err: err, Help: help})
	}
	return err == nil
}
