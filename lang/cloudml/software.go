package cloudml

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"consolas/lang/foreign"
	"consolas/model"
)

func (m *importer) writeSoftware(x *instance) {
	resources := slices.Concat(x.typ.Get("resources").Items(), x.at.Get("resources").Items())
	commands := [][]string{{"downloadCommand", "installCommand"}, {"configureCommand"}, {"startCommand"}, {"stopCommand"}}
	for i, operation := range []string{model.Create, model.Configure, model.Start, model.Stop} {
		if text := m.script(resources, "", commands[i]...); text != "" {
			x.Field(x.At, "script %s = text(%s)", operation, foreign.Text(text))
		}
	}
	var variables []string
	for _, property := range slices.Concat(x.at.Get("properties").Items(), x.typ.Get("properties").Items()) {
		name, isVariable := strings.CutPrefix(property.Get("name").Text(), "env:")
		switch value := property.Get("value").Text(); {
		case slices.Contains(variables, name):
		case !isVariable || strings.Contains(value, "${") || strings.HasPrefix(value, "@"):
			m.doc.Drop(property.Place(), "the property "+strconv.Quote(name), "only env: properties with plain values are kept")
		case foreign.LooksSecret(name, value):
			m.doc.Approximate(property.Place(), "the value of "+name, "it looks like a secret, so it is not copied: set a variable of that name to deploy")
			x.Field(x.At, "input %s = secret(env(%s))", foreign.Name(name), foreign.Text(name))
		default:
			x.Field(x.At, "input %s = %s", foreign.Name(name), foreign.Text(value))
		}
		variables = append(variables, name)
	}
	for _, port := range x.typ.Get("providedPorts").Items() {
		number := m.figure(port.Get("portNumber"))
		if key := fmt.Sprint("\x00", number); number > 0 && !slices.Contains(x.root().members, key) { // those of one machine may name the same
			x.root().members = append(x.root().members, key)
			x.Field(port.Get("portNumber").Place(), "port %s = %d", x.member(port.Get("name").Text()), number)
		}
	}
}

// script joins commands of resources. Each but a download gets the arguments.
func (m *importer) script(resources []foreign.Node, arguments string, keys ...string) string {
	var text strings.Builder
	for _, resource := range resources {
		if upload := resource.Get("uploadCommand"); upload.Text() != "" {
			m.doc.Drop(upload.Place(), "uploadCommand", "name the files as artifacts in a refinement")
		}
		for _, key := range keys {
			command := resource.Get(key)
			switch line := strings.TrimRight(command.Text(), "; \n"); {
			case line == "":
			case strings.EqualFold(resource.Get("executeLocally").Text(), "true"):
				m.doc.Drop(command.Place(), key, "nothing is run on the operator's machine")
			case foreign.LooksSecret("", line):
				m.fail(command, "this command seems to hold a secret: let it read a variable, and give that as an env: property")
			case key == "downloadCommand":
				text.WriteString(line + "\n")
			default:
				text.WriteString(line + arguments + "\n")
			}
		}
	}
	return text.String()
}

func (m *importer) relate() {
	for _, relationship := range m.root.Get("relationshipInstances").Items() {
		required, provided := relationship.Get("requiredPortInstance"), relationship.Get("providedPortInstance")
		source, target, typ := m.owner(required), m.owner(provided), m.follow(relationship.Get("type"))
		if m.diags.HasErrors() {
			return
		}
		port, number := m.follow(typ.Get("requiredPort")), m.figure(m.follow(typ.Get("providedPort")).Get("portNumber"))
		at, link := relationship.Place(), source.member(port.Get("name").Text())
		source.Field(at, "link %s: %s", link, foreign.Name(target.Name))
		if !strings.EqualFold(port.Get("isMandatory").Text(), "false") {
			m.waits = append(m.waits, foreign.Wait{Who: source.Component, For: target.Component, At: at})
		}
		if strings.EqualFold(port.Get("isLocal").Text(), "true") && !source.External && !target.External && source.root() != target.root() {
			m.keepLocal(relationship, source, target)
		}
		m.writeLinkScripts(source, target, typ, link, number)
	}
}

func (m *importer) keepLocal(relationship foreign.Node, source, target *instance) {
	if source.root().isVM && target.root().isVM {
		m.doc.Drop(relationship.Place(), "isLocal", "the model itself puts the two ends on different machines")
		return
	}
	m.doc.Rule(relationship.Place(), source.Name+" needs "+target.Name+" on its machine", "together("+foreign.Name(source.Name)+", "+foreign.Name(target.Name)+")")
}

// writeLinkScripts gives the commands of a relationship what CloudML does: the address of its source,
// that of its target, and the provided port.
func (m *importer) writeLinkScripts(source, target *instance, typ foreign.Node, link string, port int64) {
	var scripts []string
	for _, end := range []struct {
		key, operation string
		on             *instance
	}{
		{"requiredPortResource", model.PostConfigureSource, source},
		{"providedPortResource", model.PostConfigureTarget, target},
	} {
		resource := typ.Get(end.key)
		text := m.script([]foreign.Node{resource}, fmt.Sprintf(` "$SOURCE_ADDRESS" "$TARGET_ADDRESS" %d`, port),
			"downloadCommand", "configureCommand", "installCommand", "startCommand")
		if text != "" && (source.External || end.on.External) {
			m.doc.Drop(resource.Place(), end.key, "there is no machine to run it on")
		} else if text != "" {
			scripts = append(scripts, fmt.Sprintf("script %s = text(%s) { input SOURCE_ADDRESS = self.address  input TARGET_ADDRESS = %s.address }",
				end.operation, foreign.Text(text), link))
		}
	}
	if len(scripts) > 0 {
		source.Field(typ.Get("name").Place(), "on %s {\n%s\n}", link, strings.Join(scripts, "\n"))
	}
}
