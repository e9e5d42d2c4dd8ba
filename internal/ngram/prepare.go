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
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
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
	earlier, counts, err := in.openEarlier(ctx, spec)
	if err != nil {
		return nil, err
	}
	options := ngramOptions(spec, in.format)
	if len(earlier) > 0 {
		if options.Normalize, err = earlier.normalize(su.Job); err != nil {
			return nil, err
		}
	}
	text, total, err := in.findText(ctx, "corpus", spec.Corpus)
	if err != nil {
		return nil, err
	}
	total += estimate.TextBytes(counts)
	shardBytes := estimate.ShardBytes(total)
	pieces, err := in.cut(ctx, text, in.format, shardBytes)
	if err != nil {
		return nil, err
	}
	devText, _, err := in.findText(ctx, "dev", spec.Dev)
	if err != nil {
		return nil, err
	}
	dev, err := in.cut(ctx, devText, in.format, shardBytes)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(in.tryFirstRecords(ctx, pieces), in.tryFirstRecords(ctx, dev)); err != nil {
		return nil, err
	}
	vocab, err := in.vocabulary(ctx, spec, earlier, &options)
	if err != nil {
		return nil, err
	}
	su.StoreBytes = estimate.StoreBytes(total, spec.Order)
	space := su.StoreBytes
	if spec.ARPA {
		space += estimate.ARPABytes(total, spec.Order)
	}
	if space > 1e9 {
		su.Show(progress.Note(fmt.Sprintf("This run may need about %.1f GB of disk space.", float64(space)/1e9)))
	}
	return &ngramPlan{estimate.NewPlan(append(pieces, counts...), dev, vocab, shardBytes), options, in.paths, spec.ARPA}, nil
}

func ngramOptions(spec *Spec, format corpus.Format) estimate.Options {
	return estimate.Options{
		Settings: lmfile.Settings{
			Smoothing: lmfile.Smoothing(spec.Smoothing), Tokenizer: spec.Tokenizer, Lowercase: spec.Lowercase,
			Split: lmfile.Split(spec.Split), BlankLines: spec.BlankLines, Normalize: !spec.Verbatim,
		},
		Order: spec.Order, K: spec.K, Weights: spec.Weights, Prune: spec.Prune, MinCount: spec.MinCount,
		VocabSize: spec.VocabSize, Format: format, Words: spec.Words, Partitions: spec.Partitions,
		StrictDiscounts: spec.StrictDiscounts,
	}
}

// vocabulary returns the list of words that the job gives or inherits, if any, and completes the options.
func (in *ngramInputs) vocabulary(ctx context.Context, spec *Spec, earlier earlierRuns, options *estimate.Options) ([]estimate.Piece, error) {
	var words []string
	var err error
	if spec.Vocab == "" {
		options.Earlier, words, err = earlier.inheritVocabulary(in.su.Job, spec)
	} else if words, err = in.readVocab(ctx, spec.Vocab, ngram.Tokenizer{Lowercase: options.Lowercase, Normalize: options.Normalize}); err == nil {
		options.Earlier.Listed = slices.ContainsFunc(earlier, isNarrowed)
		err = earlier.checkListed(in.su.Job, words)
	}
	if err != nil || len(words) == 0 {
		return nil, err
	}
	// By this name, and with a blank first line, the list cannot be taken for anything but text.
	const name = "the words of vocab.txt"
	path, err := in.saveCopy(strings.NewReader("\n" + strings.Join(words, "\n")))
	if err != nil {
		return nil, err
	}
	in.paths[name], in.su.Files = path, append(in.su.Files, path)
	return in.cut(ctx, []string{name}, corpus.Format{}, math.MaxInt64)
}

func (in *ngramInputs) readVocab(ctx context.Context, pattern string, tokenizer ngram.Tokenizer) (words []string, _ error) {
	names, err := in.find(ctx, "vocab", []string{pattern})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		f, err := store.OpenFile(ctx, in.paths[name])
		if err != nil {
			return nil, err
		}
		text, err := corpus.ReadVocab(name, io.NewSectionReader(f, 0, f.Size()), in.format.Encoding)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		words = append(words, tokenizer.Tokens(string(text))...)
	}
	return words, nil
}

// find fingerprints the files of one key, and returns their names.
func (in *ngramInputs) find(ctx context.Context, key string, patterns []string) ([]string, error) {
	found, err := corpus.Find(ctx, patterns)
	if err != nil {
		return nil, err
	}
	if others := found.PassedOver(); others.Count > 0 {
		in.su.Warn("%s", others)
	}
	names := found.Files
	for i, path := range names {
		if path == corpus.Stdin {
			names[i] = corpus.StdinName
		}
		if saved, ok := in.paths[names[i]]; ok {
			path = saved
		} else if corpus.IsStream(path) {
			if path, err = in.save(path); err != nil {
				return nil, err
			}
		}
		in.paths[names[i]] = path
		if err := in.su.NoteFile(ctx, fmt.Sprintf("%s file %d (%s)", key, i+1, filepath.Base(names[i])), path); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// findText is find for files of text. It also returns about how much they hold.
func (in *ngramInputs) findText(ctx context.Context, key string, patterns []string) (names []string, total int64, err error) {
	if names, err = in.find(ctx, key, patterns); err != nil {
		return nil, 0, err
	}
	whole, err := in.cut(ctx, names, in.format, math.MaxInt64)
	if err == nil && len(names) > 0 && len(whole) == 0 {
		err = fmt.Errorf("%s is empty", names[0])
	}
	return names, estimate.TextBytes(whole), err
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
	return in.saveCopy(stream)
}

func (in *ngramInputs) saveCopy(stream io.Reader) (string, error) {
	f, err := os.CreateTemp(in.su.TempDir, "input-*")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, stream)
	return f.Name(), errors.Join(err, f.Close())
}

func (in *ngramInputs) cut(ctx context.Context, names []string, format corpus.Format, size int64) (pieces []estimate.Piece, _ error) {
	for _, name := range names {
		f, err := store.OpenFile(ctx, in.paths[name])
		if err != nil {
			return nil, err
		}
		ranges, err := corpus.Cut(name, f, format, size)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		for _, r := range ranges {
			pieces = append(pieces, estimate.Piece{File: name, Range: r})
		}
	}
	return pieces, nil
}

// tryFirstRecords finds a wrong text_field or encoding before there is a run folder to replace. Under
// skip_invalid it also tries each file that is cut in ranges, of which no task sees whether any record is good.
func (in *ngramInputs) tryFirstRecords(ctx context.Context, pieces []estimate.Piece) error {
	for i, piece := range pieces {
		isCut := piece.Start == 0 && i+1 < len(pieces) && pieces[i+1].Start > 0
		if i > 0 && (!in.format.SkipInvalid || !isCut) {
			continue
		}
		if err := in.tryFirstRecord(ctx, piece.File); err != nil {
			return err
		}
	}
	return nil
}

var errFoundRecord = errors.New("found a record")

func (in *ngramInputs) tryFirstRecord(ctx context.Context, name string) error {
	f, err := store.OpenFile(ctx, in.paths[name])
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = corpus.Read(name, f, corpus.Range{End: f.Size()}, in.format, func(records corpus.Input) error {
		_, err := records.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		return cmp.Or(err, errFoundRecord)
	})
	if errors.Is(err, errFoundRecord) {
		return nil
	}
	return err
}
