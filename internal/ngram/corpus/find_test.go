package corpus

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindNamesWhatItPassesOver(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range strings.Fields(`
		books/b.txt books/LICENSE.txt books/notice.txt books/guide.md books/sub/c.gz books/.DS_Store books/_SUCCESS books/.git/x
		books/run/.bayesq/lock books/run/a.txt
		set/README.md set/SHA256SUMS set/load.py set/dataset_infos.json set/a.jsonl set/a.jsonl.md5 set/more/b.parquet set/extra.txt
		card/README.md`) {
		must(0, os.MkdirAll(filepath.Dir(name), 0o700))
		must(0, os.WriteFile(name, nil, 0o600))
	}
	for _, c := range []struct{ patterns, files, passedOver string }{
		{"books", "books/b.txt books/guide.md books/notice.txt books/sub/c.gz", "books/.DS_Store books/.git books/_SUCCESS books/run (a run folder) books/LICENSE.txt"},
		{"books/**/*.txt", "books/b.txt books/notice.txt", "books/run (a run folder) books/LICENSE.txt"},
		{"books/run/*.txt books/LICENSE.txt", "books/run/a.txt books/LICENSE.txt", ""},
		{"set", "set/a.jsonl set/extra.txt set/more/b.parquet", "set/README.md set/SHA256SUMS set/a.jsonl.md5 set/dataset_infos.json set/load.py"},
		{"set/README.md set/a.jsonl", "set/a.jsonl", "set/README.md"},
		{"*/README.md", "card/README.md set/README.md", ""},
	} {
		found := must(Find(t.Context(), strings.Fields(c.patterns)))
		join := func(names []string) string { return filepath.ToSlash(strings.Join(names, " ")) }
		if files, passedOver := join(found.Files), join(found.PassedOver().Names); files != c.files || passedOver != c.passedOver {
			t.Errorf("%s found %s, and passed over %s", c.patterns, files, passedOver)
		}
	}
	if _, err := Find(t.Context(), []string{"card"}); err == nil || !strings.Contains(err.Error(), "README.md") {
		t.Errorf("a folder without text gave %v", err)
	}
}

func TestATarNamesWhatItPassesOver(t *testing.T) {
	data := tarOf("d/LICENSE", "a", "d/a.txt", "b", "__MACOSX/d/._a.txt", "c")
	passedOver := must(ReadStream("a.tar", strings.NewReader(data), Format{}, func(Input) error { return nil }))
	if got := strings.Join(passedOver.Names, " "); got != "a.tar/d/LICENSE a.tar/__MACOSX/d/._a.txt" {
		t.Errorf("passed over %s", got)
	}
}
