package bayes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Conjugate is a prior whose posterior has the same form. The updates are
// those of Gelman et al., Bayesian Data Analysis, 3rd edition, chapters 2 and 3.
type Conjugate interface {
	// Update returns the posterior, or what is wrong with the prior or the data.
	Update(Data) (Conjugate, error)
	// Marginals returns the distribution of each unknown, the chief one first.
	Marginals() []Marginal
	// Predict describes the total of the next n observations or, for a normal
	// model, their mean. The model must be valid, as Update's results are.
	Predict(n int) []Summary
	// String names the distribution, as in "Beta(68, 34)".
	String() string
}

// Data is all that a conjugate model needs to know of its observations.
type Data struct {
	N       float64   // observations: trials, or exposure
	Sum     float64   // their total: successes, or events
	Squares float64   // the sum of their squared distances from their mean
	Counts  []float64 // observations per category, for DirichletMultinomial alone
}

// Add takes in one more number, by Welford's method.
func (d *Data) Add(x float64) {
	if d.N > 0 {
		gap := x - d.Sum/d.N
		d.Squares += gap * gap * d.N / (d.N + 1)
	}
	d.N, d.Sum = d.N+1, d.Sum+x
}

func (d Data) checkReal() error {
	if !whole(d.N) || !finite(d.Sum) || !nonNegative(d.Squares) {
		return errors.New("the observations must be finite, and their number whole")
	}
	return nil
}

// BetaBinomial is a Beta(Alpha, Beta) belief about a probability of success.
type BetaBinomial struct{ Alpha, Beta float64 }

// Update takes in d.Sum successes in d.N trials.
func (m BetaBinomial) Update(d Data) (Conjugate, error) {
	switch {
	case !positive(m.Alpha) || !positive(m.Beta):
		return nil, fmt.Errorf("the prior %v needs both numbers above 0; 1,1 is flat", m)
	case !whole(d.Sum) || !whole(d.N):
		return nil, fmt.Errorf("successes and trials are counts, got %v of %v", d.Sum, d.N)
	case d.Sum > d.N:
		return nil, fmt.Errorf("%v successes cannot come from %v trials", d.Sum, d.N)
	}
	return BetaBinomial{m.Alpha + d.Sum, m.Beta + (d.N - d.Sum)}, nil
}

// Marginals returns the distribution of p.
func (m BetaBinomial) Marginals() []Marginal {
	return []Marginal{{"p", newBeta(m.Alpha, m.Beta)}}
}

// Predict describes the successes in n more trials.
func (m BetaBinomial) Predict(n int) []Summary {
	return []Summary{summarize("successes", betaBinomial{n, m.Alpha, m.Beta})}
}

// String implements [Conjugate].
func (m BetaBinomial) String() string { return describe("Beta", m.Alpha, m.Beta) }

// GammaPoisson is a Gamma(Shape, Rate) belief about a rate of events.
type GammaPoisson struct{ Shape, Rate float64 }

// Update takes in d.Sum events over an exposure of d.N.
func (m GammaPoisson) Update(d Data) (Conjugate, error) {
	switch {
	case !positive(m.Shape) || !positive(m.Rate):
		return nil, fmt.Errorf("the prior %v needs a shape and a rate above 0", m)
	case !whole(d.Sum):
		return nil, fmt.Errorf("events are a count, got %v", d.Sum)
	case !nonNegative(d.N) || (d.N == 0 && d.Sum > 0):
		return nil, fmt.Errorf("%v events cannot come from an exposure of %v", d.Sum, d.N)
	}
	return GammaPoisson{m.Shape + d.Sum, m.Rate + d.N}, nil
}

// Marginals returns the distribution of the rate.
func (m GammaPoisson) Marginals() []Marginal {
	return []Marginal{{"rate", distuv.Gamma{Alpha: m.Shape, Beta: m.Rate}}}
}

// Predict describes the events in n more units of exposure.
func (m GammaPoisson) Predict(n int) []Summary {
	return []Summary{summarize("events", negativeBinomial{m.Shape, m.Rate / float64(n)})}
}

// String implements [Conjugate].
func (m GammaPoisson) String() string { return describe("Gamma", m.Shape, m.Rate) }

// Normal is a Normal(Mean, SD) belief about the mean of normal observations,
// whose own standard deviation is known to be Sigma.
type Normal struct{ Mean, SD, Sigma float64 }

// Update takes in d.N observations with total d.Sum.
func (m Normal) Update(d Data) (Conjugate, error) {
	if !finite(m.Mean) || !positive(m.SD) || !positive(m.Sigma) {
		return nil, fmt.Errorf("the prior %v with sigma %v needs a finite mean, and standard deviations above 0", m, m.Sigma)
	}
	if err := d.checkReal(); err != nil {
		return nil, err
	}
	weight := (m.Sigma / m.SD) * (m.Sigma / m.SD) // of the prior, in observations
	return Normal{(weight*m.Mean + d.Sum) / (weight + d.N), m.Sigma / math.Sqrt(weight+d.N), m.Sigma}, nil
}

// Marginals returns the distribution of mu.
func (m Normal) Marginals() []Marginal {
	return []Marginal{{"mu", distuv.Normal{Mu: m.Mean, Sigma: m.SD}}}
}

