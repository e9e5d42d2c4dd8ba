package estimate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A folderCluster runs tasks one by one, through JSON as the queue does, over a folder store.
type folderCluster struct {
	dir    string
	store  store.Store
	memory int64
	blobs  int
	files  map[string]string // published
}

func (c *folderCluster) env(ctx context.Context) Env {
	return Env{
		Create: func(label string) (BlobWriter, error) {
			c.blobs++
			return store.CreateBlob(ctx, c.store, fmt.Sprint(label, c.blobs), store.Volatile)
		},
		Open:      func(b Blob) (io.ReadCloser, error) { return store.OpenBlob(ctx, c.store, b) },
		OpenInput: func(name string) (store.File, error) { return store.OpenFile(ctx, name) },
		Advance:   func(int64) {},
		TempDir:   func() (string, error) { return c.dir, nil },
		Memory:    c.memory,
	}
}

func throughJSON[T any](v T) (result T) {
	check(json.Unmarshal(must(json.Marshal(v)), &result))
	return result
}

func (c *folderCluster) Run(ctx context.Context, stage Stage) (outcomes []Outcome, _ error) {
	for i, task := range stage.Tasks {
		out, err := c.env(ctx).Run(ctx, throughJSON(task))
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, throughJSON(out))
		if stage.Each != nil {
			check(stage.Each(ctx, i, outcomes[i]))
		}
	}
	return outcomes, nil
}

func (c *folderCluster) Release(ctx context.Context, blobs ...Blob) {
	for _, b := range blobs {
		check(c.store.Delete(ctx, b.Name))
	}
}

func (c *folderCluster) Publish(_ context.Context, blob Blob, name string) error {
	c.files[name] = filepath.Join(c.dir, blob.Name)
	return nil
}

func (c *folderCluster) Open(ctx context.Context, name string) (lmfile.File, error) {
	return store.OpenFile(ctx, c.files[name])
}

// A layout is all that may vary without changing the model.
type layout struct {
	ShardBytes, BatchBytes, Memory int64
	ChunkWords, Partitions         int
	MinWordMemory                  int64 // 0 for the usual
	FewestRanges                   int   // likewise
}

var roomy = layout{1 << 20, 1 << 21, 1 << 26, 1 << 18, 0, 0, 0}

type texts struct{ corpus, dev, vocab string }

// A trained model, with the paths of its files.
type trained struct {
	*lmfile.Run
	Warnings []string
	files    map[string]string
}

func train(t *testing.T, in texts, counts []Piece, l layout, options Options) (*trained, error) {
	dir := t.TempDir()
	cut := func(name, text string) (pieces []Piece) {
		path := filepath.Join(dir, name)
		check(os.WriteFile(path, []byte(text), 0o600))
		f := must(store.OpenFile(t.Context(), path))
		defer f.Close()
		for _, r := range must(corpus.Cut(path, f, options.Format, l.ShardBytes)) {
			pieces = append(pieces, Piece{File: path, Range: r})
		}
		return pieces
	}
	plan := NewPlan(append(cut("corpus.txt", in.corpus), counts...), cut("dev.txt", in.dev), cut("vocab.txt", in.vocab), l.ShardBytes)
	plan.BatchBytes, plan.ChunkWords, options.Partitions = l.BatchBytes, l.ChunkWords, l.Partitions
	plan.MinWordMemory = cmp.Or(l.MinWordMemory, plan.MinWordMemory)
	plan.FewestRanges = cmp.Or(l.FewestRanges, plan.FewestRanges)
	c := &folderCluster{dir: dir, store: must(store.At(dir)), memory: l.Memory, files: map[string]string{}}
	result, err := Train(t.Context(), c, plan, options)
	if err != nil {
		return nil, err
	}
	open := func(name string) (lmfile.File, error) { return c.Open(t.Context(), name) }
	return &trained{&lmfile.Run{Summary: result.Summary, Open: open}, result.Warnings, c.files}, nil
}

type entry struct {
	count         int64
	prob, backoff float64
}

// entries returns every n-gram of a model by its text.
func entries(t *testing.T, model lmfile.Source) map[string]entry {
	all, words := map[string]entry{}, must(model.Vocab())
	for order := 1; order <= len(model.Header().Ngrams); order++ {
		check(model.Read(order, func(rows *lmfile.Rows) error {
			for i := range rows.Len() {
				var e entry
				if len(rows.Count) > 0 {
					e.count = rows.Count[i]
				}
				if len(rows.Prob) > 0 {
					e.prob, e.backoff = float64(rows.Prob[i]), float64(rows.Backoff[i])
				}
				text := string(words.Join(nil, rows.IDs(nil, i)))
				if _, repeated := all[text]; repeated {
					t.Errorf("%q is written twice", text)
				}
				all[text] = e
			}
			return nil
		}))
	}
	return all
}

func lines(sentences [][]string) string {
	return strings.Join(each(sentences, func(s []string) string { return strings.Join(s, " ") }), "\n")
}
