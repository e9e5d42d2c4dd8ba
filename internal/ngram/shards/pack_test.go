package shards_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestManySmallFilesCountAsTheirTextDoes(t *testing.T) {
	dir, whole := t.TempDir(), ""
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	// One file is empty, one is too large to pack, and the rest cross the end of the pack's first block.
	for i := range 60 {
		text := strings.Repeat(fmt.Sprintf("file f%d has a line\n", i), 3*i)
		if i == 30 {
			text = strings.Repeat(text, 100)
		}
		write(fmt.Sprintf("many/%02d.txt", i), strings.TrimSuffix(text, "\n"))
		whole += text
	}
	counts := func(corpus, out string, flags ...string) string {
		clitest.OK(t, append([]string{"ngram", "train", corpus, "--order", "2", "-o", filepath.Join(dir, out)}, flags...)...)
		return clitest.OK(t, "ngram", "export", filepath.Join(dir, out), "--as", "counts").Stdout
	}
	many, want := filepath.Join(dir, "many"), counts(write("one.txt", whole), "one")
	if counts(many, "local") != want || counts(many, "sent", "--nats", clitest.StartCluster(t, 1).URL) != want {
		t.Error("the counts differ from those of one file")
	}
	// A filter reads each file by itself, from its place in the pack.
	clitest.OK(t, "ngram", "filter", filepath.Join(dir, "one"), many, "--keep", "100%", "-o", filepath.Join(dir, "filtered"))
	if kept, _ := os.ReadFile(filepath.Join(dir, "filtered", "kept", "41.txt")); string(kept)+"\n" != strings.Repeat("file f41 has a line\n", 123) {
		t.Errorf("a filter that keeps all of a packed file gives %q", kept)
	}
	write("many/07.txt", strings.Repeat("FILE f7 has a line\n", 21)[1:])
	if result := clitest.Run(t, "ngram", "train", many, "--order", "2", "-o", filepath.Join(dir, "local")); !strings.Contains(result.Stderr, "(07.txt) has changed") {
		t.Errorf("a change to a packed file gives %q", result.Stderr)
	}
	write("many/08.jsonl", "{\"text\": \"a\"}\nnot JSON\n")
	if result := clitest.Run(t, "ngram", "train", many, "-o", filepath.Join(dir, "bad")); !strings.Contains(result.Stderr, "08.jsonl:2: not a JSON object") {
		t.Errorf("a bad record in a packed file gives %q", result.Stderr)
	}
}
