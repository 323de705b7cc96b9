package tosca_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"consolas/lang"
	"consolas/lang/tosca"
)

func TestImports(t *testing.T) {
	spec, said := imported(lang.Options{}, write(t,
		"t.yaml", nodes+"    a: {type: 'x:App'}\n    b: {type: App}\nimports: [{file: types/x.yaml, namespace_prefix: x}, named: own.yaml]",
		"types/x.yaml", head+"imports: [x.yaml]\nnode_types: {App: {derived_from: Base}, Base: {interfaces: {Standard: {start: go.sh}}}}",
		"own.yaml", head+"imports: [t.yaml]\nnode_types: {App: {interfaces: {Standard: {start: own.sh}}}}"))
	want(t, spec+said, `file("types/go.sh")`, `file("own.sh")`)
}

func TestRemoteImports(t *testing.T) {
	var calls atomic.Int32
	files := map[string]string{
		"/a.yaml":     head + "imports: [b.yaml]",
		"/b.yaml":     head + "node_types: {App: {derived_from: Compute}}",
		"/local.yaml": head + "imports: ['file:///types.yaml']",
		"/large.yaml": head + strings.Repeat(" ", tosca.MaxRemoteSize),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); files[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(files[r.URL.Path]))
	}))
	defer server.Close()
	importing := func(name string) string {
		return write(t, "t.yaml", nodes+"    a: {type: App}\nimports: ['"+server.URL+name+"']")
	}
	_, said := imported(lang.Options{}, importing("/a.yaml"))
	if want(t, said, "only with --allow-remote"); calls.Load() > 0 {
		t.Error("a file was fetched unasked")
	}
	for name, result := range map[string]string{
		"/a.yaml": "component a extends OwnMachine", "/local.yaml": "an http or https URL", "/large.yaml": "over the limit", "/lost.yaml": "answers 404",
	} {
		spec, said := imported(lang.Options{AllowRemote: true}, importing(name))
		want(t, spec+said, result)
	}
}

type entry struct {
	name, text string
	mode       fs.FileMode
	size       uint64 // that it claims, if not 0
}

func archive(t *testing.T, entries ...entry) string {
	t.Helper()
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, e := range entries {
		header, create := &zip.FileHeader{Name: e.name}, w.CreateHeader
		if header.SetMode(e.mode | 0o644); e.size > 0 {
			header.UncompressedSize64, header.CompressedSize64, create = e.size, uint64(len(e.text)), w.CreateRaw
		}
		file, err := create(header)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.Write([]byte(e.text))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return write(t, "shop.csar", data.String())
}

func useCache(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("HOME", dir)
	return dir
}

func starting(script string) string {
	return nodes + "    a: {type: SoftwareComponent, interfaces: {Standard: {start: " + script + "}}}"
}

func TestArchives(t *testing.T) {
	useCache(t)
	meta := entry{name: "TOSCA-Metadata/TOSCA.meta", text: "CSAR-Version: 1.1\r\nEntry-Definitions: Definitions/t.yaml\r\n"}
	script := entry{name: "Scripts/a.sh", text: "echo hello"}
	for _, entries := range [][]entry{
		{meta, script, {name: "Definitions/t.yaml", text: starting("../Scripts/a.sh")}},
		{meta, script, {name: `Definitions\t.yaml`, text: starting("Scripts/a.sh")}},
		{script, {name: "t.yaml", text: starting("/Scripts/a.sh")}},
		{{name: "shop/a.sh", text: script.text}, {name: "shop/t.yml", text: starting("a.sh")}, {name: "__MACOSX/._shop"}},
	} {
		for range 2 { // the second finds it unpacked
			module, list := lang.Load([]string{archive(t, entries...)}, nil)
			if module == nil {
				t.Fatal(list)
			}
			text, err := os.ReadFile(module.Spec.Components[1].Run.Software.Scripts["start"].File)
			if string(text) != script.text || module.Spec.App != "shop" {
				t.Errorf("the script of %s is %q (%v)", module.Spec.App, text, err)
			}
		}
	}
}

func TestArchivesStayWithinTheirLimits(t *testing.T) {
	cache := useCache(t)
	good := entry{name: "t.yaml", text: starting("a.sh")}
	for message, entries := range map[string][]entry{
		`"../../out" would lie outside`: {good, {name: "../../out"}},
		`"/out" would lie outside`:      {good, {name: "/out"}},
		"is a link":                     {good, {name: "a.sh", text: "../out", mode: fs.ModeSymlink}},
		"more than the limit of 256":    {good, {name: "a", size: tosca.MaxUnpackedSize}},
		"not a valid zip":               {good, {name: "a", text: "more than it says", size: 1}},
		"lies outside the archive":      {{name: "t.yaml", text: starting("../out")}},
		`"../t.yaml" lie outside`:       {{name: "TOSCA.meta", text: "Entry-Definitions: ../t.yaml"}},
		"2 templates":                   {good, {name: "u.yaml", text: good.text}},
	} {
		_, said := imported(lang.Options{}, archive(t, entries...))
		want(t, said, message)
	}
	err := filepath.WalkDir(cache, func(path string, _ fs.DirEntry, err error) error {
		if name := filepath.Base(path); name == "out" || strings.HasPrefix(name, "draft") {
			t.Errorf("%s was left", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
