package bayes

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// varianceFloor, times the largest variance of any feature, is added to every
// variance, so that a feature that is constant within a class has a density.
// It is scikit-learn's var_smoothing.
const varianceFloor = 1e-9

// A Classifier is a naive Bayes model. Its classes are in the order of
// Counts.Labels. Several goroutines may use it at once.
type Classifier struct {
	counts *Counts
	alpha  float64
	// base is, per class, the log prior plus the log probability that every
	// word of a Bernoulli feature is absent.
	base []float64
	// unseen is, per feature and class, what a word adds to the log score if
	// the class never had it. A word that it had adds its bonus too.
	unseen  [][]float64
	normals [][]moments // per feature and class; nil if the feature tells nothing
}

// NewClassifier makes a model with additive smoothing alpha; 1 is Laplace's.
// The counts must not change while it is in use.
func NewClassifier(c *Counts, alpha float64) (*Classifier, error) {
	if !positive(alpha) {
		return nil, fmt.Errorf("alpha must be above 0, got %v", alpha)
	}
	if len(c.examples) < 2 || slices.Contains(c.examples, 0) {
		return nil, fmt.Errorf("need examples of two or more classes, got %q", c.Labels())
	}
	c.buildCells()
	m := &Classifier{counts: c, alpha: alpha, unseen: make([][]float64, len(c.features)), normals: fitNormals(c)}
	for _, n := range c.examples {
		m.base = append(m.base, math.Log(float64(n)))
	}
	for f, feature := range c.features {
		switch feature.Kind {
		case Multinomial, Categorical:
			for _, total := range c.totals(f) {
				m.unseen[f] = append(m.unseen[f], math.Log(alpha/(total+alpha*c.outcomes(f))))
			}
		case Bernoulli:
			m.fitBernoulli(f)
		case Gaussian:
		default:
			return nil, fmt.Errorf("feature %q has the unknown kind %q", feature.Name, feature.Kind)
		}
	}
	return m, nil
}

// fitBernoulli uses P(word | class) = (count + alpha) / (n + 2 alpha). A word
// that is present swaps its log(1 - P), which is in base, for log P.
func (m *Classifier) fitBernoulli(f int) {
	totals := m.counts.totals(f)
	for class, n := range totals {
		m.unseen[f] = append(m.unseen[f], math.Log(m.alpha/(n+m.alpha)))
		m.base[class] += float64(m.counts.Distinct(f)) * math.Log1p(-m.alpha/(n+2*m.alpha))
	}
	absent := make([]float64, len(totals)) // apart from base, whose size would round each term
	for _, c := range m.counts.tallies[f].cells {
		absent[c.class] += math.Log1p(-float64(c.count) / (totals[c.class] + m.alpha))
	}
	floats.Add(m.base, absent)
}

// fitNormals gives a class that has no value of a feature that of all classes.
func fitNormals(c *Counts) [][]moments {
	pooled, floor := make([]moments, len(c.tallies)), 0.0
	for f := range c.tallies {
		for _, m := range c.tallies[f].moments {
			pooled[f].merge(m)
		}
		floor = max(floor, varianceFloor*pooled[f].variance)
	}
	normals := make([][]moments, len(c.tallies))
	for f := range c.tallies {
		if pooled[f].variance == 0 {
			continue
		}
		for _, m := range c.tallies[f].moments {
			if m.n == 0 {
				m = pooled[f]
			}
			m.variance += floor
			normals[f] = append(normals[f], m)
		}
	}
	return normals
}

// A Prediction is the posterior over classes for one example.
type Prediction struct {
	Class    int       // the most probable; of equals, the first label in sorted order
	LogProbs []float64 // per class
	// Words and categories that training never saw, and missing values, are left out.
	UnseenWords, UnseenCategories, Missing int
}

// Classify returns the posterior for an example, which has a value per feature.
func (m *Classifier) Classify(values []Value) Prediction {
	p := Prediction{LogProbs: slices.Clone(m.base)}
	for f, feature := range m.counts.features {
		if feature.Kind == Gaussian {
			if math.IsNaN(values[f].Number) {
				p.Missing++
			}
			m.addNumber(p.LogProbs, f, values[f].Number)
			continue
		}
		words, unseen := m.lookUp(f, values[f].Words)
		m.addWords(p.LogProbs, f, words)
		switch {
		case feature.Kind != Categorical:
			p.UnseenWords += unseen
		case len(values[f].Words) == 0:
			p.Missing++
		default:
			p.UnseenCategories += unseen
		}
	}
	floats.AddConst(-floats.LogSumExp(p.LogProbs), p.LogProbs)
	p.Class = m.best(p.LogProbs, -1)
	return p
}

// best returns the class with the highest score, other than except.
func (m *Classifier) best(scores []float64, except int) int {
	best, labels := -1, m.counts.Labels()
	for class, score := range scores {
		if class != except && (best < 0 || score > scores[best] || (score == scores[best] && labels[class] < labels[best])) {
			best = class
		}
	}
	return best
}

// lookUp returns the sorted ids of the words that count, and how many were unknown.
func (m *Classifier) lookUp(f int, words [][]byte) (ids []int32, unseen int) {
	for _, word := range words {
		if id, ok := m.counts.tallies[f].words.find(word); ok {
			ids = append(ids, id)
		}
	}
	unseen = len(words) - len(ids)
	slices.Sort(ids)
	if m.counts.features[f].Kind == Bernoulli {
		ids = slices.Compact(ids)
	}
	return ids, unseen
}

func (m *Classifier) addWords(scores []float64, f int, words []int32) {
	if len(words) == 0 {
		return
	}
	floats.AddScaled(scores, float64(len(words)), m.unseen[f])
	bernoulli := m.counts.features[f].Kind == Bernoulli
	for _, word := range words {
		for _, c := range m.counts.tallies[f].cellsOf(word) {
			bonus := 1 + float64(c.count)/m.alpha
			if bernoulli {
				n := float64(m.counts.examples[c.class]) + m.alpha
				bonus *= n / (n - float64(c.count))
			}
			scores[c.class] += math.Log(bonus)
		}
	}
}

func (m *Classifier) addNumber(scores []float64, f int, x float64) {
	if math.IsNaN(x) {
		return
	}
	for class, normal := range m.normals[f] {
		scores[class] -= (math.Log(normal.variance) + (x-normal.mean)*(x-normal.mean)/normal.variance) / 2
	}
}
