package cli

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/internal/keys"
)

func TestTableInEachFormat(t *testing.T) {
	rows := [][]any{{"中文", -1, rounded{0.12345, "%.2f"}}, {"=1+1", 20, math.Inf(-1)}, {"<a>\n", nil, float32(0.1)}}
	for format, want := range map[format]string{
		formatTable: "word   n     p\n中文  -1  0.12\n=1+1  20  -Inf\n<a>        0.1\n",
		formatCSV:   "word,n,p\n中文,-1,0.12345\n'=1+1,20,-Inf\n\"<a>\n\",,0.1\n",
		formatJSON: `[
  {"word": "中文", "n": -1, "p": 0.12345},
  {"word": "=1+1", "n": 20, "p": "-Infinity"},
  {"word": "<a>\n", "n": null, "p": 0.1}
]
`,
	} {
		var out bytes.Buffer
		if err := (&printer{format: format, out: &out}).table([]string{"word", "n", "p"}, rows); err != nil || out.String() != want {
			t.Errorf("%s gives %v and\n%s\nwant\n%s", format, err, &out, want)
		}
	}
}

func TestEveryCommandHasAnExampleThatItAccepts(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", " ")) {
			words, err := shellquote.Split(line)
			if err == nil && len(words) > 0 && words[0] == "bayesq" {
				err = accepts(words[1:])
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit((&app{}).rootCommand())
}

func accepts(args []string) error {
	for i, arg := range args {
		if arg == "|" || arg == ">" || arg == "<" || arg == "#" {
			args = args[:i]
			break
		}
	}
	cmd, rest, err := (&app{}).rootCommand().Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{"256M": 256 << 20, "1.5gb": 3 << 29, "2Gi": 2 << 30, "64 MiB": 64 << 20, "256": 0, "-1G": 0, "lots": 0} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %d and %v", text, got, err)
		}
	}
}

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
	for _, spec := range job.Kinds() {
		fmt.Fprintf(&tables, "\n### kind: %s\n\n| Key | Value | Default | On resuming | Meaning |\n|---|---|---|---|---|\n", spec.Kind())
		describeKeys(&tables, "", keys.Of(spec))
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
			value = "`" + strings.Join(key.Enum, "`, `") + "`"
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
