package ngram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/spec"
)

// ngramInputs finds, fingerprints and cuts the files of a job.
type ngramInputs struct {
	su     *plan.Setup
	format corpus.Format
	paths  map[string]string
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*Spec)
	in := &ngramInputs{su, corpus.Format{TextField: spec.TextField, Encoding: spec.Encoding, SkipInvalid: spec.SkipInvalid}, map[string]string{}}
	counts, err := in.earlierRuns(ctx, spec)
	if err != nil {
		return nil, err
	}
	text, total, err := in.find(ctx, "corpus", spec.Corpus)
	if err != nil {
		return nil, err
	}
	total += estimate.TextBytes(counts)
	shardBytes := estimate.ShardBytes(total)
	pieces, err := in.cut(ctx, text, shardBytes)
	if err != nil {
		return nil, err
	}
	dev, err := in.pieces(ctx, "dev", spec.Dev, shardBytes)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(in.tryFirstRecord(ctx, pieces), in.tryFirstRecord(ctx, dev)); err != nil {
		return nil, err
	}
	var vocab []estimate.Piece
	if spec.Vocab != "" {
		if vocab, err = in.pieces(ctx, "vocab", []string{spec.Vocab}, shardBytes); err != nil {
			return nil, err
		}
	}
	su.StoreBytes = estimate.StoreBytes(total, spec.Order)
	space := su.StoreBytes
	if spec.ARPA {
		space += estimate.ARPABytes(total, spec.Order)
	}
	if space > 1e9 {
		su.Show(progress.Note(fmt.Sprintf("This run may need about %.1f GB of disk space.", float64(space)/1e9)))
	}
	return &ngramPlan{estimate.NewPlan(append(pieces, counts...), dev, vocab, shardBytes), ngramOptions(spec, in.format), in.paths, spec.ARPA}, nil
}

func ngramOptions(spec *Spec, format corpus.Format) estimate.Options {
	return estimate.Options{
		Settings: lmfile.Settings{
			Smoothing: lmfile.Smoothing(spec.Smoothing), Tokenizer: spec.Tokenizer, Lowercase: spec.Lowercase,
			Split: lmfile.Split(spec.Split), BlankLines: spec.BlankLines,
		},
		Order: spec.Order, K: spec.K, Weights: spec.Weights, Prune: spec.Prune, MinCount: spec.MinCount,
		VocabSize: spec.VocabSize, Format: format, Words: spec.Words, Partitions: spec.Partitions,
		StrictDiscounts: spec.StrictDiscounts,
	}
}

// find returns the names of the files of one key, and about how much text they hold.
func (in *ngramInputs) find(ctx context.Context, key string, patterns []string) (names []string, total int64, err error) {
	if names, err = corpus.Find(ctx, patterns); err != nil {
		return nil, 0, err
	}
	for i, path := range names {
		if path == corpus.Stdin {
			names[i] = corpus.StdinName
		}
		if corpus.IsStream(path) {
			if path, err = in.save(path); err != nil {
				return nil, 0, err
			}
		}
		if ext := archive.ContentExt(path); ext == ".csv" || ext == ".tsv" {
			in.su.Warn("%s files are read as plain text, header and all columns included; to train on one column, save it as JSON Lines or Parquet", ext)
		}
		in.paths[names[i]] = path
		if err := in.su.NoteFile(ctx, fmt.Sprintf("%s file %d (%s)", key, i+1, filepath.Base(names[i])), path); err != nil {
			return nil, 0, err
		}
	}
	whole, err := in.cut(ctx, names, math.MaxInt64)
	if err == nil && len(names) > 0 && len(whole) == 0 {
		err = fmt.Errorf("%s is empty", names[0])
	}
	return names, estimate.TextBytes(whole), err
}

func (in *ngramInputs) pieces(ctx context.Context, key string, patterns []string, size int64) ([]estimate.Piece, error) {
	names, _, err := in.find(ctx, key, patterns)
	if err != nil {
		return nil, err
	}
	return in.cut(ctx, names, size)
}

