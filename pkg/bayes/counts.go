package bayes

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// A Kind is the distribution that naive Bayes gives a feature within a class.
type Kind string

// The kinds of feature.
const (
	Multinomial Kind = "multinomial" // a text, by how often each word occurs
	Bernoulli   Kind = "bernoulli"   // a text, by which words occur and which do not
	Categorical Kind = "categorical" // one word
	Gaussian    Kind = "gaussian"    // a number
)

// A Feature is one thing that is known of every example.
type Feature struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
}

// A Value is one feature of one example.
type Value struct {
	Words  [][]byte // of a text; or a category, with none if it is missing
	Number float64  // for a Gaussian feature; NaN if it is missing
}

// Counts is what naive Bayes learns from examples. Counts made from shards of
// the examples merge into those of the whole. They are safe for concurrent use
// only between NewClassifier and the next addition.
type Counts struct {
	features []Feature
	labels   []string
	classes  map[string]int32 // the place of each label
	examples []int64          // per class
	tallies  []tally          // per feature
	added    int64            // calls of Add
}

// NewCounts returns the counts of no examples. The features need different names, none empty.
func NewCounts(features []Feature) *Counts {
	return &Counts{features: slices.Clone(features), classes: map[string]int32{}, tallies: make([]tally, len(features))}
}

func (c *Counts) classID(label string) int32 {
	id, known := c.classes[label]
	if !known {
		id, label = int32(len(c.labels)), strings.Clone(label)
		c.classes[label], c.labels, c.examples = id, append(c.labels, label), append(c.examples, 0)
		for f, feature := range c.features {
			if feature.Kind == Gaussian {
				c.tallies[f].moments = append(c.tallies[f].moments, moments{})
			}
		}
	}
	return id
}

// Add counts an example, which has a value per feature. It keeps no slice, and
// is fastest when the examples of a class come together.
func (c *Counts) Add(label string, values []Value) {
	class := c.classID(label)
	c.examples[class]++
	c.added++
	for f, feature := range c.features {
		t := &c.tallies[f]
		if feature.Kind == Gaussian {
			if x := values[f].Number; !math.IsNaN(x) {
				t.moments[class].merge(moments{n: 1, mean: x})
			}
			continue
		}
		words := t.ids(values[f].Words)
		if feature.Kind == Bernoulli {
			words = t.firstSightings(words, c.added)
		}
		t.selectClass(class)
		t.addOne(words)
	}
}

// buildCells readies the counts for reading. It changes nothing if they are ready.
func (c *Counts) buildCells() {
	for f := range c.tallies {
		c.tallies[f].buildCells()
	}
}

// A Statistic is one entry of Counts: the form in which to store them.
type Statistic struct {
	Label   string
	Feature string // "" for the number of examples of the class
	Value   string // the word or category
	// Count is of the word's occurrences (Multinomial), or else of examples.
	Count          int64
	Mean, Variance float64 // of a Gaussian feature
}

// Statistics yields every entry, in an order that depends only on the order in
// which they were added.
func (c *Counts) Statistics() iter.Seq[Statistic] {
	c.buildCells()
	return func(yield func(Statistic) bool) {
		for class, label := range c.labels {
			if !yield(Statistic{Label: label, Count: c.examples[class]}) {
				return
			}
		}
		for f, feature := range c.features {
			t, name := &c.tallies[f], feature.Name
			for class, m := range t.moments {
				if m.n > 0 && !yield(Statistic{c.labels[class], name, "", int64(m.n), m.mean, m.variance}) {
					return
				}
			}
			for word := range int32(t.words.len()) {
				for _, cell := range t.cellsOf(word) {
					if !yield(Statistic{Label: c.labels[cell.class], Feature: name, Value: t.words.word(word), Count: cell.count}) {
						return
					}
				}
			}
		}
	}
}

// AddStatistics adds the statistics of other examples of the same features.
func (c *Counts) AddStatistics(statistics iter.Seq[Statistic]) error {
	f := 0 // that of the last statistic, which the next mostly shares
	var word [1][]byte
	for s := range statistics {
		if s.Count <= 0 || !nonNegative(s.Variance) || !finite(s.Mean) {
			return fmt.Errorf("feature %q of class %q has an impossible count, mean or variance", s.Feature, s.Label)
		}
		class := c.classID(s.Label)
		if s.Feature == "" {
			c.examples[class] += s.Count
			continue
		}
		if f >= len(c.features) || c.features[f].Name != s.Feature {
			if f = slices.IndexFunc(c.features, func(x Feature) bool { return x.Name == s.Feature }); f < 0 {
				return fmt.Errorf("unknown feature %q", s.Feature)
			}
		}
		t := &c.tallies[f]
		if c.features[f].Kind == Gaussian {
			t.moments[class].merge(moments{float64(s.Count), s.Mean, s.Variance})
		} else {
			word[0] = append(word[0][:0], s.Value...)
			id := t.ids(word[:])[0]
			t.selectClass(class)
			t.add(id, s.Count)
		}
	}
	return nil
}

// Labels returns the classes, in the order first seen. The caller must not change them.
func (c *Counts) Labels() []string { return c.labels }

// Examples returns the number of examples of each class, in the order of Labels.
// The caller must not change them.
func (c *Counts) Examples() []int64 { return c.examples }

// Distinct returns the number of different words or categories of a feature.
func (c *Counts) Distinct(feature int) int { return c.tallies[feature].words.len() }

// totals returns, per class, what a word's count is a share of.
func (c *Counts) totals(feature int) []float64 {
	totals := make([]float64, len(c.examples))
	if c.features[feature].Kind == Bernoulli {
		for class, n := range c.examples {
			totals[class] = float64(n)
		}
		return totals
	}
	for _, cell := range c.tallies[feature].cells {
		totals[cell.class] += float64(cell.count)
	}
	return totals
}

// outcomes returns the number of outcomes that smoothing adds alpha to.
func (c *Counts) outcomes(feature int) float64 {
	if c.features[feature].Kind == Bernoulli {
		return 2
	}
	return float64(c.Distinct(feature))
}
