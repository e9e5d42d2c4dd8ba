// Package filter is the kind of job that scores the records of a corpus with n-gram models, and keeps
// those that pass. The same passes run as tasks over shards, or over a stream on one machine.
package filter

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/ngram"
)

const kindName = "ngram-filter"

// Kind is this kind's entry in the table of kinds.
var Kind = plan.Kind{
	NewSpec:  func() spec.Spec { return new(Spec) },
	Prepare:  prepare,
	Handlers: []plan.Handler{plan.Handle(linesTask, countLines), plan.Handle(shardTask, filterShard)},
	Report:   describe,
}

// Spec holds the keys of a job that scores a corpus and, if it gives a way to choose, filters it.
type Spec struct {
	Corpus         []string `key:"corpus,path,required,noflag" help:"The text, in any form that training takes."`
	Model          string   `key:"model,path,required,noflag" help:"A run folder, an ARPA file or a KenLM binary file."`
	Tokenizer      string   `key:"tokenizer,path" enum:"whitespace,words,chars" shown:"the model's own" help:"For someone else's model: whitespace, words, chars, or a SentencePiece FILE.model."`
	CCNet          bool     `key:"ccnet" help:"Prepare text as CCNet's models expect: each record as one line in lower case, without accents, and with 0 for digits."`
	MaxPerplexity  *float64 `key:"max_perplexity,changes" help:"Keep what has at most this perplexity."`
	MinPerplexity  *float64 `key:"min_perplexity,changes" help:"Keep what has at least this perplexity; boilerplate has a very low one."`
	Keep           string   `key:"keep,changes" help:"Keep this share of the whole corpus, such as 30%: the records of lowest perplexity or, with against, of lowest difference."`
	Against        string   `key:"against,path" help:"A model of general text. Keep what the first model likes better than this one does (Moore and Lewis)."`
	MaxDifference  *float64 `key:"max_difference,changes" shown:"0 unless keep is given" help:"With against: keep what has at most this difference in cross-entropy, in log10 for each token."`
	ExcludeOverlap []string `key:"exclude_overlap,path" help:"A test set, in any form of a corpus. Drop what shares 13 words in a row with it."`
	OverlapField   string   `key:"overlap_field" shown:"text_field" help:"The field or column that holds the text of the test set."`
	TextField      string   `key:"text_field" shown:"text" help:"The field or column that holds the text; meta.text names a nested one."`
	IDField        string   `key:"id_field" shown:"id, if there is one" help:"The field or column whose value is listed with each score."`
	Encoding       string   `key:"encoding" shown:"utf-8" help:"The encoding of the text, such as latin1 or gb18030. A byte-order mark overrides it."`
	SkipInvalid    bool     `key:"skip_invalid" help:"Skip and count lines that are not valid in the encoding, or as JSON records."`
}

// Kind returns "ngram-filter".
func (*Spec) Kind() string { return kindName }

// Check implements spec.Spec.
func (s *Spec) Check(j *spec.Job) error {
	switch limits := s.limits(); {
	case !(limits.MinPerplexity <= limits.MaxPerplexity):
		return j.Errorf("min_perplexity", "nothing has a perplexity from %g to %g; min_perplexity must not be above max_perplexity", limits.MinPerplexity, limits.MaxPerplexity)
	case s.Keep != "" && !(0 < s.share() && s.share() <= 1):
		return j.Errorf("keep", "keep must be a share above 0%% and at most 100%%, such as 30%% or 0.3, got %q", s.Keep)
	case s.MaxDifference != nil && s.Against == "":
		return j.Errorf("max_difference", "max_difference needs a second model; name it with against")
	case s.OverlapField != "" && len(s.ExcludeOverlap) == 0:
		return j.Errorf("overlap_field", "overlap_field is only for exclude_overlap")
	}
	return nil
}

// Chooses reports whether the job filters, and does not only score.
func (s *Spec) Chooses() bool {
	return s.MaxPerplexity != nil || s.MinPerplexity != nil || s.Keep != "" || s.Against != "" || len(s.ExcludeOverlap) > 0
}

// share returns keep as a part of 1, or 0 if it is no number.
func (s *Spec) share() float64 {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(s.Keep), "%")
	share, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		return share / 100
	}
	return share
}

func (s *Spec) limits() Limits {
	or := func(given *float64, otherwise float64) jsonfloat.Float {
		return jsonfloat.Float(*cmp.Or(given, &otherwise))
	}
	limits := Limits{or(s.MinPerplexity, 0), or(s.MaxPerplexity, math.Inf(1)), or(s.MaxDifference, math.Inf(1))}
	if s.Against != "" && s.Keep == "" {
		limits.MaxDifference = or(s.MaxDifference, 0)
	}
	return limits
}

// ReadTokenizer returns what the job sets of its models' tokenizers.
func (s *Spec) ReadTokenizer(ctx context.Context) (ngram.Tokenizer, error) {
	t, err := scoring.ReadTokenizer(ctx, s.Tokenizer)
	t.CCNet = s.CCNet
	return t, err
}

// Format returns how the corpus is read.
func (s *Spec) Format() corpus.Format {
	return corpus.Format{TextField: s.TextField, IDField: cmp.Or(s.IDField, "id"), Encoding: s.Encoding, SkipInvalid: s.SkipInvalid}
}

func (s *Spec) overlapFormat() corpus.Format {
	return corpus.Format{TextField: cmp.Or(s.OverlapField, s.TextField), Encoding: s.Encoding}
}
