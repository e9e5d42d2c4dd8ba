package lmfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
)

// A Summary is what an n-gram run adds to result.json.
type Summary struct {
	Settings
	Order     int     `json:"order"`
	Sentences int64   `json:"sentences"`
	Tokens    int64   `json:"tokens"` // without <s> and </s>
	Skipped   int64   `json:"skipped_lines"`
	Ngrams    []int64 `json:"ngrams"`
	Pruned    bool    `json:"pruned"`
	// Narrowing is nil in the runs of v0.1.0, of which only the job tells.
	Narrowing *Narrowing `json:"narrowing,omitempty"`
	// Discounts holds, by order, Kneser-Ney's amounts for counts of 1, 2 and more, or Katz's ratios for 1 to 5.
	Discounts [][]float64 `json:"discounts"`
	// Weights are those of the Models of a mixture, or else of the uniform distribution and then of each order.
	Weights []float64 `json:"weights,omitempty"`
	Models  []string  `json:"models,omitempty"`
	// CountsOfCounts holds, by order, how many n-grams have a count (adjusted, for Kneser-Ney) of 1 to 6.
	CountsOfCounts   [][]int64    `json:"counts_of_counts"`
	Top              [][]Frequent `json:"top"`
	PartitionRecords []int64      `json:"partition_records"`
	Dev              []Evaluation `json:"dev,omitempty"`
}

// SummaryTop is how many n-grams of each order a Summary lists.
const SummaryTop = 10

// OrderWeights returns the weight of each order, if they have any.
func (s *Summary) OrderWeights() []float64 {
	if s.Smoothing != Interpolated {
		return nil
	}
	return s.Weights[1:]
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
	VocabFile     = "vocab.parquet"
	ARPAFile      = "model.arpa"
	ResultFile    = "result.json"
	TokenizerFile = "tokenizer.model"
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

// Files returns the files of the model.
func (s *Summary) Files() []string { return append(s.WordFiles(), s.NgramFiles()...) }

// WordFiles returns the vocabulary, and any tokenizer.
func (s *Summary) WordFiles() []string {
	if s.Subwords != "" {
		return []string{VocabFile, TokenizerFile}
	}
	return []string{VocabFile}
}

// NgramFiles returns the files of all the orders.
func (s *Summary) NgramFiles() (names []string) {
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

// Header returns what is known before the n-grams are read.
func (r *Run) Header() Header { return Header{r.Settings, r.Ngrams} }

// ReadTokenizer reads TokenizerFile, if the run has one.
func (r *Run) ReadTokenizer() ([]byte, error) {
	if r.Subwords == "" {
		return nil, nil
	}
	f, err := r.Open(TokenizerFile)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
	return data, errors.Join(err, f.Close())
}

// Vocab reads the words.
func (r *Run) Vocab() (*Words, error) {
	f, err := r.Open(VocabFile)
	if err != nil {
		return nil, err
	}
	words, err := ReadVocab(r.Location+"/"+VocabFile, f, int(r.Ngrams[0]))
	if err == nil && int64(words.Len()) != r.Ngrams[0] {
		err = fmt.Errorf("%s/%s has %d words, and %s says %d", r.Location, VocabFile, words.Len(), ResultFile, r.Ngrams[0])
	}
	return words, errors.Join(err, f.Close())
}

// UnknownCount returns how many tokens of the training text are <unk>.
func (r *Run) UnknownCount() (count int64, _ error) {
	err := r.Read(1, func(rows *Rows) error {
		if i := slices.Index(rows.Words[0], Unknown); i >= 0 {
			count = rows.Count[i]
		}
		return nil
	})
	return count, err
}

// Read calls use with all the n-grams of an order, some at a time. The rows last only for the call.
func (r *Run) Read(order int, use func(*Rows) error) error {
	var total int64
	mismatch := fmt.Errorf("%s: the files do not hold the %d %d-grams that %s lists", r.Location, r.Ngrams[order-1], order, ResultFile)
	for _, name := range r.Parts(order) {
		err := r.readPart(name, order, func(rows *Rows) error {
			total += int64(rows.Len())
			if total > r.Ngrams[order-1] {
				return mismatch
			}
			return use(rows)
		})
		if err != nil {
			return err
		}
	}
	if total != r.Ngrams[order-1] {
		return mismatch
	}
	return nil
}

func (r *Run) readPart(name string, order int, use func(*Rows) error) error {
	f, err := r.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(ReadPart(r.Location+"/"+name, f, order, int(r.Ngrams[0]), use), f.Close())
}