// Predict describes the mean of n more observations.
func (m Normal) Predict(n int) []Summary {
	return []Summary{summarize("mean", distuv.Normal{Mu: m.Mean, Sigma: math.Hypot(m.SD, m.Sigma/math.Sqrt(float64(n)))})}
}

// String implements [Conjugate].
func (m Normal) String() string { return describe("Normal", m.Mean, m.SD) }

// NormalInverseGamma is a belief about the mean and variance of normal
// observations: variance ~ InverseGamma(Shape, Scale), and
// mu ~ Normal(Mean, sqrt(variance/Weight)).
type NormalInverseGamma struct{ Mean, Weight, Shape, Scale float64 }

// Update takes in d.N observations with total d.Sum and spread d.Squares.
func (m NormalInverseGamma) Update(d Data) (Conjugate, error) {
	if !finite(m.Mean) || !positive(m.Weight) || !positive(m.Shape) || !positive(m.Scale) {
		return nil, fmt.Errorf("the prior %v needs a finite mean, and a weight, shape and scale above 0", m)
	}
	if err := d.checkReal(); err != nil {
		return nil, err
	}
	if d.N == 0 {
		return m, nil
	}
	gap, weight := d.Sum/d.N-m.Mean, m.Weight+d.N
	return NormalInverseGamma{
		Mean:   m.Mean + gap*d.N/weight,
		Weight: weight,
		Shape:  m.Shape + d.N/2,
		Scale:  m.Scale + (d.Squares+gap*gap*m.Weight*d.N/weight)/2,
	}, nil
}

// Marginals returns the distributions of mu and of the variance.
func (m NormalInverseGamma) Marginals() []Marginal {
	return []Marginal{{"mu", m.studentT(1 / m.Weight)}, {"variance", distuv.InverseGamma{Alpha: m.Shape, Beta: m.Scale}}}
}

// Predict describes the mean of n more observations.
func (m NormalInverseGamma) Predict(n int) []Summary {
	return []Summary{summarize("mean", m.studentT(1/m.Weight+1/float64(n)))}
}

// studentT is Normal(Mean, sqrt(share*variance)) with the variance integrated out.
func (m NormalInverseGamma) studentT(share float64) distuv.StudentsT {
	return distuv.StudentsT{Mu: m.Mean, Sigma: math.Sqrt(share * m.Scale / m.Shape), Nu: 2 * m.Shape}
}

// String implements [Conjugate].
func (m NormalInverseGamma) String() string {
	return describe("NormalInverseGamma", m.Mean, m.Weight, m.Shape, m.Scale)
}

// DirichletMultinomial is a Dirichlet(Alpha) belief about the probabilities of
// some categories.
type DirichletMultinomial struct {
	Categories []string
	Alpha      []float64
}

// Update takes in d.Counts, which may be nil.
func (m DirichletMultinomial) Update(d Data) (Conjugate, error) {
	k := len(m.Categories)
	switch {
	case k < 2:
		return nil, fmt.Errorf("need two or more categories, got %d", k)
	case len(m.Alpha) != k || slices.ContainsFunc(m.Alpha, func(a float64) bool { return !positive(a) }):
		return nil, fmt.Errorf("the prior %v needs a number above 0 for each of the %d categories", m, k)
	case d.Counts == nil:
		return m, nil
	case len(d.Counts) != k || slices.ContainsFunc(d.Counts, func(n float64) bool { return !whole(n) }):
		return nil, fmt.Errorf("need a whole count for each of the %d categories, got %v", k, d.Counts)
	}
	return DirichletMultinomial{m.Categories, floats.AddTo(make([]float64, k), m.Alpha, d.Counts)}, nil
}

// sumsOfOthers returns, for each category, the sum of the others' Alpha. It does not
// subtract from the total, which could round a small one to 0.
func (m DirichletMultinomial) sumsOfOthers() []float64 {
	rests, before, after := make([]float64, len(m.Alpha)), 0.0, 0.0
	for i := range rests {
		j := len(rests) - 1 - i
		rests[i] += before
		rests[j] += after
		before, after = before+m.Alpha[i], after+m.Alpha[j]
	}
	return rests
}

// Marginals returns the distribution of each category's probability.
func (m DirichletMultinomial) Marginals() (marginals []Marginal) {
	for i, rest := range m.sumsOfOthers() {
		marginals = append(marginals, Marginal{"p[" + m.Categories[i] + "]", newBeta(m.Alpha[i], rest)})
	}
	return marginals
}

// Predict describes each category's count in n more observations.
func (m DirichletMultinomial) Predict(n int) (summaries []Summary) {
	for i, rest := range m.sumsOfOthers() {
		summaries = append(summaries, summarize("count["+m.Categories[i]+"]", betaBinomial{n, m.Alpha[i], rest}))
	}
	return summaries
}

// String implements [Conjugate].
func (m DirichletMultinomial) String() string { return describe("Dirichlet", m.Alpha...) }

func describe(family string, parameters ...float64) string {
	texts := make([]string, len(parameters))
	for i, p := range parameters {
		texts[i] = fmt.Sprintf("%.6g", p)
		if whole(p) && p < 1e15 {
			texts[i] = fmt.Sprintf("%.0f", p)
		}
	}
	return family + "(" + strings.Join(texts, ", ") + ")"
}
