package bayes

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Clue is a word, category or number, with how strongly it speaks for a class.
type Clue struct {
	Feature string `json:"feature"`
	Value   string `json:"value"` // "" for a number
	// LogOdds is the natural log of the factor by which the clue multiplies the odds.
	LogOdds float64 `json:"log_odds"`
}

// Explain returns the k parts of an example that most moved the odds between
// the predicted class and the runner-up. Negative ones spoke for the runner-up.
func (m *Classifier) Explain(values []Value, p Prediction, k int) []Clue {
	if k <= 0 {
		return nil
	}
	var clues []Clue
	scores, runnerUp := make([]float64, len(m.base)), m.best(p.LogProbs, p.Class)
	note := func(f int, value string) {
		if odds := scores[p.Class] - scores[runnerUp]; odds != 0 {
			clues = append(clues, Clue{m.counts.features[f].Name, value, odds})
		}
		clear(scores)
	}
	for f, feature := range m.counts.features {
		if feature.Kind == Gaussian {
			m.addNumber(scores, f, values[f].Number)
			note(f, "")
			continue
		}
		words, _ := m.lookUp(f, values[f].Words)
		for len(words) > 0 {
			repeats, _ := slices.BinarySearch(words, words[0]+1)
			m.addWords(scores, f, words[:repeats])
			note(f, m.counts.tallies[f].words.word(words[0]))
			words = words[repeats:]
		}
	}
	slices.SortStableFunc(clues, func(a, b Clue) int { return cmp.Compare(math.Abs(b.LogOdds), math.Abs(a.LogOdds)) })
	return clues[:min(k, len(clues))]
}

// Telling returns, for each class, up to k clues that most set it apart from all
// other classes together. A word or category has its smoothed log likelihood
// ratio; a number has the ratio that the class's examples give on average.
func (m *Classifier) Telling(k int) [][]Clue {
	best := make([][]Clue, len(m.base))
	offer := func(class int, clue Clue) {
		list := best[class]
		at := len(list)
		for at > 0 && list[at-1].LogOdds < clue.LogOdds {
			at--
		}
		if at < k && clue.LogOdds > 0 {
			best[class] = slices.Insert(list[:min(len(list), k-1)], at, clue)
		}
	}
	for f, feature := range m.counts.features {
		if feature.Kind == Gaussian {
			m.offerNumber(f, offer)
		} else {
			m.offerWords(f, offer)
		}
	}
	return best
}

func (m *Classifier) offerWords(f int, offer func(int, Clue)) {
	t, totals := &m.counts.tallies[f], m.counts.totals(f)
	all, smoothing := floats.Sum(totals), m.alpha*m.counts.outcomes(f)
	for id := range int32(t.words.len()) {
		var everywhere int64
		for _, c := range t.cellsOf(id) {
			everywhere += c.count
		}
		for _, c := range t.cellsOf(id) {
			within := (float64(c.count) + m.alpha) / (totals[c.class] + smoothing)
			without := (float64(everywhere-c.count) + m.alpha) / (all - totals[c.class] + smoothing)
			if within > without {
				offer(int(c.class), Clue{m.counts.features[f].Name, t.words.word(id), math.Log(within / without)})
			}
		}
	}
}

// offerNumber offers the Kullback-Leibler divergence of each class's normal
// from one fitted to the other classes.
func (m *Classifier) offerNumber(f int, offer func(int, Clue)) {
	for class, own := range m.normals[f] {
		var rest moments
		for other, normal := range m.normals[f] {
			if other != class {
				rest.merge(normal)
			}
		}
		gap, ratio := own.mean-rest.mean, own.variance/rest.variance
		offer(class, Clue{Feature: m.counts.features[f].Name, LogOdds: (ratio + gap*gap/rest.variance - 1 - math.Log(ratio)) / 2})
	}
}
