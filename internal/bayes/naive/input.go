package naive

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/tablefile"
	"github.com/bayesq/bayesq/internal/files/textio"
)

const batchBytes = 4 << 20

// ReadFile yields the examples of a table in batches, and stops after an error.
func (s Schema) ReadFile(ctx context.Context, path string) iter.Seq2[*Examples, error] {
	return func(yield func(*Examples, error) bool) {
		reader, err := tablefile.Open(ctx, path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer reader.Close()
		s.readTable(path, reader, yield)
	}
}

// ReadStream is like ReadFile. If the schema's one feature is a text, and the
// stream is not a table with that column, each of its lines is an example.
func (s Schema) ReadStream(name string, in io.Reader) iter.Seq2[*Examples, error] {
	return func(yield func(*Examples, error) bool) {
		if s.isTextOnly() {
			var start bytes.Buffer
			probe, err := table.NewReader(name, io.TeeReader(in, &start))
			in = io.MultiReader(&start, in)
			if err != nil || probe.Select(s.Features[0].Name) != nil {
				s.readLines(name, in, yield)
				return
			}
		}
		reader, err := table.NewReader(name, in)
		if err != nil {
			yield(nil, err)
			return
		}
		s.readTable(name, reader, yield)
	}
}

func (s Schema) isTextOnly() bool { return len(s.Features) == 1 && isText(s.Features[0].Kind) }

// selectColumns keeps the features, which must all be there, and the label if it is.
func (s Schema) selectColumns(reader *table.Reader) error {
	var names []string
	for _, feature := range s.Features {
		names = append(names, feature.Name)
	}
	if reader.Select(append(names, s.Label)...) == nil {
		return nil
	}
	err := reader.Select(names...)
	if err != nil && s.isTextOnly() {
		return fmt.Errorf("%w\nIf it is plain text with an example on each line, give it on standard input", err)
	}
	return err
}

func (s Schema) readTable(name string, reader *table.Reader, yield func(*Examples, error) bool) {
	if err := s.selectColumns(reader); err != nil {
		yield(nil, err)
		return
	}
	for first := true; ; first = false {
		batch, err := reader.Next(batchBytes)
		if errors.Is(err, io.EOF) {
			if first {
				yield(nil, fmt.Errorf("%s has no rows below its header", name))
			}
			return
		}
		var examples *Examples
		if err == nil {
			examples, err = s.Bind(batch)
		}
		if !yield(examples, err) || err != nil {
			return
		}
	}
}

func (s Schema) readLines(name string, in io.Reader, yield func(*Examples, error) bool) {
	in, err := archive.Decompress(name, in)
	if err == nil {
		in, err = textio.NewLineReader(in)
	}
	if err != nil {
		yield(nil, err)
		return
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, limits.TableRowBytes)
	e := s.newExamples(1)
	for line := 1; lines.Scan(); line++ {
		problem := ""
		if text := lines.Bytes(); !utf8.Valid(text) {
			problem = "this is not UTF-8 text"
		} else if line == 1 && textio.IsJSON(text) {
			problem = "this is JSON, but not with the field that is needed"
		}
		if problem != "" {
			yield(nil, fmt.Errorf("%s:%d: %s; give an example on each line, or a table with the column %q", name, line, problem, s.Features[0].Name))
			return
		}
		e.columns[0].texts = []string{lines.Text()}
		if !yield(e, nil) {
			return
		}
	}
	if err := lines.Err(); err != nil {
		yield(nil, fmt.Errorf("%s: %w", name, err))
	}
}
