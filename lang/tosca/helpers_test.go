package tosca_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"consolas/lang"
	"consolas/lang/diag"
)

const (
	head     = "tosca_definitions_version: tosca_simple_yaml_1_3\n"
	topology = head + "topology_template:\n"
	nodes    = topology + "  node_templates:\n"
)

// write saves files, given as name and text in turn, and returns the path of the first.
func write(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

// imported gives the spec on one line, or nothing, and the diagnostics.
func imported(o lang.Options, path string) (spec, said string) {
	spec, list := o.Import([]string{path}, filepath.Dir(path))
	var out strings.Builder
	diag.Render(&out, list, false)
	return strings.Join(strings.Fields(spec), " "), out.String()
}

func want(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}
