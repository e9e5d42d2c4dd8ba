package ngram

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// Spec holds the keys of a job that trains an n-gram language model.
type Spec struct {
	Corpus          []string  `key:"corpus,path" help:"Files, folders, globs, s3:// URLs, or - for standard input: text, JSON Lines, CSV, TSV or Parquet; plain, .tar, .gz, .zst, .bz2 or .xz."`
	From            []string  `key:"from,path" help:"Instead of corpus: unpruned runs whose counts are merged, and smoothed or pruned anew."`
	Mix             []string  `key:"mix,path,noflag" help:"Instead of corpus: run folders or ARPA files to interpolate into one model, by weights or as suits dev."`
	TextField       string    `key:"text_field" shown:"text" help:"The field or column that holds the text; meta.text names a nested one."`
	Encoding        string    `key:"encoding" shown:"utf-8" help:"The encoding of the text, such as latin1 or gb18030. A byte-order mark overrides it."`
	SkipInvalid     bool      `key:"skip_invalid" help:"Skip and count lines that are not valid in the encoding, or as JSON records."`
	Split           string    `key:"split" default:"lines" enum:"lines,sentences" help:"What a sentence is, inside records too: a line, or a sentence by Unicode's rules."`
	BlankLines      bool      `key:"blank_lines" help:"Count blank lines as empty sentences, as lmplz does."`
	Tokenizer       string    `key:"tokenizer,path" default:"whitespace" enum:"whitespace,words,chars" help:"How to cut text into tokens: whitespace, words, chars, or a SentencePiece FILE.model. The model applies it to every query."`
	Lowercase       bool      `key:"lowercase" help:"Put all text in lower case."`
	CCNet           bool      `key:"ccnet" help:"Prepare text as CCNet does: each record as one line in lower case, without accents, and with 0 for digits."`
	Verbatim        bool      `key:"verbatim" help:"Take words byte for byte, as lmplz does: leave accents uncomposed, and no-break and other Unicode spaces inside words."`
	Order           int       `key:"order" default:"3" min:"1" max:"10" help:"The length of the longest n-grams."`
	Smoothing       string    `key:"smoothing" default:"kneser-ney" enum:"kneser-ney,mle,add-k,interpolated,katz,stupid-backoff,none" help:"How counts become probabilities; none keeps only the counts."`
	StrictDiscounts bool      `key:"strict_discounts" help:"Stop if the discounts of kneser-ney or katz cannot be estimated, instead of using fixed ones."`
	K               float64   `key:"k" default:"1" above:"0" max:"1e9" help:"What add-k adds to every count."`
	Weights         []float64 `key:"weights" min:"0" shown:"equal" help:"For interpolated: a weight per order, unigrams first. One more in front is the weight of the uniform distribution. For mix: a weight per model."`
	Dev             []string  `key:"dev,path" help:"Held-out text, whose perplexity is reported. For interpolated and mix, the weights are fitted on it unless they are given."`
	Prune           []int     `key:"prune" min:"0" help:"Drop n-grams seen at most so many times: a threshold per order, such as 0,1,1. The last one repeats."`
	MaxNgrams       int       `key:"max_ngrams" min:"0" help:"Keep only so many n-grams, words included: those that are worth the most to the model."`
	MinCount        int       `key:"min_count" min:"0" help:"Words seen fewer times become <unk>."`
	VocabSize       int       `key:"vocab_size" min:"0" help:"Keep only so many of the most frequent words; the others become <unk>."`
	Vocab           string    `key:"vocab,path" help:"A file that lists the vocabulary, perhaps beside counts or ids; other words become <unk>."`
	ARPA            bool      `key:"arpa,changes" help:"Also write model.arpa."`
	Words           bool      `key:"words" help:"Also write each n-gram as text, in a column named ngram."`
	Partitions      int       `key:"partitions" min:"0" max:"1024" shown:"from the input's size" help:"How many parts the model is cut into, for workers and in files."`
}

// Kind returns "ngram".
func (*Spec) Kind() string { return "ngram" }

