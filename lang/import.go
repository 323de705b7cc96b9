package lang

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/format"
)

// Import writes files of other formats as one formatted spec, to be saved in the folder dir.
// It names the catalogues of the options. The text is empty if there are errors.
func (o Options) Import(paths []string, dir string) (string, diag.List) {
	l := o.gather(paths)
	for _, f := range l.files {
		l.diags.Add(diag.Errorf(diag.InFile(f.Name), "this is no Compose, Kubernetes, TOSCA or CloudML file"))
	}
	if l.importOthers(dir); l.diags.HasErrors() {
		return "", l.diags
	}
	l.diags = append(l.diags, l.reportNotes(l.documents...)...)
	program := l.makeProgram(paths[0])
	if program == nil {
		return "", l.diags
	}
	var text strings.Builder
	comment(&text, "Imported from "+strings.Join(paths, ", ")+".")
	for _, d := range l.documents {
		for _, note := range d.Report(diag.Warning) {
			comment(&text, "- "+note.At.String()+": "+note.Message)
		}
	}
	fmt.Fprintf(&text, "\napp %s\n", foreign.Name(program.Spec.App))
	for _, ref := range l.catalogs {
		fmt.Fprintf(&text, "catalog %s\n", ref.written(dir))
	}
	for _, d := range l.documents {
		text.WriteString("\n" + d.Text())
	}
	formatted, list := format.Source("<import>", text.String())
	return formatted, append(l.diags, list...)
}

// written is how a spec in the folder dir names the catalogue.
func (ref catalogRef) written(dir string) string {
	if ref.path == "" && foreign.Name(ref.name) == ref.name {
		return ref.name
	} else if ref.path == "" || filepath.IsAbs(ref.path) {
		return foreign.Text(ref.name)
	}
	path, _ := filepath.Abs(ref.path) // it has been read
	dir, _ = filepath.Abs(dir)
	if relative, err := filepath.Rel(dir, path); err == nil {
		path = relative
	}
	return foreign.Text(path)
}

// comment writes a paragraph as comments. Nothing in the text can end one.
func comment(out *strings.Builder, text string) {
	const width = 120
	line := "//"
	for _, word := range strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if len(line)+1+len(word) > width && len(line) > len("//  ") {
			out.WriteString(line + "\n")
			line = "//  "
		}
		line += " " + word
	}
	out.WriteString(line + "\n")
}
