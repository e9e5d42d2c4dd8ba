package ngram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// ngramInputs finds, fingerprints and cuts the files of a job.
type ngramInputs struct {
	*shards.Inputs
	su        *plan.Setup
	format    corpus.Format
	tokenizer ngram.Tokenizer // its Kind and Subwords
}

func prepare(ctx context.Context, su *plan.Setup) (plan.Plan, error) {
	spec := su.Job.Spec.(*Spec)
	in := &ngramInputs{Inputs: shards.NewInputs(su), su: su, format: corpus.Format{TextField: spec.TextField, Encoding: spec.Encoding, SkipInvalid: spec.SkipInvalid}}
	if len(spec.Mix) > 0 {
		return in.prepareMix(ctx, spec)
	}
	earlier, counts, err := in.openEarlier(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := in.readTokenizer(ctx, spec); err != nil {
		return nil, err
	}
	options := ngramOptions(spec, in.format, in.settings(spec))
	if len(earlier) > 0 {
		if options.Normalize, err = earlier.normalize(su.Job); err != nil {
			return nil, err
		}
	}
	_, text, err := in.findText(ctx, "corpus", spec.Corpus)
	if err != nil {
		return nil, err
	}
	total := corpus.TextBytes(text) + corpus.TextBytes(counts)
	shardBytes := corpus.ShardBytes(total)
	pieces, err := in.Divide(ctx, text, in.format, shardBytes)
	if err != nil {
		return nil, err
	}
	_, devText, err := in.findText(ctx, "dev", spec.Dev)
	if err != nil {
		return nil, err
	}
	dev, err := in.Divide(ctx, devText, in.format, shardBytes)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(in.TryFirstRecords(ctx, pieces, in.format), in.TryFirstRecords(ctx, dev, in.format)); err != nil {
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
	layout := estimate.NewPlan(append(estimate.TextPieces(pieces), counts...), estimate.TextPieces(dev), estimate.TextPieces(vocab), shardBytes)
	in.joinPacked(layout.Corpus, shardBytes)
	in.joinPacked(layout.Dev, shardBytes)
	return &ngramPlan{layout: layout, options: options, inputs: in.Inputs, subwords: in.tokenizer.Subwords, arpa: spec.ARPA}, nil
}

// joinPacked makes one piece of each shard's neighbours in the pack, since a task would otherwise spend longer on
// naming small files than on reading them. It changes no shard's text, so a run resumes whatever is packed.
func (in *ngramInputs) joinPacked(all [][]estimate.Piece, shardBytes int64) {
	for i, shard := range all {
		all[i] = shard[:0]
		for _, p := range shard {
			start, end, isPacked := in.InPack(p.File)
			isWhole := p.Counts == nil && p.Start == 0 && p.Bytes < shardBytes
			if isPacked && isWhole {
				p = estimate.Piece{File: corpus.PackName, Range: corpus.Range{Start: start, End: end, Bytes: p.Bytes}}
			}
			if n := len(all[i]); n > 0 && p.File == corpus.PackName && all[i][n-1].File == p.File && all[i][n-1].End == p.Start {
				all[i][n-1].End, all[i][n-1].Bytes = p.End, all[i][n-1].Bytes+p.Bytes
			} else {
				all[i] = append(all[i], p)
			}
		}
	}
}

// readTokenizer does so once, since the file may be a pipe.
func (in *ngramInputs) readTokenizer(ctx context.Context, spec *Spec) (err error) {
	if in.tokenizer.Kind != "" {
		return nil
	}
	in.tokenizer, err = scoring.ReadTokenizer(ctx, spec.Tokenizer)
	if in.tokenizer.Subwords != nil {
		in.su.NoteInput("tokenizer", in.tokenizer.Subwords.File())
	}
	return err
}

func (in *ngramInputs) settings(spec *Spec) lmfile.Settings {
	s := lmfile.Settings{
		Smoothing: lmfile.Smoothing(spec.Smoothing), Tokenizer: string(in.tokenizer.Kind), Lowercase: spec.Lowercase,
		Split: lmfile.Split(spec.Split), BlankLines: spec.BlankLines, Normalize: !spec.Verbatim, CCNet: spec.CCNet,
	}
	if in.tokenizer.Subwords != nil { // which has rules of its own
		s.Subwords, s.Normalize = store.Fingerprint(in.tokenizer.Subwords.File()), false
	}
	return s
}

func ngramOptions(spec *Spec, format corpus.Format, settings lmfile.Settings) estimate.Options {
	return estimate.Options{
		Settings: settings,
		Order:    spec.Order, K: spec.K, Weights: spec.Weights, Prune: spec.Prune, MinCount: spec.MinCount,
		VocabSize: spec.VocabSize, Format: format, Words: spec.Words, Partitions: spec.Partitions,
		StrictDiscounts: spec.StrictDiscounts, MaxNgrams: int64(spec.MaxNgrams),
	}
}

// vocabulary returns the list of words that the job gives or inherits, if any, and completes the options.
func (in *ngramInputs) vocabulary(ctx context.Context, spec *Spec, earlier earlierRuns, options *estimate.Options) ([]corpus.Piece, error) {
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
	if err := in.Save(name, strings.NewReader("\n"+strings.Join(words, "\n"))); err != nil {
		return nil, err
	}
	return in.Cut(ctx, []string{name}, corpus.Format{}, shards.Whole)
}

func (in *ngramInputs) readVocab(ctx context.Context, pattern string, tokenizer ngram.Tokenizer) (words []string, _ error) {
	names, err := in.Find(ctx, "vocab", []string{pattern})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		f, err := in.Open(ctx, name)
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

// findText fingerprints the files of one key, and returns their names. It also returns each that is not empty as one piece.
func (in *ngramInputs) findText(ctx context.Context, key string, patterns []string) (names []string, whole []corpus.Piece, err error) {
	if names, err = in.Find(ctx, key, patterns); err != nil {
		return nil, nil, err
	}
	whole, err = in.Cut(ctx, names, in.format, shards.Whole)
	if err == nil && len(names) > 0 && len(whole) == 0 {
		err = fmt.Errorf("%s is empty", names[0])
	}
	return names, whole, err
}
