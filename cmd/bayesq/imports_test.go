package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/bayesq/bayesq/"

// The machinery, from the bottom up. No package reaches one that comes later.
var tiers = []string{
	"internal/files/store", "internal/cluster/task", "internal/cluster/run", "internal/report", "internal/cluster/plan",
	"internal/kinds", "worker", "coordinator", "internal/cli", "cmd",
}

var (
	kindFolders = []string{"internal/mcmc", "internal/ngram", "internal/bo", "internal/bayes"}
	// mathematics is what the machinery must know nothing of.
	mathematics = slices.Concat(kindFolders, []string{"pkg", "internal/stan", "internal/vec", "internal/kinds"})
	machinery   = append([]string{"internal/spec", "internal/cluster", "internal/base/progress"}, tiers...)
)

// neverReaches lists what a package may not import, even through others. A name covers all that is under it.
var neverReaches = map[string][]string{
	"internal/cluster":       mathematics,
	"internal/files":         append([]string{"internal/cluster", "internal/spec"}, mathematics...),
	"internal/spec":          append([]string{"internal/cluster"}, mathematics...),
	"internal/report":        mathematics,
	"internal/base":          slices.Concat(kindFolders, tiers, []string{"pkg", "internal/files", "internal/spec", "internal/cluster"}),
	"internal/base/limits":   {module},
	"internal/cluster/queue": append([]string{"internal/spec"}, tiers[1:]...),
	"internal/files/table":   machinery,
	"pkg":                    machinery,
	"pkg/mcmc":               {"pkg/stan", "internal/stan", "internal/files"},
	"internal/stan":          machinery,
	"internal/vec":           append([]string{"pkg", "internal/stan"}, machinery...),
}

// neverImports lists what a package reaches only through internal/kinds.
var neverImports = map[string][]string{
	"coordinator": append([]string{"pkg", "internal/cluster/probe"}, kindFolders...),
	"worker":      append([]string{"pkg", "internal/cluster/probe"}, kindFolders...),
}

// onlyImportedBy lists the packages that alone may import another.
var onlyImportedBy = map[string][]string{
	"internal/cluster/queue":   {"worker", "coordinator", "internal/cli", "internal/cluster/host", "internal/cluster/service", "internal/cluster/jobs"},
	"internal/testing/clitest": {"internal/testing", "bench"},
	"github.com/nats-io":       {"internal/cluster/queue"},
	"github.com/aws":           {"internal/files/store", "internal/testing/clitest"},
	"github.com/spf13":         {"internal/cli"},
	"go.yaml.in":               {"internal/spec/keys", "internal/testing/clitest"},
	"golang.org/x/term":        {"internal/base/progress", "internal/cli"},
}

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func TestImportRules(t *testing.T) {
	imports := readImports(t)
	if !slices.Contains(imports["coordinator"], "internal/cluster/queue") {
		t.Fatal("the imports were not read")
	}
	for pkg, direct := range imports {
		for restricted, allowed := range onlyImportedBy {
			if slices.ContainsFunc(direct, func(other string) bool { return under(other, restricted) }) && !under(pkg, allowed...) {
				t.Errorf("%s imports %s, which is only for %v", pkg, restricted, allowed)
			}
		}
		for _, other := range direct {
			if under(other, neverImports[pkg]...) {
				t.Errorf("%s imports %s directly", pkg, other)
			}
		}
		var forbidden []string
		for root, roots := range neverReaches {
			if under(pkg, root) {
				forbidden = append(forbidden, roots...)
			}
		}
		if tier := slices.Index(tiers, pkg); tier >= 0 {
			forbidden = append(forbidden, tiers[tier+1:]...)
		}
		reached := slices.Clone(direct)
		for i := 0; i < len(reached); i++ {
			if _, ours := imports[reached[i]]; under(reached[i], forbidden...) || ours && slices.Contains(forbidden, module) {
				t.Errorf("%s reaches %s", pkg, reached[i])
			}
			for _, next := range imports[reached[i]] {
				if !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
	}
}

// readImports returns what each package imports on any platform, without its tests. Ours go by their folders.
func readImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		found := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			if other := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module); !slices.Contains(found, other) {
				found = append(found, other)
			}
		}
		imports[path.Dir(name)] = found
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}
