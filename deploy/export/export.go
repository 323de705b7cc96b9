// Package export writes a configuration as files for other tools: Compose, Swarm, Kubernetes and
// Nomad run its instances where the solver put them, and OpenTofu rents its machines. TOSCA describes both.
//
// Package view resolves, once, what each instance runs and under which names. Each format then only
// spells the view out, and notes what it has no words for.
package export

import (
	"maps"
	"slices"
	"strings"

	"consolas/deploy/view"
	"consolas/model"
)

// Format is a kind of export.
type Format string

// The formats.
const (
	Compose    Format = "compose"
	Swarm      Format = "swarm"
	Kubernetes Format = "kubernetes"
	Nomad      Format = "nomad"
	OpenTofu   Format = "opentofu"
	TOSCA      Format = "tosca"
)

// Formats lists every format.
func Formats() []Format { return []Format{Compose, Swarm, Kubernetes, Nomad, OpenTofu, TOSCA} }

// ParseFormat finds a format by its name or by a common other one.
func ParseFormat(text string) (Format, bool) {
	format := Format(strings.ToLower(text))
	switch format {
	case "k8s":
		return Kubernetes, true
	case "tofu", "terraform":
		return OpenTofu, true
	}
	return format, slices.Contains(Formats(), format)
}

// File is one file of an export. Its name has no folder.
type File struct {
	Name    string
	Content []byte
}

// Note says what a format cannot express. After a refusal there are no files.
type Note = view.Note

// Export writes a valid configuration of the problem, as files that will lie in folder. It lists the
// folders that the spec mounts, but reads no file and no secret.
func Export(format Format, p *model.Problem, config *model.Config, folder string) ([]File, []Note, error) {
	write := map[Format]func(*draft) ([]File, error){
		Compose: writeCompose, Swarm: writeSwarm, Kubernetes: writeKubernetes, Nomad: writeNomad, OpenTofu: writeTofu, TOSCA: writeTOSCA,
	}
	v := newDraft(format, p, config, folder)
	if format != TOSCA {
		v.refuseSoftware()
	}
	if format != OpenTofu && format != TOSCA && len(v.Refusals()) == 0 {
		v.resolveContainers()
	}
	if len(v.Machines) == 0 && format != TOSCA {
		v.Note(Note{Message: "the configuration has no machine, so there is nothing to export", Refusal: true})
	}
	var files []File
	var err error
	if len(v.Refusals()) == 0 {
		files, err = write[format](v)
	}
	if refusals := v.Refusals(); len(refusals) > 0 {
		return nil, refusals, nil
	}
	return files, v.Notes, err
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func each(list []string, change func(string) string) []string {
	changed := make([]string, len(list))
	for i, s := range list {
		changed[i] = change(s)
	}
	return changed
}