// Check implements spec.Spec.
func (n *Spec) Check(j *spec.Job) error {
	smoothing := lmfile.Smoothing(n.Smoothing)
	switch {
	case len(n.Mix) > 0:
		return n.checkMix(j)
	case len(n.Corpus) == 0 && len(n.From) == 0:
		return j.Errorf("corpus", "the key corpus is missing: name the text to train on, or earlier runs with from")
	case len(n.Corpus) > 0 && len(n.From) > 0:
		return j.Errorf("from", "give corpus or from, not both; to add text to a run, train on the text alone and merge the two runs")
	case !slices.IsSorted(n.Prune):
		return j.Errorf("prune", "the thresholds of prune must not fall, because an n-gram needs the shorter ones within it; try 0,1,1")
	case n.CCNet && n.Split != string(lmfile.SplitLines):
		return j.Errorf("split", "under ccnet each record is one sentence; leave out split")
	case n.MaxNgrams > 0 && len(n.Prune) > 0:
		return j.Errorf("max_ngrams", "give prune or max_ngrams, not both")
	case n.MaxNgrams > 0 && smoothing != lmfile.KneserNey:
		return j.Errorf("max_ngrams", "max_ngrams is only for smoothing: kneser-ney; use prune")
	case n.K != 1 && smoothing != lmfile.AddK:
		return j.Errorf("k", "k is only for smoothing: add-k")
	case len(n.Weights) > 0 && smoothing != lmfile.Interpolated:
		return j.Errorf("weights", "weights is only for smoothing: interpolated")
	case len(n.Dev) > 0 && (smoothing == lmfile.StupidBackoff || smoothing == lmfile.CountsOnly):
		return j.Errorf("dev", "dev is for perplexity, and smoothing: %s gives no probabilities", smoothing)
	case n.ARPA && smoothing == lmfile.CountsOnly:
		return j.Errorf("arpa", "an ARPA file needs probabilities, and smoothing: none gives only counts")
	case len(n.From) > 0 && !j.Given("order"):
		return nil // the earlier runs set the order, and CheckOrder is called then
	}
	return n.CheckOrder(j)
}

// CheckOrder checks the keys that have a value for each order.
func (n *Spec) CheckOrder(j *spec.Job) error {
	switch extra := len(n.Weights) - n.Order; {
	case len(n.Prune) > n.Order:
		return j.Errorf("prune", "prune has %d thresholds, and the order is only %d", len(n.Prune), n.Order)
	case len(n.Weights) == 0:
		return nil
	case extra != 0 && extra != 1:
		return j.Errorf("weights", "order %d needs %d weights, unigrams first, or %d with the uniform distribution in front; got %d", n.Order, n.Order, n.Order+1, len(n.Weights))
	}
	return n.checkWeightSum(j)
}

func (n *Spec) checkWeightSum(j *spec.Job) error {
	var sum float64
	for _, weight := range n.Weights {
		sum += weight
	}
	if len(n.Weights) > 0 && !(math.Abs(sum-1) <= 0.011) {
		return j.Errorf("weights", "the weights must add up to 1, and add up to %.4g", sum)
	}
	return nil
}

// MixKeys are the keys that a job with mix may give.
var MixKeys = []string{"mix", "dev", "weights", "max_ngrams", "arpa", "words", "text_field", "encoding", "skip_invalid"}

func (n *Spec) checkMix(j *spec.Job) error {
	for _, key := range keys.Of(n) {
		value := key.In(n)
		isSet := !value.IsZero() && fmt.Sprint(value) != cmp.Or(key.Default, "[]")
		if isSet && !slices.Contains(MixKeys, key.Name) {
			return j.Errorf(key.Name, "%s is for training; a mixture takes that from its models", key.Name)
		}
	}
	switch {
	case len(n.Mix) < 2:
		return j.Errorf("mix", "mixing takes two models or more")
	case len(n.Weights) == 0 && len(n.Dev) == 0:
		return j.Errorf("dev", "give held-out text to fit the weights on (--dev FILE), or the weights (--weights 0.7,0.3)")
	case len(n.Weights) > 0 && len(n.Weights) != len(n.Mix):
		return j.Errorf("weights", "%d models need %[1]d weights, got %d", len(n.Mix), len(n.Weights))
	case slices.Contains(n.Weights, 0):
		return j.Errorf("weights", "a weight of 0 would make that model's own words impossible; leave the model out")
	}
	return n.checkWeightSum(j)
}
