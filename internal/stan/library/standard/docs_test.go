package standard

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the list of functions in docs/stan.md")

func TestManualListsTheLibrary(t *testing.T) {
	const path, marker = "../../../../docs/stan.md", "<!-- generated -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), marker)
	want := functionList() + refusalList()
	if *update {
		if err := os.WriteFile(path, []byte(prose+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/stan.md is out of date; run this test with -update (-want +got):\n%s", diff)
	}
}

func TestNothingIsBothDefinedAndRefused(t *testing.T) {
	for _, name := range Table().Refused() {
		if Table().Signatures(name) != nil {
			t.Errorf("%s is both", name)
		}
	}
}

func code(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

// functionList groups the distributions by the suffixes that they have, and the other functions by initial.
func functionList() string {
	names := Table().Names()
	distributions := map[string][]string{}
	for _, name := range Table().Names() {
		distribution, ok := strings.CutSuffix(strings.Replace(name, "_lpmf", "_lpdf", 1), "_lpdf")
		if !ok {
			continue
		}
		var suffixes []string
		for _, suffix := range []string{"_lpdf", "_lpmf", "_cdf", "_lcdf", "_lccdf", "_rng"} {
			if i := slices.Index(names, distribution+suffix); i >= 0 {
				suffixes, names = append(suffixes, suffix), slices.Delete(names, i, i+1)
			}
		}
		distributions[code(suffixes)] = append(distributions[code(suffixes)], distribution)
	}
	byInitial := map[string][]string{}
	for _, name := range names {
		initial := strings.ToUpper(name[:1])
		byInitial[initial] = append(byInitial[initial], name)
	}
	return section("Distributions", "Suffixes", distributions) + section("Other functions", "Initial", byInitial)
}

func refusalList() string {
	byReason := map[string][]string{}
	for _, name := range Table().Refused() {
		reason, _ := Table().Refusal(name)
		byReason[reason] = append(byReason[reason], name)
	}
	return section("Refused by name", "Message", byReason)
}

func section(title, heading string, groups map[string][]string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n| %s | Names |\n|---|---|\n", title, heading)
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(&b, "| %s | %s |\n", key, code(groups[key]))
	}
	return b.String()
}
