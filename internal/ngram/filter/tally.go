package filter

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
)

// A Tally sums up some records.
type Tally struct {
	Records     int64 `json:"records"`
	Kept        int64 `json:"kept"`
	Blank       int64 `json:"blank"`
	Overlapping int64 `json:"overlapping"`
	Skipped     int64 `json:"skipped_lines"`
	// These are of the records that are not blank.
	Tokens      int64           `json:"tokens"`
	KeptTokens  int64           `json:"kept_tokens"`
	OOVs        int64           `json:"oovs"`
	AgainstOOVs int64           `json:"against_oovs,omitempty"`
	Log10Prob   jsonfloat.Float `json:"log10_prob"`

	// Histogram counts records by the log10 of their perplexity, or by their difference, in steps of 1/binsPerUnit.
	Histogram     map[int]*bin `json:"histogram"`
	KeptSample    sample       `json:"kept_examples"`
	DroppedSample sample       `json:"dropped_examples"`

	PassedOver corpus.PassedOver `json:"passed_over,omitzero"` // members of tars
}

const binsPerUnit = 20

type bin struct {
	Records int64 `json:"records"`
	Kept    int64 `json:"kept"`
}

// A sample holds examples from one side of a choice.
type sample struct {
	NearCut examples `json:"near_cut"`
	Random  examples `json:"random"`
}

// examples are the few of lowest rank, lowest first.
type examples []example

type example struct {
	File       string          `json:"file"`
	Record     int64           `json:"record"`
	Perplexity jsonfloat.Float `json:"perplexity"`
	Difference jsonfloat.Float `json:"difference,omitempty"`
	Text       string          `json:"text"` // its start
	Rank       float64         `json:"rank"`
}

const examplesEach, exampleBytes = 5, 300

// wants is false for an infinite rank and for a copy of an example.
func (e examples) wants(rank float64) bool {
	if len(e) == examplesEach && rank >= e[examplesEach-1].Rank {
		return false
	}
	return rank < math.Inf(1) && !slices.ContainsFunc(e, func(x example) bool { return x.Rank == rank })
}

func (e *examples) add(more ...example) {
	for _, x := range more {
		if e.wants(x.Rank) {
			*e = append(*e, x)
			slices.SortFunc(*e, func(a, b example) int { return cmp.Compare(a.Rank, b.Rank) })
			*e = (*e)[:min(len(*e), examplesEach)]
		}
	}
}

func (e *examples) offer(rank float64, file string, r *Rated) {
	if e.wants(rank) {
		text := strings.TrimSpace(strings.ToValidUTF8(string(r.Text[:min(len(r.Text), exampleBytes)]), ""))
		if len(r.Text) > exampleBytes {
			text += "…"
		}
		e.add(example{file, r.Line, jsonfloat.Float(r.Result.Perplexity()), jsonfloat.Float(r.Result.Difference), text, rank})
	}
}

// An axis places records and limits on the scale of the histogram.
type axis struct {
	against bool
	cuts    []float64
}

func (c *choice) axis() axis {
	cuts := []float64{math.Log10(float64(c.MinPerplexity)), math.Log10(float64(c.MaxPerplexity)), math.Log10(float64(c.Cut))}
	if c.Against {
		cuts = []float64{float64(c.MaxDifference), float64(c.Cut)}
	}
	return axis{c.Against, slices.DeleteFunc(cuts, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) })}
}

func (a axis) place(r *Rating) float64 {
	if a.against {
		return r.Difference
	}
	return -r.Log10Prob / float64(r.Tokens)
}

func (t *Tally) bin(index int) *bin {
	if t.Histogram == nil {
		t.Histogram = map[int]*bin{}
	}
	if t.Histogram[index] == nil {
		t.Histogram[index] = &bin{}
	}
	return t.Histogram[index]
}

func (t *Tally) count(r *Rating) {
	t.Records++
	if r.Words == 0 {
		t.Blank++
		return
	}
	t.Tokens, t.OOVs, t.AgainstOOVs = t.Tokens+r.Tokens, t.OOVs+r.OOVs, t.AgainstOOVs+r.AgainstOOVs
	t.Log10Prob += jsonfloat.Float(r.Log10Prob)
	if r.Overlaps {
		t.Overlapping++
	}
	if r.Kept {
		t.Kept, t.KeptTokens = t.Kept+1, t.KeptTokens+r.Tokens
	}
}

// illustrate adds a record to the histogram and the examples.
func (t *Tally) illustrate(a axis, file string, r *Rated) {
	const farthest = 12
	place := a.place(&r.Result)
	if r.Result.Words == 0 || math.IsNaN(place) {
		return
	}
	b, side := t.bin(int(math.Floor(binsPerUnit*min(max(place, -farthest), farthest)))), &t.DroppedSample
	b.Records++
	if r.Result.Kept {
		b.Kept, side = b.Kept+1, &t.KeptSample
	}
	side.Random.offer(float64(xxhash.Sum64(r.Text)>>11), file, r)
	if r.Result.Overlaps {
		return
	}
	distance := math.Inf(1)
	for _, cut := range a.cuts {
		distance = min(distance, math.Abs(place-cut))
	}
	side.NearCut.offer(distance, file, r)
}

func (t *Tally) add(o *Tally) {
	t.Records, t.Kept, t.Blank, t.Overlapping, t.Skipped = t.Records+o.Records, t.Kept+o.Kept, t.Blank+o.Blank, t.Overlapping+o.Overlapping, t.Skipped+o.Skipped
	t.Tokens, t.KeptTokens, t.OOVs, t.AgainstOOVs = t.Tokens+o.Tokens, t.KeptTokens+o.KeptTokens, t.OOVs+o.OOVs, t.AgainstOOVs+o.AgainstOOVs
	t.Log10Prob += o.Log10Prob
	for index, other := range o.Histogram {
		b := t.bin(index)
		b.Records, b.Kept = b.Records+other.Records, b.Kept+other.Kept
	}
	t.KeptSample.NearCut.add(o.KeptSample.NearCut...)
	t.KeptSample.Random.add(o.KeptSample.Random...)
	t.DroppedSample.NearCut.add(o.DroppedSample.NearCut...)
	t.DroppedSample.Random.add(o.DroppedSample.Random...)
	t.PassedOver.Add(o.PassedOver)
}

func (t *Tally) check() error {
	if t.Records == 0 && t.Skipped > 0 {
		return scoring.ErrAllSkipped
	}
	return nil
}
