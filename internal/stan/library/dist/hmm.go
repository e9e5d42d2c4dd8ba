package dist

import (
	"errors"
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/vec"
)

// defineHMM adds the functions of a hidden Markov model. Each takes the log
// densities of the observations (states by times), the transition matrix, and
// the distribution of the first state.
func defineHMM(t *library.Table) {
	t.Define("hmm_marginal", func(c *library.Call) library.Value {
		requireHMM(c)
		newKernel := func([]bool) graph.Kernel { return new(hmmFilter) }
		return library.Scalar(c.G.Block(1, newKernel, c.Args[0].Vec, c.Args[1].Vec, c.Args[2].Vec))
	}, "(matrix, matrix, vector) real")
	t.Define("hmm_hidden_state_prob", func(c *library.Call) library.Value {
		f, in := runFilter(c)
		posterior := make([]float64, c.Args[0].Len())
		f.Reverse([][]float64{posterior, nil, nil}, []float64{1}, nil, in)
		return c.Args[0].With(c.G.Consts(posterior))
	}, "(data matrix, data matrix, data vector) matrix")
	t.Define("hmm_latent_rng", drawPath, "(matrix, matrix, vector) int[]")
}

func requireHMM(c *library.Call) {
	logDensities, transitions, first := c.Args[0], c.Args[1], c.Args[2]
	k := first.Len()
	requireSize("the number of rows of log densities", logDensities.Rows(), "the number of states", k)
	requireShape("the transition matrix", transitions, k, k)
	requireKind(syntax.Simplex, "the distribution of the first state", first)
	requireKind(syntax.RowStochasticMatrix, "the transition matrix", transitions)
}

func runFilter(c *library.Call) (*hmmFilter, [][]float64) {
	requireHMM(c)
	f, in := new(hmmFilter), [][]float64{c.Args[0].Floats(), c.Args[1].Floats(), c.Args[2].Floats()}
	if err := f.Forward(make([]float64, 1), in); err != nil {
		graph.Reject(err)
	}
	return f, in
}

// drawPath samples the states backwards from the filtered distributions.
func drawPath(c *library.Call) library.Value {
	f, in := runFilter(c)
	k := len(in[2])
	path := make([]float64, len(f.evidence))
	for t := len(path) - 1; t >= 0; t-- {
		weights := f.filtered[t*k : (t+1)*k]
		if t+1 < len(path) {
			next := int(path[t+1]) - 1
			vec.Mul(weights, weights, in[1][next*k:(next+1)*k])
		}
		path[t] = float64(random{c.Rand}.category(weights) + 1)
	}
	return library.Vector(c.G.Consts(path))
}

// An hmmFilter is the forward-backward algorithm, rescaled at every step. Its
// output is the log density of the observations.
type hmmFilter struct {
	emission []float64 // the densities of each observation, over its density given those before it
	filtered []float64 // the distribution of each state, given the observations up to it
	evidence []float64 // that density, over the largest at its time
	logs     []float64
	back     []float64 // two vectors of the backward pass
}

var errImpossiblePath = errors.New("no sequence of states can give the observations")

func (f *hmmFilter) Forward(out []float64, in [][]float64) error {
	logDensities, transitions, first := in[0], in[1], in[2]
	k := len(first)
	n := len(logDensities) / k
	if f.back == nil {
		f.emission, f.filtered = make([]float64, n*k), make([]float64, n*k)
		f.evidence, f.logs, f.back = make([]float64, n), make([]float64, n), make([]float64, 2*k)
	}
	peaks := 0.0
	for at := 0; at < n*k; at += k {
		peak := slices.Max(logDensities[at : at+k])
		for i := at; i < at+k; i++ {
			f.emission[i] = logDensities[i] - peak
		}
		peaks += peak
	}
	vec.ExpTo(f.emission, f.emission)
	var before []float64
	for t := range n {
		now, emission, total := f.filtered[t*k:][:k], f.emission[t*k:][:k], 0.0
		for j, predicted := range first {
			if t > 0 {
				predicted = shortDot(before, transitions[j*k:])
			}
			now[j] = float64(predicted * emission[j])
			total += now[j]
		}
		if !(total > 0) {
			return errImpossiblePath
		}
		for j := range now {
			now[j] /= total
			emission[j] /= total
		}
		before, f.evidence[t] = now, total
	}
	vec.LogTo(f.logs, f.evidence)
	out[0] = peaks + vec.Sum(f.logs)
	return nil
}

// shortDot beats a SIMD kernel over the few states that most models have.
func shortDot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += float64(x * b[i])
	}
	return sum
}

func (f *hmmFilter) Reverse(inAdj [][]float64, outAdj, _ []float64, in [][]float64) {
	transitions, k := in[1], len(in[2])
	byDensity, byTransition := inAdj[0], inAdj[1]
	// ahead is the derivative in the filtered distribution, and weighted in the predicted one.
	ahead, weighted := f.back[:k], f.back[k:][:k]
	for i := range ahead {
		ahead[i] = outAdj[0]
	}
	filtered, emission := f.filtered, f.emission
	for at := len(filtered) - k; at >= 0; at -= k {
		for j, a := range ahead {
			if byDensity != nil {
				byDensity[at+j] += float64(a * filtered[at+j])
			}
			weighted[j] = a * emission[at+j]
		}
		if at == 0 {
			break
		}
		for i, before := range filtered[at-k : at] {
			sum := 0.0
			for j, w := range weighted {
				sum += float64(transitions[j*k+i] * w)
				if byTransition != nil {
					byTransition[j*k+i] += float64(before * w)
				}
			}
			ahead[i] = sum
		}
	}
	if inAdj[2] != nil && len(f.evidence) > 0 {
		vec.Add(inAdj[2], inAdj[2], weighted)
	}
}
