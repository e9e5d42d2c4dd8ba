package graph

import "slices"

// A mixture is a summand of the target that is the logarithm of a sum: log_mix, log_sum_exp, log(w * exp(a) + ...)
// and m + log(sum(exp(x - m))) alike. Each of its terms is the logarithm of one part of that sum.
type mixture = [][]Summand

// Mixtures returns the terms of each that is added to the target once, on every evaluation.
func (r *Reader) Mixtures() (mixtures [][][]Summand) {
	for _, s := range r.target {
		if m := r.mixture(s, false); m != nil && s.Coef == 1 {
			mixtures = append(mixtures, m)
		}
	}
	return mixtures
}

// Components returns the number of terms in the largest of the target's mixtures, but for those of observations.
// A maximum or a branch counts as a mixture of its options.
func (r *Reader) Components() (count int) {
	for _, m := range r.fewMixtures() {
		count = max(count, len(m))
	}
	return count
}

// KeepComponent cuts each mixture that [Reader.Components] counts down to its term k, counting round.
func (r *Reader) KeepComponent(k int) {
	g, mixtures := r.g, r.fewMixtures()
	g.terms = nil
	g.Enter(new(Site))
	g.Loop(len(r.target), func(i int) {
		if m := mixtures[i]; m != nil {
			g.AddTerm(g.SumOf(m[k%len(m)]).Scale(r.target[i].Coef).elems[0])
		} else {
			g.AddTerm(g.SumOf(r.target[i : i+1]).elems[0])
		}
	})
}

// fewMixtures returns mixtures by their place in the target. A place in the program that makes many makes those of
// observations, and not of modes.
func (r *Reader) fewMixtures() map[int]mixture {
	const most = 64
	sums, maxima := map[int]mixture{}, map[int]mixture{}
	for i, s := range r.target {
		n, _ := r.source(s.Value)
		if n == nil || n.n > most {
			continue
		}
		switch m := r.mixture(s, true); {
		case m == nil:
		case n.isMaximum():
			maxima[i] = m
		default:
			sums[i] = m
		}
	}
	if len(sums) == 0 {
		return maxima
	}
	return sums // a maximum beside them is there to keep them from overflowing
}

// mixture returns the expanded terms of s, with those of any mixture within a term in its place. It is nil if s is
// no mixture, or sums over paths as a hidden Markov model does, which shows in terms that share an inner sum.
func (r *Reader) mixture(s Summand, choices bool) (m mixture) {
	const mostInner = 256
	var inner []Real
	for pending := r.parts(s, choices); len(pending) > 0; pending = pending[1:] {
		term := r.expand(pending[0])
		var parts mixture
		i := slices.IndexFunc(term, func(s Summand) bool {
			parts = r.parts(s, choices)
			return s.Coef == 1 && parts != nil
		})
		switch {
		case i < 0:
			m = append(m, term)
		case !slices.Contains(inner, term[i].Value) && len(inner) < mostInner:
			inner = append(inner, term[i].Value)
			for _, part := range parts {
				pending = append(pending, slices.Concat(term[:i], term[i+1:], part))
			}
		case !r.g.nodes[term[i].Value.node()].isMaximum(): // the halves of a maximum overlap
			return nil
		}
	}
	if len(m) < 2 {
		return nil
	}
	return m
}

func (n *node) isMaximum() bool { return n.prim != nil && n.prim.larger }

// parts returns the terms of s, not yet expanded, if it is the logarithm of a sum.
func (r *Reader) parts(s Summand, choices bool) (terms mixture) {
	n, lane := r.source(s.Value)
	var (
		buf  [MaxArity]Real
		logs []Real
	)
	switch {
	case n == nil || s.Coef <= 0:
	case s.Logged:
		return r.addends(Summand{Coef: 1, Value: s.Value})
	case n.prim == log1p:
		return r.addends(Summand{Coef: 1, Value: Number(1)}, Summand{Coef: 1, Value: at(n.args[0], lane)})
	case n.prim == log1pExp:
		logs = []Real{Number(0), at(n.args[0], lane)}
	case n.prim == logAddExp, n.op == opLogSumExp, choices && n.isMaximum():
		logs = n.own(lane, &buf)
	case choices && n.op == opWhere:
		logs = slices.DeleteFunc(n.own(lane, &buf)[1:], Real.Known)
	}
	for _, value := range logs {
		terms = append(terms, []Summand{{Coef: 1, Value: value}})
	}
	return terms
}

// addends returns the logarithms of the parts of a sum, if none is negative and one could be a density.
func (r *Reader) addends(pending ...Summand) (terms mixture) {
	const deepestFactor = 4
	peaked := false
	add := func(part Real, coef float64) { pending = append(pending, Summand{Coef: coef, Value: part}) }
	for ; len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		r.steps--
		switch n, lane := r.source(s.Value); {
		case s.Coef == 0 || s.Value == Number(0):
		case s.Coef < 0 || notPositive(s.Value):
			return nil
		case n == nil || !n.linearTerms(lane, s.Coef, add):
			terms = append(terms, []Summand{{1, Number(s.Coef), true}, {1, s.Value, true}})
			peaked = peaked || r.couldPeak(s.Value, deepestFactor)
		}
	}
	if !peaked || len(terms) < 2 {
		return nil
	}
	return terms
}

// couldPeak reports whether a value, or a factor within some depth, has the form of a density: an exponential, a
// reciprocal or a power.
func (r *Reader) couldPeak(value Real, depth int) bool {
	switch n, lane := r.source(value); {
	case n == nil || depth == 0:
		return false
	case n.op == opMul:
		return r.couldPeak(at(n.args[0], lane), depth-1) || r.couldPeak(at(n.args[1], lane), depth-1)
	case n.op == opSquare:
		return r.couldPeak(at(n.args[0], lane), depth-1)
	case n.op == opDiv:
		return !at(n.args[1], lane).Known() || r.couldPeak(at(n.args[0], lane), depth-1)
	default:
		return n.op == opExp || n.op == opApply && n.prim.arity == 2
	}
}
