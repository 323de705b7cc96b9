package lang

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"consolas/lang/diag"
	"consolas/lang/foreign"
	"consolas/lang/kube/live"
	"consolas/lang/syntax"
	"consolas/lang/transit"
	"consolas/model"
)

// clusterScheme, before the name of a context or alone, stands for a live cluster among the files of a spec.
const clusterScheme = "kube://"

// loadCluster reports whether the path names a live cluster, and reads it if so.
func (l *loader) loadCluster(path string) bool {
	name, isCluster := strings.CutPrefix(path, clusterScheme)
	if !isCluster {
		return false
	}
	if text, err := live.Read(context.Background(), l.Kubeconfig, name); err != nil {
		l.diags.Add(diag.Errorf(diag.Place{}, "cannot read the cluster %s: %v", path, err))
	} else {
		l.manifests = append(l.manifests, syntax.NewSource(path, text))
	}
	return true
}

// running is the configuration that an imported cluster has now, or nil.
func (l *loader) running() *model.Config {
	if i := slices.IndexFunc(l.documents, func(d *foreign.Document) bool { return d.Running != nil }); i >= 0 {
		return l.documents[i].Running
	}
	return nil
}

// takeDefinitions takes the CloudTRANSIT files that lie directly in a folder, and reports whether there are any.
func (l *loader) takeDefinitions(dir string, files []foreign.File) (found bool) {
	for _, src := range files {
		if filepath.Dir(src.Name) == filepath.Clean(dir) && formatOf(src) == transitFormat {
			l.definitions, found = append(l.definitions, src), true
		}
	}
	return found
}

// importDefinitions reads the CloudTRANSIT files. One that is named alone finds its districts beside it.
func (l *loader) importDefinitions() {
	if len(l.definitions) == 0 {
		return
	}
	first := l.definitions[0].Name
	beside := filepath.Join(filepath.Dir(first), transit.DistrictsFile)
	if _, err := os.Stat(beside); err == nil && len(l.definitions) == 1 {
		if src := l.readNew(beside); src != nil {
			l.definitions = append(l.definitions, src)
		}
	}
	d, list := transit.Import(l.definitions, l.prices())
	l.addDocument(first, d, list)
}
