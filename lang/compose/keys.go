package compose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"consolas/lang/diag"
)

// The reasons that many notes share.
const (
	noEquivalent = "a spec cannot say this"
	unknownValue = "its value is not understood"
)

// The keys that are read. All within one are read too, unless it has an entry of its own. A list's
// items count as the list, and * is any name. Whatever is missing here is reported as dropped.
var (
	serviceKeys = map[string]string{
		"": `image platform profiles extends provider scale deploy cpus cpu_quota cpu_period cpu_count mem_limit
			mem_reservation gpus environment env_file entrypoint command working_dir user privileged read_only cap_add
			cap_drop ports expose container_name hostname networks links network_mode pid ipc volumes volumes_from tmpfs
			shm_size secrets configs healthcheck restart depends_on labels label_file`,
		"deploy":                        "mode replicas resources placement restart_policy labels",
		"deploy.resources":              "limits reservations",
		"deploy.resources.limits":       "cpus memory",
		"deploy.resources.reservations": "cpus memory devices generic_resources",
		"deploy.restart_policy":         "condition",
		"ports":                         "target published host_ip protocol mode",
		"networks":                      "*",
		"networks.*":                    "aliases",
		"volumes":                       "type source target read_only volume tmpfs",
		"volumes.volume":                "subpath",
		"volumes.tmpfs":                 "size",
		"secrets":                       "source target mode",
		"configs":                       "source target mode",
		"healthcheck":                   "test disable interval timeout start_period retries",
		"depends_on":                    "*",
		"depends_on.*":                  "condition required restart",
	}
	projectKeys = map[string]string{
		"":          "version name include services networks volumes secrets configs",
		"volumes":   "*",
		"volumes.*": "name external",
		"secrets":   "*",
		"secrets.*": "name external file environment",
		"configs":   "*",
		"configs.*": "name external file environment content",
	}
)

var reasons = map[string]string{
	"build":   "build and push the images before deploying",
	"jobs":    "they are not sized or placed",
	"models":  "they are not sized or placed",
	"devices": "no machine is known to have them",
}

// noteKeys reports the keys within l, which lies at path, that the table lacks.
func (im *importer) noteKeys(l layers, table map[string]string, path string) {
	read := strings.Fields(table[path])
	seen := map[string]bool{}
	for _, node := range l {
		for _, item := range node.Items() {
			im.noteKeys(layers{item}, table, path)
		}
		for name := range node.Entries() {
			if seen[name] || strings.HasPrefix(name, "x-") {
				continue
			}
			seen[name] = true
			step := name
			if table[path] == "*" {
				step = "*"
			}
			inner := strings.TrimPrefix(path+"."+step, ".")
			if slices.Contains(read, step) {
				if table[inner] != "" {
					im.noteKeys(l.get(name), table, inner)
				}
			} else if len(l.get(name)) > 0 {
				im.Drop(l.at(name), inner, cmp.Or(reasons[inner], noEquivalent))
			}
		}
	}
}

// noteProject reports what was lost outside the services.
func (im *importer) noteProject() {
	top := im.top()
	im.noteKeys(top, projectKeys, "")
	for _, network := range im.project.Networks {
		if len(im.project.Networks) > 1 || bool(network.External) || network.Internal || len(network.Ipam.Config) > 0 ||
			!slices.Contains([]string{"", "bridge", "overlay"}, network.Driver) {
			im.Approximate(top.at("networks"), "networks", "all components share one private network")
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(im.vars.unset)) {
		im.Approximate(im.useOf(name), name, "the variable is not set, and defaults to a blank string")
	}
	for _, name := range slices.Sorted(maps.Keys(im.vars.lost)) {
		im.Approximate(im.useOf(name), name, notCopied)
	}
	offered := im.project.AllServices().GetProfiles()
	for _, profile := range im.Profiles {
		if profile != "*" && !slices.Contains(offered, profile) {
			d := diag.Errorf(diag.Place{}, "no service has the profile %q", profile)
			d.Severity, d.Help = diag.Warning, diag.Suggest(profile, offered)
			im.diags.Add(d)
		}
	}
}
