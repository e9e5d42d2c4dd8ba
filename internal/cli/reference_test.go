package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/mcmc/calibrate"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

var update = flag.Bool("update", false, "rewrite the tables of keys in docs/reference.md")

func TestReferenceHasEveryKey(t *testing.T) {
	const file, begin, end = "../../docs/reference.md", "<!-- keys: go test ./internal/cli -update -->\n", "\n<!-- end of keys -->"
	page, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, _ := strings.Cut(rest, end)
	var tables strings.Builder
	for _, spec := range kinds.Specs() {
		fmt.Fprintf(&tables, "\n### kind: %s\n\n", spec.Kind())
		own := keys.Of(spec)
		if spec.Kind() == calibrate.Kind.Name() {
			var lacking []string
			for _, key := range keys.Of(new(sampling.Spec)) {
				before := len(own)
				own = slices.DeleteFunc(own, func(k keys.Key) bool { return k.Name == key.Name })
				if len(own) == before {
					lacking = append(lacking, key.Name)
				}
			}
			fmt.Fprintf(&tables, "The keys of `mcmc`, but for `%s`; and:\n\n", strings.Join(lacking, "`, `"))
		}
		tables.WriteString("| Key | Value | Default | On resuming | Meaning |\n|---|---|---|---|---|\n")
		describeKeys(&tables, "", own)
	}
	want := before + begin + tables.String() + end + after
	if *update {
		err = os.WriteFile(file, []byte(want), 0o666)
	} else if want != string(page) {
		t.Error("docs/reference.md is out of date; run go test ./internal/cli -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func describeKeys(out *strings.Builder, prefix string, all []keys.Key) {
	for _, key := range all {
		value, fallback, resuming := strings.TrimSuffix(string(key.Shape())+", "+key.Range(), ", "), key.Shown, ""
		switch {
		case key.Enum != nil:
			value = "`" + strings.Join(key.Enum, "`, `") + "`" + strings.TrimPrefix(key.Choices(), strings.Join(key.Enum, ", "))
		case key.Path && key.Shape() == keys.Text:
			value = "a path"
		case key.Path && key.Shape() == keys.List:
			value = "one or more paths"
		case key.Shape() == keys.Duration:
			value = "a duration"
		}
		if key.Required {
			fallback = "required"
		} else if key.Default != "" {
			fallback = "`" + key.Default + "`"
		}
		if key.Grows {
			resuming = "may grow"
		} else if key.Changes {
			resuming = "may change"
		}
		help := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(key.Help)
		fmt.Fprintf(out, "| `%s%s` | %s | %s | %s | %s |\n", prefix, key.Name, value, fallback, resuming, help)
		describeKeys(out, prefix+key.Name+".NAME.", key.Inner())
	}
}
