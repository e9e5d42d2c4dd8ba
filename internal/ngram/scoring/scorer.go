// Package scoring applies models to text on one machine: it opens a model wherever it is,
// maps work over the records of files and pipes, and compares models and n-best lists.
package scoring

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/lmindex"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Scorer is whatever scores text. Its methods are those of [ngram.Model], and as safe for concurrent use.
type Scorer interface {
	ScoreAll(texts [][]byte) []ngram.Score
	ScoreWords(text []byte, each func(ngram.WordScore)) ngram.Score
	Tokenizer() ngram.Tokenizer
	Normalized() bool
	CountsBlankLines() bool
	Caveats(total ngram.Score) []string
	// WriterTo writes one file from which Open maps the same scorer at once. It is what workers fetch.
	io.WriterTo
	io.Closer
}

// Open returns the scorer at a location, here or in S3.
func Open(ctx context.Context, location string, given ngram.Tokenizer) (Scorer, error) {
	model, err := OpenModel(ctx, location, given)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// OpenModel returns the model in a run folder or a file, here or in S3. The first time, it indexes the model.
// What is set in given, of Kind and CCNet, replaces that of the model's own tokenizer.
func OpenModel(ctx context.Context, location string, given ngram.Tokenizer) (*ngram.Model, error) {
	model, err := openAnywhere(ctx, location)
	if err != nil {
		return nil, modelError(ctx, err)
	}
	t := model.Tokenizer()
	t.CCNet = t.CCNet || given.CCNet
	if given.Kind != "" {
		t.Kind, t.Subwords, t.Normalize = given.Kind, given.Subwords, t.Normalize && given.Subwords == nil
	}
	if err := model.SetTokenizer(t); err != nil {
		return nil, errors.Join(err, model.Close())
	}
	return model, nil
}

// ReadTokenizer returns the tokenizer that a value of the key tokenizer names: a kind, or the file of a SentencePiece model.
func ReadTokenizer(ctx context.Context, value string) (ngram.Tokenizer, error) {
	if t := (ngram.Tokenizer{Kind: ngram.TokenKind(value)}); t.Validate() == nil {
		return t, nil
	}
	file, err := store.ReadInput(ctx, "tokenizer", value, limits.TokenizerBytes)
	if err != nil {
		return ngram.Tokenizer{}, badinput.Wrap(err)
	}
	subwords, err := ngram.ParseSubwords(file)
	if err != nil {
		return ngram.Tokenizer{}, badinput.Errorf("%s: %w", value, err)
	}
	return ngram.Tokenizer{Kind: ngram.SentencePiece, Subwords: subwords}, nil
}

func openAnywhere(ctx context.Context, location string) (*ngram.Model, error) {
	if !store.IsURL(location) {
		return ngram.Open(ctx, store.LocalPath(ctx, location))
	}
	remote, err := find(ctx, location)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	index, err := remote.Index(ctx)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	if index.Path == "" {
		return nil, errors.New("a model in S3 needs a cache folder for its index; set HOME or XDG_CACHE_HOME to one that can be written")
	}
	return ngram.Open(ctx, index.Path)
}

// ReadModel calls use with the stored form of a model, without indexing it.
func ReadModel(ctx context.Context, location string, use func(lmfile.Source) error) error {
	model, err := find(ctx, location)
	if err != nil {
		return modelError(ctx, err)
	}
	defer model.Close()
	source, err := model.Source()
	if err != nil {
		return modelError(ctx, err)
	}
	return use(source)
}

func find(ctx context.Context, location string) (*lmindex.Model, error) {
	if !store.IsURL(location) {
		return lmindex.LocalModel(location)
	}
	if folder, err := run.Open(ctx, location); err == nil {
		return lmindex.RunModel(location, func(name string) (lmfile.File, error) { return folder.OpenFile(ctx, name) })
	}
	stamp, err := store.FingerprintFile(ctx, location)
	if err != nil {
		return nil, err
	}
	f, err := store.OpenFile(ctx, location)
	if err != nil {
		return nil, err
	}
	return lmindex.ARPAModel(location, f, stamp), nil
}

func modelError(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return badinput.Wrap(err)
}

// NeedProbabilities refuses a scorer that has no perplexity.
func NeedProbabilities(name string, s Scorer) error {
	if s.Normalized() {
		return nil
	}
	return badinput.Errorf("%s uses stupid-backoff, whose scores are not probabilities and have no perplexity; use ngram score, or smooth its counts anew with ngram train --from", name)
}

// Warnings gives a scorer's caveats on text that scored total, and notices text that was prepared otherwise than the training text.
func Warnings(name string, s Scorer, total ngram.Score) (warnings []string) {
	for _, caveat := range s.Caveats(total) {
		warnings = append(warnings, name+": "+caveat)
	}
	const suspectShare, fewest = 0.15, 5
	if share := float64(total.OOVs) / float64(total.Tokens); share > suspectShare && total.OOVs >= fewest {
		t := s.Tokenizer()
		warnings = append(warnings, fmt.Sprintf("%.0f%% of the tokens are unknown to %s (OOVs): the text may be from another domain, "+
			"or need another --tokenizer than the model's (tokenizer: %s, lowercase: %t)", 100*share, name, t.Kind, t.Lowercase))
	}
	return warnings
}
