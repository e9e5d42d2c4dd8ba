package naive

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/pkg/bayes"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// Examples are rows that have been checked against a schema.
type Examples struct {
	// Labels has an entry per row: "" where the label is missing, or has no column.
	Labels []string

	schema  Schema
	columns []column // per feature
	values  []bayes.Value
}

type column struct {
	texts   []string  // a missing category is ""
	numbers []float64 // of a Gaussian feature; NaN where missing
	buffer  []byte    // the current row's text, which its words point into
}

func (s Schema) newExamples(rows int) *Examples {
	n := len(s.Features)
	return &Examples{Labels: make([]string, rows), schema: s, columns: make([]column, n), values: make([]bayes.Value, n)}
}

// Bind takes the features from t, and the labels if it has them.
func (s Schema) Bind(t *table.Table) (*Examples, error) {
	e := s.newExamples(t.Len())
	if labels, ok := t.Lookup(s.Label); ok {
		e.Labels = categories(labels, t.Len())
	}
	for f, feature := range s.Features {
		cells, err := t.Column(feature.Name)
		if err != nil {
			return nil, err
		}
		switch feature.Kind {
		case bayes.Gaussian:
			if e.columns[f].numbers, err = measurements(t, cells); err != nil {
				return nil, err
			}
		case bayes.Categorical:
			e.columns[f].texts = categories(cells, t.Len())
		default:
			e.columns[f].texts = texts(cells, t.Len())
		}
	}
	return e, nil
}

// texts takes the items of a list for words.
func texts(c *table.Cells, rows int) []string {
	texts := c.Strings()
	for row := range rows {
		if c.IsList() {
			texts[row] = strings.Join(c.Items(row), " ")
		} else if texts[row] == "NaN" { // as Python writes a text that is missing
			texts[row] = ""
		}
	}
	return texts
}

// spellings holds those of the label, and of each categorical feature, by column.
type spellings map[string]*table.Spellings

// respell replaces each label and category with the name that it is given.
func (e *Examples) respell(s spellings, name func(*table.Spellings, string) string) {
	respell := func(column string, cells []string) {
		if s[column] == nil {
			s[column] = new(table.Spellings)
		}
		known := s[column]
		for row, cell := range cells {
			cells[row] = name(known, cell)
		}
	}
	respell(e.schema.Label, e.Labels)
	for f, feature := range e.schema.Features {
		if feature.Kind == bayes.Categorical {
			respell(feature.Name, e.columns[f].texts)
		}
	}
}

func categories(c *table.Cells, rows int) []string {
	texts := make([]string, rows)
	for row := range texts {
		texts[row] = category(c, row)
	}
	return texts
}

func measurements(t *table.Table, c *table.Cells) ([]float64, error) {
	const largest = 1e150 // so that squares are finite
	numbers, err := c.Floats()
	if err != nil {
		return nil, fmt.Errorf("%w\nIf the column does not hold measurements, train with it as --text, --categorical or --ignore", err)
	}
	if row := slices.IndexFunc(numbers, func(x float64) bool { return math.Abs(x) > largest }); row >= 0 {
		return nil, t.Errorf(row, "%v in column %q is too large for a normal distribution; correct it, or leave the cell empty", numbers[row], c.Name())
	}
	return numbers, nil
}

// Values returns the features of a row, valid until the next call.
func (e *Examples) Values(row int) []bayes.Value {
	for f, feature := range e.schema.Features {
		c, v := &e.columns[f], &e.values[f]
		if feature.Kind == bayes.Gaussian {
			v.Number = c.numbers[row]
			continue
		}
		c.buffer = append(c.buffer[:0], c.texts[row]...)
		v.Words = e.schema.appendWords(v.Words[:0], feature.Kind, c.buffer)
	}
	return e.values
}

// appendWords appends the words of a text, or a category unless it is missing. It may change the cell.
func (s Schema) appendWords(words [][]byte, kind bayes.Kind, cell []byte) [][]byte {
	if isText(kind) {
		t := ngram.Tokenizer{Kind: s.Tokenizer, Lowercase: s.Lowercase, Normalize: s.Normalize}
		if t.Lowercase && textio.ASCIIPrefix(cell) == len(cell) { // spares the tokenizer a copy
			textio.LowerASCII(cell)
			t.Lowercase, t.Normalize = false, false
		}
		return t.Append(words, cell)
	} else if len(cell) > 0 {
		return append(words, cell)
	}
	return words
}

// missing returns the number of labelled rows in which a feature is missing or empty.
func (e *Examples) missing(feature int) (n int64) {
	c := e.columns[feature]
	for row, label := range e.Labels {
		if label != "" && (c.numbers != nil && math.IsNaN(c.numbers[row]) || c.texts != nil && c.texts[row] == "") {
			n++
		}
	}
	return n
}
