package tosca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/syntax"
)

// The limits of imports.
const (
	MaxFiles      = 1_000
	MaxRemoteSize = 4 << 20
	remoteTimeout = 30 * time.Second
)

// unit is a file of definitions.
type unit struct {
	name   string // a path or a URL
	prefix string // that its types have outside it
	root   yaml
}

func isURL(name string) bool { return strings.Contains(name, "://") }

func (t *importer) unitOf(n yaml) *unit { return cmp.Or(t.units[n.Place().At.File], &unit{}) }

// Find gives the template of a folder: the one that its TOSCA.meta names, or the only one in it. It may give "".
func Find(dir string, read func(string) (foreign.File, error)) string {
	path, _ := entryOf(dir, read)
	return path
}

func entryOf(dir string, read func(string) (foreign.File, error)) (string, error) {
	for _, name := range []string{"TOSCA-Metadata/TOSCA.meta", "TOSCA.meta"} {
		meta, err := read(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		for line := range strings.Lines(meta.Text) {
			if key, path, _ := strings.Cut(line, ":"); strings.EqualFold(strings.TrimSpace(key), "Entry-Definitions") {
				if path = strings.TrimSpace(path); !filepath.IsLocal(path) {
					return "", fmt.Errorf("its Entry-Definitions %q lie outside it", path)
				}
				return filepath.Join(dir, path), nil
			}
		}
	}
	var found []string
	entries, _ := os.ReadDir(dir) // one that cannot be listed has no template
	for _, entry := range entries {
		if ending := strings.ToLower(filepath.Ext(entry.Name())); ending == ".yaml" || ending == ".yml" {
			if file, err := read(filepath.Join(dir, entry.Name())); err == nil && Recognise(file) && strings.Contains(file.Text, "\ntopology_template") {
				found = append(found, file.Name)
			}
		}
	}
	if len(found) != 1 {
		return "", fmt.Errorf("no TOSCA-Metadata/TOSCA.meta names its Entry-Definitions, and it has %d templates at its root, not one", len(found))
	}
	return found[0], nil
}

func (t *importer) readEntry(file foreign.File) {
	if isArchive(file) {
		entry, err := t.openArchive(file)
		if err != nil {
			t.report(diag.Errorf(diag.InFile(file.Name), "cannot read this archive: %v", err))
			return
		}
		file = entry
	}
	root := t.readUnit(file, "")
	if t.topology = root.Get("topology_template"); !t.diags.HasErrors() && !t.topology.Get("node_templates").Given() {
		t.report(diag.Errorf(diag.InFile(file.Name), "this file has no node_templates in a topology_template, so there is nothing to deploy"))
	}
	t.only(t.topology, "inputs", "node_templates", "relationship_templates", "groups", "policies", "outputs", "workflows")
	t.relationships = maps.Collect(t.entries(t.topology.Get("relationship_templates")))
}

func (t *importer) readUnit(file foreign.File, prefix string) (root yaml) {
	documents, list := foreign.ParseYAML(file)
	if t.report(list...); len(documents) != 1 {
		if len(list) == 0 {
			t.report(diag.Errorf(diag.InFile(file.Name), "a TOSCA file is one YAML document, not %d", len(documents)))
		}
		return root
	}
	u := &unit{file.Name, prefix, documents[0]}
	t.units[u.name], t.units[unitKey(u.name, prefix)] = u, u
	if !t.checkVersion(u.root.Get("tosca_definitions_version")) {
		return root
	}
	sections := []string{"tosca_definitions_version", "namespace", "dsl_definitions", "repositories", "imports", "topology_template", "interface_types"}
	for _, k := range kinds() {
		sections = append(sections, k.section())
		for name, definition := range t.entries(u.root.Get(k.section())) {
			if key := (typeName{k, prefix + name}); t.types[key].YAML == nil {
				t.types[key] = definition
			} else {
				t.doc.Drop(definition.Place(), fmt.Sprintf("the type %q", name), "an earlier file defines it")
			}
		}
	}
	t.only(u.root, append(sections, "template_name", "template_author", "template_version")...)
	for _, item := range oneOrMore(u.root.Get("imports")) {
		t.readImport(u, item)
	}
	return u.root
}

func unitKey(name, prefix string) string {
	if !isURL(name) {
		name, _ = filepath.Abs(name)
	}
	return prefix + "\x00" + name
}

func (t *importer) checkVersion(version yaml) bool {
	known := []string{"tosca_simple_yaml_1_0", "tosca_simple_yaml_1_0_0", "tosca_simple_yaml_1_1", "tosca_simple_yaml_1_2", "tosca_simple_yaml_1_3"}
	isLong := strings.HasPrefix(version.Text(), "http://docs.oasis-open.org/tosca/ns/simple/yaml/1.")
	if version.Given() && !isLong && !slices.Contains(known, strings.ToLower(version.Text())) {
		t.fail(version, "the version %q is not supported: only tosca_simple_yaml_1_0 to tosca_simple_yaml_1_3 are", version.Text())
		return false
	}
	return true
}

func (t *importer) readImport(from *unit, item yaml) {
	if !item.Get("file").Given() {
		for _, named := range item.Entries() { // 1.0 gives each import a name
			item = named
		}
	}
	written, prefix := short(item, "file").Text(), from.prefix
	if own := item.Get("namespace_prefix").Text(); own != "" {
		prefix = own + ":"
	}
	if repository := item.Get("repository").Text(); repository != "" {
		written = strings.TrimSuffix(short(from.root.Get("repositories", repository), "url").Text(), "/") + "/" + written
	}
	name, err := t.locate(from, written)
	switch {
	case err != nil:
		t.fail(item, "%v", err)
		return
	case t.units[unitKey(name, prefix)] != nil:
		return
	case len(t.units) > 2*MaxFiles: // each stands under two keys
		t.fail(item, "a template may import at most %d files", MaxFiles)
		return
	}
	file, err := t.fetch(name)
	if err != nil {
		t.unread = append(t.unread, diag.Errorf(item.Place(), "%v", err))
		return
	}
	mappings := t.readUnit(file, prefix).Get("topology_template", "substitution_mappings")
	if mappings.Given() {
		t.nested[prefix+mappings.Get("node_type").Text()] = mappings
	}
}

// locate finds what a file names. A remote file reaches no local one, nor an archive anything outside it.
func (t *importer) locate(from *unit, written string) (string, error) {
	switch {
	case written == "":
		return "", errors.New("expected the name of a file")
	case isURL(from.name) || isURL(written):
		base, _ := url.Parse(from.name)
		address, err := cmp.Or(base, &url.URL{}).Parse(written)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.User != nil {
			return "", errors.New("expected a path, or an http or https URL without credentials")
		}
		return address.String(), nil
	case filepath.IsAbs(written) && t.within == "":
		return written, nil
	case filepath.IsAbs(written):
		return filepath.Join(t.within, filepath.Clean(written)), nil
	}
	path := filepath.Join(filepath.Dir(from.name), written)
	if t.within == "" {
		return path, nil
	}
	if inside, _ := filepath.Rel(t.within, path); !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%q lies outside the archive", written)
	}
	if _, err := os.Stat(path); err != nil && filepath.IsLocal(written) { // an archive's paths may start at its root
		return filepath.Join(t.within, written), nil
	}
	return path, nil
}

func (t *importer) fetch(name string) (foreign.File, error) {
	if !isURL(name) {
		file, err := t.Read(name)
		if err == nil && t.within == "" {
			t.doc.Files = append(t.doc.Files, name)
		}
		return file, err
	} else if !t.AllowRemote {
		return nil, fmt.Errorf("%s is remote, and is fetched only with --allow-remote", name)
	}
	text, err := download(name)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", name, err)
	}
	return syntax.NewSource(name, strings.TrimPrefix(text, "\ufeff")), nil
}

func download(address string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), remoteTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answers %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxRemoteSize+1))
	if len(data) > MaxRemoteSize {
		return "", fmt.Errorf("it is over the limit of %d MiB", MaxRemoteSize>>20)
	}
	return string(data), err
}
