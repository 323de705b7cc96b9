package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"consolas/deploy/view"
	"consolas/model"
)

// addEnvironment sets the variables. Nomad would interpolate a ${NAME} in env and has no escape
// for it, so such values come, like the secrets, from a template, whose result it leaves alone.
func (j *nomadJob) addEnvironment(task body, x *instance, c *container) {
	plain := map[string]string{}
	var lines []string
	line := func(name, value string) {
		if !view.IsIdentifier(strings.ReplaceAll(name, ".", "_")) {
			j.Refuse(x, "Nomad cannot give a secret, or a value with ${, to a variable named %q", name)
		}
		lines = append(lines, name+"="+value+"\n")
	}
	for _, set := range c.SecretSets {
		lines = append(lines, j.fromVariable(j.existing(set), "{{ range .Tuples }}{{ .K }}={{ .V | toJSON }}\n{{ end }}"))
	}
	for _, name := range sortedKeys(c.Env) {
		if value := c.Env[name]; strings.Contains(value, "${") || len(c.SecretSets) > 0 {
			encoded, _ := json.Marshal(value) // a string always encodes
			line(name, goText(string(encoded)))
		} else {
			plain[name] = value
		}
	}
	for _, name := range sortedKeys(c.Secrets) {
		line(name, j.secret(c.Secrets[name], "variable", " | toJSON"))
	}
	if len(plain) > 0 {
		task.AppendNewline()
		task.table("env", plain)
	}
	if len(lines) > 0 {
		task.block("template").text("destination", "secrets/env").flag("env", true).flag("error_on_missing_key", true).text("data", strings.Join(lines, ""))
	}
}

func (j *nomadJob) fromVariable(path, inside string) string {
	return fmt.Sprintf("{{ with nomadVar %q }}%s{{ end }}", path, inside)
}

func (j *nomadJob) fromItem(path, key, filter string) string {
	field := "." + key // unlike index, it fails if the item is missing
	if !view.IsIdentifier(key) {
		field = fmt.Sprintf("(index . %q)", key)
	}
	return j.fromVariable(path, "{{ "+field+".Value"+filter+" }}")
}

// existing gives the path of a variable that the cluster has to have, and says so.
func (j *nomadJob) existing(name string) string {
	if !view.Spelled(name, "-_~/") {
		name = view.Lasting(name, view.LongestLabel)
	}
	j.guide.add(`The job must be allowed to read these variables; a file or value without a key is the item "value":`, name)
	return name
}

// secret is a template that gives a secret, which Nomad keeps in a variable.
func (j *nomadJob) secret(s model.Secret, use, filter string) string {
	if s.Platform != "" {
		return j.fromItem(j.existing(s.Platform), item(s.Key), filter)
	}
	key := strings.ReplaceAll(j.secretName(s, use), "-", "_")
	if word := j.shellValue(s); s.File != "" && use == "file" {
		j.secrets[key] = shellWord(j.relative(s.File))
	} else if j.secrets[key] = "<(printf %s " + word + ")"; !slices.Contains(j.needed, "value="+word) {
		j.needed = append(j.needed, "value="+word)
	}
	return j.fromItem(j.variablePath(), key, filter)
}

// addMount mounts storage as Docker does, and a single file from a template.
func (j *nomadJob) addMount(task, config body, x *instance, m mount, number string) {
	mounted := config.block("mount").text("target", uninterpolated(m.Path)).flag("readonly", !m.Writable)
	file := func(folder string, data hclwrite.Tokens) {
		destination := folder + "/mount-" + number
		mounted.text("type", "bind").text("source", destination)
		template := task.block("template").text("destination", destination).set("data", data)
		if m.Mode != 0 {
			template.text("perms", fmt.Sprintf("%o", m.Mode))
		}
	}
	switch m.Kind {
	case model.TextMount:
		file("local", hclText(cmp.Or(goText(m.Source), `{{""}}`))) // Nomad refuses an empty template
	case model.FileMount:
		file("local", hclwrite.TokensForFunctionCall("replace", hclwrite.TokensForFunctionCall("file", hclText(m.Source)), hclText("{{"), hclText(goText("{{"))))
	case model.PlatformMount:
		file("local", hclText(j.fromItem(j.existing(m.Source), item(m.Subpath), "")))
	case model.SecretMount:
		file("secrets", hclText(j.secret(m.Secret, "file", "")))
	case model.HostMount:
		j.guide.add(clientHeading, volumesEnabled)
		mounted.text("type", "bind").text("source", uninterpolated(m.Source))
	case model.VolumeMount, model.ScratchMount:
		if j.guide.add(clientHeading, volumesEnabled); m.Subpath != "" {
			j.Refuse(x, "Nomad cannot mount the part %q of %q; mount all of it", m.Subpath, m.Source)
		}
		name, options := j.dockerVolume(x, m, j.guide)
		if mounted.text("type", "volume").text("source", uninterpolated(name)); options != nil {
			mounted.block("volume_options").block("driver_config").text("name", "local").
				set("options", hclwrite.TokensForTuple([]hclwrite.Tokens{hclTable(options)}))
		}
	}
}

const volumesEnabled = `plugin "docker" { config { volumes { enabled = true } } }`
