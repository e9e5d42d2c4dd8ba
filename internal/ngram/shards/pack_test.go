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
	// Files that are found again are packed again, so no task's part starts where the pack does.
	if counts(many, "again", "--dev", many) != want {
		t.Error("the counts from the middle of the pack differ from those of one file")
	}
	write("many/07.txt", strings.Repeat("FILE f7 has a line\n", 21)[1:])
	if result := clitest.Run(t, "ngram", "train", many, "--order", "2", "-o", filepath.Join(dir, "local")); !strings.Contains(result.Stderr, "(07.txt) has changed") {
		t.Errorf("a change to a packed file gives %q", result.Stderr)
	}
}