// save copies a pipe to a file, which tasks can read by ranges and more than once.
func (in *ngramInputs) save(path string) (string, error) {
	stream := cmp.Or[io.Reader](in.su.Stdin, os.Stdin)
	if path != corpus.Stdin {
		pipe, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer pipe.Close()
		stream = pipe
	}
	f, err := os.CreateTemp(in.su.TempDir, "input-*")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, stream)
	return f.Name(), errors.Join(err, f.Close())
}

func (in *ngramInputs) cut(ctx context.Context, names []string, size int64) (pieces []estimate.Piece, _ error) {
	for _, name := range names {
		f, err := store.OpenFile(ctx, in.paths[name])
		if err != nil {
			return nil, err
		}
		ranges, err := corpus.Cut(name, f, in.format, size)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		for _, r := range ranges {
			pieces = append(pieces, estimate.Piece{File: name, Range: r})
		}
	}
	return pieces, nil
}

// tryFirstRecord finds a wrong text_field or encoding before there is a run folder to replace.
func (in *ngramInputs) tryFirstRecord(ctx context.Context, pieces []estimate.Piece) error {
	if len(pieces) == 0 {
		return nil
	}
	piece := pieces[0]
	f, err := store.OpenFile(ctx, in.paths[piece.File])
	if err != nil {
		return err
	}
	defer f.Close()
	records, err := corpus.Open(piece.File, f, piece.Range, in.format)
	if err == nil && !in.format.SkipInvalid {
		_, err = records.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// earlierRuns returns the counts of the runs in from, and gives the job their order and way of reading text.
func (in *ngramInputs) earlierRuns(ctx context.Context, spec *Spec) (pieces []estimate.Piece, _ error) {
	j := in.su.Job
	for i, location := range spec.From {
		folder, err := run.Open(ctx, location)
		if err != nil {
			return nil, err
		}
		if sameFolder(location, in.su.Out) {
			return nil, j.Errorf("from", "%s would be replaced by the run that reads it; choose another --out", location)
		}
		earlier, err := lmfile.OpenRun(location, func(name string) (lmfile.File, error) { return folder.OpenFile(ctx, name) })
		if err != nil {
			return nil, err
		}
		if i == 0 {
			inherit(j, "tokenizer", &spec.Tokenizer, earlier.Tokenizer)
			inherit(j, "lowercase", &spec.Lowercase, earlier.Lowercase)
			inherit(j, "split", &spec.Split, string(earlier.Split))
			inherit(j, "blank_lines", &spec.BlankLines, earlier.BlankLines)
			inherit(j, "order", &spec.Order, earlier.Order)
		}
		switch {
		case earlier.Pruned:
			return nil, j.Errorf("from", "%s is pruned, so some of its counts are gone; train it again without prune", location)
		case earlier.Order < spec.Order:
			return nil, j.Errorf("from", "%s has counts only up to order %d; set order: %d", location, earlier.Order, earlier.Order)
		case earlier.Tokenizer != spec.Tokenizer || earlier.Lowercase != spec.Lowercase:
			return nil, j.Errorf("from", "%s was counted with tokenizer: %s and lowercase: %t, and counts cannot be cut into other tokens", location, earlier.Tokenizer, earlier.Lowercase)
		case string(earlier.Split) != spec.Split || earlier.BlankLines != spec.BlankLines:
			return nil, j.Errorf("from", "%s was counted with split: %s and blank_lines: %t, and counts cannot be cut into other sentences", location, earlier.Split, earlier.BlankLines)
		}
		for _, name := range earlier.Files() {
			in.paths[folder.Path(name)] = folder.Path(name)
			if err := in.su.NoteFile(ctx, fmt.Sprintf("%s of run %d in from", name, i+1), folder.Path(name)); err != nil {
				return nil, err
			}
		}
		pieces = slices.Concat(pieces, estimate.CountPieces(earlier, folder.Path))
	}
	return pieces, spec.CheckOrder(j)
}

func sameFolder(a, b string) bool {
	a, errA := store.Canonical(a)
	b, errB := store.Canonical(b)
	return errA == nil && errB == nil && a == b
}

func inherit[T any](j *spec.Job, key string, value *T, earlier T) {
	if !j.Given(key) {
		*value = earlier
	}
}
