package filter

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Rating is all that is known of one record.
type Rating struct {
	Log10Prob    float64
	Tokens, OOVs int64
	Words        int64 // 0 for a blank record
	// Difference is the cross-entropy under the model less that under against, in log10 for each token
	// (Moore and Lewis 2010). AgainstOOVs counts the tokens that against does not know.
	Difference  float64
	AgainstOOVs int64
	Overlaps    bool // with the test set
	Kept        bool
}

func (r *Rating) score() ngram.Score {
	return ngram.Score{Log10Prob: r.Log10Prob, Tokens: r.Tokens, Words: r.Words, OOVs: r.OOVs}
}

// Perplexity is that under the model.
func (r *Rating) Perplexity() float64 { return r.score().Perplexity() }

// Features say what ratings hold beside the score of the model.
type Features struct {
	Perplexity bool `json:"perplexity"` // which stupid backoff lacks
	Against    bool `json:"against"`
	Overlap    bool `json:"overlap"`
}

// measure returns what records are ranked by, lowest first.
func (f Features) measure(r *Rating) float64 {
	switch {
	case !f.Against:
		return r.Perplexity()
	case math.IsNaN(r.Difference), 2*min(r.OOVs, r.AgainstOOVs) > r.Words:
		// The smaller model gives more to an unknown word, so words that neither knows would look the most typical of all.
		return math.Inf(1)
	}
	return r.Difference
}

// A rater holds what a job compares text with. It is safe for concurrent use.
type rater struct {
	model, against scoring.Scorer  // against may be nil
	given          ngram.Tokenizer // as the job sets it
	tests          testSet
}

// openRater opens the models. The test set is read apart.
func openRater(ctx context.Context, model, against string, given ngram.Tokenizer) (r *rater, err error) {
	r = &rater{given: given}
	if r.model, err = scoring.Open(ctx, model, given); err != nil || against == "" {
		return r, err
	}
	if r.against, err = scoring.Open(ctx, against, given); err != nil {
		return nil, errors.Join(err, r.model.Close())
	}
	return r, nil
}

func (r *rater) scorers() []scoring.Scorer {
	if r.against == nil {
		return []scoring.Scorer{r.model}
	}
	return []scoring.Scorer{r.model, r.against}
}

func closeAll(scorers []scoring.Scorer) {
	for _, s := range scorers {
		_ = s.Close() // it only unmaps a file
	}
}

// check refuses models that cannot serve a job.
func (r *rater) check(s *Spec) error {
	if !s.Chooses() {
		return nil
	}
	err := scoring.NeedProbabilities(s.Model, r.model)
	if err == nil && r.against != nil {
		err = scoring.NeedProbabilities(s.Against, r.against)
	}
	return err
}

func (r *rater) features() Features {
	return Features{r.model.Normalized(), r.against != nil, r.tests != nil}
}

func (r *rater) rate(texts [][]byte) []Rating {
	defer runtime.KeepAlive(r) // in a job, the models are closed when it is collected
	ratings := make([]Rating, len(texts))
	for i, s := range r.model.ScoreAll(texts) {
		ratings[i] = Rating{Log10Prob: s.Log10Prob, Tokens: s.Tokens, OOVs: s.OOVs, Words: s.Words}
		if len(bytes.TrimSpace(texts[i])) == 0 { // to a verbatim model, a no-break space is a word
			ratings[i].Words = 0
		}
	}
	if r.against != nil {
		for i, s := range r.against.ScoreAll(texts) {
			rating := &ratings[i]
			rating.Difference, rating.AgainstOOVs = (s.Log10Prob-rating.Log10Prob)/float64(rating.Tokens), s.OOVs
		}
	}
	if r.tests != nil {
		for i, text := range texts {
			ratings[i].Overlaps = r.tests.overlaps(text)
		}
	}
	return ratings
}

// warnings returns what a user should know of the scores in a tally.
func (r *rater) warnings(t *Tally) []string {
	defer runtime.KeepAlive(r)
	warnings := scoring.Warnings("the model", r.model, ngram.Score{Tokens: t.Tokens, OOVs: t.OOVs})
	if r.against == nil {
		return warnings
	}
	const sample = "It's 10 o'clock at the Caf\u00e9, 天地."
	if !slices.Equal(r.model.Tokenizer().Tokens(sample), r.against.Tokenizer().Tokens(sample)) {
		warnings = append(warnings, "the two models cut text into different tokens, so their difference also reflects that; train them with one tokenizer")
	}
	return append(warnings, scoring.Warnings("against", r.against, ngram.Score{Tokens: t.Tokens, OOVs: t.AgainstOOVs})...)
}
