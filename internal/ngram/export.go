package ngram

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
)

// exportForms matches the start of an export of each form, which may end within a line.
var exportForms = map[string]*regexp.Regexp{
	"arpa":   regexp.MustCompile(`\A(\s*\\data\\\s+ngram |# bayesq 1 \{)`),
	"counts": regexp.MustCompile(`\A([^\t\n]+\t[0-9]+\n)+[^\n]*\z`),
	"words":  regexp.MustCompile(`\A([^ \t\r\n]+\n)+[^ \t\n]*\z`),
}

// Export writes one form of a model to a file, compressed if its name says so. The forms are arpa, counts and words.
func Export(ctx context.Context, location, form, model string, write func(io.Writer) error) error {
	recognize := func(f store.File) run.Origin {
		content, err := archive.Decompress(location, io.NewSectionReader(f, 0, f.Size()))
		// A table with no spaces in it would pass for a list of words.
		if err != nil || form == "words" && slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl"}, archive.ContentExt(location)) {
			return run.Foreign
		}
		head, err := io.ReadAll(io.LimitReader(content, 64<<10))
		if err != nil || !exportForms[form].Match(head) {
			return run.Foreign
		}
		return run.Alike
	}
	return run.Export{Reads: []string{model}, Recognize: recognize}.Write(ctx, location, func(w io.Writer) error {
		compressed, err := archive.Compress(location, w)
		if err != nil {
			return err
		}
		return errors.Join(write(compressed), compressed.Close())
	})
}
