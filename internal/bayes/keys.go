package bayes

import (
	"github.com/bayesq/bayesq/internal/spec"
)

// Spec holds the keys of a job that trains a naive Bayes classifier on a labelled table.
type Spec struct {
	Data         string   `key:"data,path,required" help:"A table of examples: CSV, TSV, JSON Lines or Parquet."`
	Label        string   `key:"label,required" help:"The column to predict."`
	Text         []string `key:"text,commas" help:"Columns of free text, or of lists. Others are text if they hold phrases that hardly repeat, categorical if other words, and Gaussian if they hold numbers."`
	Categorical  []string `key:"categorical,commas" help:"Columns whose numbers are codes, not measurements."`
	Ignore       []string `key:"ignore,commas" help:"Columns to leave out, such as a date."`
	Tokenizer    string   `key:"tokenizer" default:"whitespace" enum:"whitespace,words,chars" help:"How text is cut into words, as for n-grams."`
	Lowercase    bool     `key:"lowercase" help:"Lowercase text first."`
	Distribution string   `key:"distribution" default:"multinomial" enum:"multinomial,bernoulli" help:"Model how often each word occurs in a text, or only whether it does."`
	Alpha        float64  `key:"alpha" default:"1" above:"0" help:"Added to the count of every word and category; 1 is Laplace smoothing."`
	ShardBytes   int      `key:"shard_bytes" default:"16000000" min:"100" max:"500000000" help:"About how much of the table one task counts."`
}

// Kind implements spec.Spec.
func (*Spec) Kind() string { return "naive-bayes" }

// Check implements spec.Spec.
func (*Spec) Check(*spec.Job) error { return nil }
