package scoring

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// Text is what a query reads.
type Text struct {
	Patterns []string // as for a corpus; standard input if there are none
	Format   corpus.Format
	Threads  int // 0 for the cores
	Stdin    io.Reader
	// Again makes pipes go through the copies of store.WithPipes. Else each line is answered as it comes.
	Again bool
	Warn  func(format string, args ...any)
}

// A File is a file that a query reads, or a member of one that is a tar.
type File struct {
	corpus.Input
	// AmongOthers is set unless the user named this file alone, so that output must say where a row is from.
	AmongOthers bool
	Threads     int
}

// Each calls use with each file, which use reads to its end.
func (t Text) Each(ctx context.Context, use func(File) error) error {
	if len(t.Patterns) == 0 {
		t.Patterns = []string{corpus.Stdin}
	}
	found, err := corpus.Find(ctx, t.Patterns)
	if err != nil {
		return err
	}
	threads := cmp.Or(max(t.Threads, 0), runtime.GOMAXPROCS(0))
	passedOver, alone := found.PassedOver(), len(t.Patterns) == 1 && slices.Equal(found.Files, t.Patterns)
	for _, path := range found.Files {
		members, err := t.read(ctx, path, func(in corpus.Input) error {
			err := use(File{in, !alone || in.Name != corpus.NameOf(path), threads})
			if err == nil && in.Skipped() > 0 {
				t.Warn("%s: lines skipped because they could not be read: %d", in.Name, in.Skipped())
			}
			return err
		})
		if err != nil {
			return err
		}
		passedOver.Add(members)
	}
	if passedOver.Count > 0 {
		t.Warn("%s", passedOver)
	}
	return nil
}

func (t Text) read(ctx context.Context, path string, use func(corpus.Input) error) (none corpus.PassedOver, _ error) {
	switch {
	case t.Again:
	case path == corpus.Stdin:
		return corpus.ReadStream(corpus.StdinName, t.Stdin, t.Format, use)
	case store.IsPipe(path):
		pipe, err := os.Open(path)
		if err != nil {
			return none, badinput.Wrap(err)
		}
		defer pipe.Close()
		return corpus.ReadStream(path, pipe, t.Format, use)
	}
	f, err := store.OpenFile(ctx, path)
	if err != nil {
		return none, badinput.Wrap(err)
	}
	defer f.Close()
	return corpus.Read(corpus.NameOf(path), f, corpus.Range{End: f.Size()}, t.Format, use)
}

// ErrAllSkipped is for text of which skip_invalid left nothing.
var ErrAllSkipped = badinput.Errorf("no line could be read; leave out skip_invalid (--skip-invalid) to see why")

// Map calls work with the texts of the records, on several threads, and use with the results in order.
func Map[T any](ctx context.Context, t Text, work func([][]byte) []T, use func(File, []corpus.Mapped[T]) error) error {
	var read, skipped int64
	err := t.Each(ctx, func(f File) error {
		defer func() { skipped += f.Skipped() }()
		return corpus.Map(ctx, f, f.Threads, work, func(batch []corpus.Mapped[T]) error {
			read += int64(len(batch))
			return use(f, batch)
		})
	})
	if err == nil && read == 0 && skipped > 0 {
		return ErrAllSkipped
	}
	return err
}

// Totals returns each scorer's score of the whole text, which it reads once. Blank lines
// count as empty sentences if blankLines is set, or for a scorer that was trained so.
func Totals(ctx context.Context, t Text, scorers []Scorer, blankLines bool) ([]ngram.Score, error) {
	totals := make([]ngram.Score, len(scorers))
	return totals, Map(ctx, t, func(texts [][]byte) [][]ngram.Score {
		scores := make([][]ngram.Score, len(texts))
		for _, s := range scorers {
			for i, score := range s.ScoreAll(texts) {
				if score.Words == 0 && !blankLines && !s.CountsBlankLines() {
					score = ngram.Score{}
				}
				scores[i] = append(scores[i], score)
			}
		}
		return scores
	}, func(_ File, batch []corpus.Mapped[[]ngram.Score]) error {
		for _, r := range batch {
			for i, score := range r.Result {
				totals[i].Add(score)
			}
		}
		return nil
	})
}
