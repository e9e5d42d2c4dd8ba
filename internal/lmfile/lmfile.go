// Package lmfile reads and writes the stored forms of an n-gram model: the
// Parquet files and summary of a run folder, and ARPA.
package lmfile

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/jsonfloat"
)

// The ids that every vocabulary starts with.
const (
	Unknown uint32 = iota
	SentenceStart
	SentenceEnd
	FirstWord
)

// Reserved holds the words of those ids.
var Reserved = [FirstWord]string{"<unk>", "<s>", "</s>"}

// IsBoundary reports whether a token is a literal <s> or </s>. Every sentence gets
// its own pair, so in text these count as white space.
func IsBoundary(token []byte) bool {
	return token[0] == '<' && (string(token) == Reserved[SentenceStart] || string(token) == Reserved[SentenceEnd])
}

// Smoothing names a way to turn counts into probabilities.
type Smoothing string

// The smoothings.
const (
	KneserNey     Smoothing = "kneser-ney"
	MLE           Smoothing = "mle"
	AddK          Smoothing = "add-k"
	Interpolated  Smoothing = "interpolated"
	Katz          Smoothing = "katz"
	StupidBackoff Smoothing = "stupid-backoff"
	CountsOnly    Smoothing = "none"
)

// StupidWeight is the factor of each step back under StupidBackoff (Brants et al., 2007).
const StupidWeight = 0.4

// Settings are what a query must know of how a model was trained.
type Settings struct {
	Smoothing  Smoothing `json:"smoothing"`
	Tokenizer  string    `json:"tokenizer"`
	Lowercase  bool      `json:"lowercase"`
	Split      Split     `json:"split"`
	BlankLines bool      `json:"blank_lines"`
}

// A Summary is what an n-gram run adds to result.json.
type Summary struct {
	Settings
	Order     int     `json:"order"`
	Sentences int64   `json:"sentences"`
	Tokens    int64   `json:"tokens"` // without <s> and </s>
	Skipped   int64   `json:"skipped_lines"`
	Ngrams    []int64 `json:"ngrams"`
	Pruned    bool    `json:"pruned"`
	// Discounts holds, by order, Kneser-Ney's amounts for counts of 1, 2 and more, or Katz's ratios for 1 to 5.
	Discounts [][]float64 `json:"discounts"`
	Weights   []float64   `json:"weights,omitempty"` // of the uniform distribution, then of each order
	// CountsOfCounts holds, by order, how many n-grams have a count (adjusted, for Kneser-Ney) of 1 to 6.
	CountsOfCounts   [][]int64    `json:"counts_of_counts"`
	Top              [][]Frequent `json:"top"`
	PartitionRecords []int64      `json:"partition_records"`
	Dev              []Evaluation `json:"dev,omitempty"`
}

// An Evaluation is the result on held-out text of using the model's n-grams up to an order.
type Evaluation struct {
	Order                  int             `json:"order"`
	Perplexity             jsonfloat.Float `json:"perplexity"`
	PerplexityExcludingOOV jsonfloat.Float `json:"perplexity_excluding_oov"`
	Tokens                 int64           `json:"tokens"`
	OOVs                   int64           `json:"oovs"`
}

// Frequent is an n-gram and its count.
type Frequent struct {
	Ngram string `json:"ngram"`
	Count int64  `json:"count"`
}

// The files of a run folder, besides the parts. ResultFile holds the Summary.
const (
	VocabFile  = "vocab.parquet"
	ARPAFile   = "model.arpa"
	ResultFile = "result.json"
)

// PartFile is the name of one partition's n-grams in a run folder.
func PartFile(order, partition int) string {
	return fmt.Sprintf("%d-grams/part-%05d.parquet", order, partition)
}

// Parts returns the files of one order.
func (s *Summary) Parts(order int) []string {
	names := []string{PartFile(order, 0)}
	for i := 1; order > 1 && i < len(s.PartitionRecords); i++ {
		names = append(names, PartFile(order, i))
	}
	return names
}

// Files returns the Parquet files of the model.
func (s *Summary) Files() []string {
	names := []string{VocabFile}
	for order := 1; order <= s.Order; order++ {
		names = append(names, s.Parts(order)...)
	}
	return names
}

// A File is a file of a run folder.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A Run is the folder of a finished training.
type Run struct {
	Summary
	Location string
	Stamp    string // differs between trainings
	Open     func(name string) (File, error)
}

// resultVersion is the newest format of result.json that this release reads.
const resultVersion = 1

// OpenRun reads the summary of a run folder, whose files open returns.
func OpenRun(location string, open func(name string) (File, error)) (*Run, error) {
	f, err := open(ResultFile)
	if err != nil {
		return nil, fmt.Errorf("%s is not a run folder: %w", location, err)
	}
	defer func() { _ = f.Close() }()
	var result struct {
		Version               int `json:"format_version"`
		Kind, Status, Started string
		Summary
	}
	switch err := json.NewDecoder(io.NewSectionReader(f, 0, f.Size())).Decode(&result); {
	case err != nil:
		return nil, fmt.Errorf("%s/%s: %w", location, ResultFile, err)
	case result.Version > resultVersion:
		return nil, fmt.Errorf("%s was written by a newer bayesq; upgrade to read it", location)
	case result.Kind != "ngram":
		return nil, fmt.Errorf("%s holds a run of kind %s, not an n-gram model", location, result.Kind)
	case result.Status != "complete":
		return nil, fmt.Errorf("%s is not finished (its status is %s); run its training command again", location, result.Status)
	case result.Order < 1 || result.Order > len(Gram{}.Words) || len(result.Ngrams) != result.Order || slices.Min(result.Ngrams) < 0:
		return nil, fmt.Errorf("%s/%s: the order and the n-gram counts do not agree", location, ResultFile)
	}
	return &Run{result.Summary, location, fmt.Sprint(result.Started, result.Settings, result.Ngrams), open}, nil
}
