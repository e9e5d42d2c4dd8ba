package estimate

import (
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A smoother holds the parameters of a smoothing. Each of them is a case of
//
//	p(w | c) = unit(c)·(count − discount[count]) + mix(c)·p(w | c without its first word)
//
// for an n-gram that is kept, and backoff(c)·p(w | c without its first word) for
// any other. Below the unigrams is the uniform distribution.
type smoother struct {
	Smoothing  lmfile.Smoothing
	Orders     []orderParams
	K          float64
	Vocabulary int // the words that can be predicted: all but <s>
}

type orderParams struct {
	Discount [maxDiscounted + 2]float64 // by count; the last is for all higher ones
	Share    float64                    // of the relative frequency, against the lower orders
	Prune    uint64
}

func (p *orderParams) discounted(count uint64) float64 {
	return float64(int64(count)) - p.Discount[min(count, maxDiscounted+1)]
}

// mass sums over the followers of a context.
type mass struct {
	total float64 // counts, pruned or not
	kept  float64 // discounted counts
	lower float64 // lower-order probabilities of those kept
	words int     // kept
}

// seenOnce returns the mass of a context that was seen once, before a word of the given lower-order probability.
func (p *orderParams) seenOnce(lower float64, kept bool) mass {
	if !kept {
		return mass{total: 1}
	}
	return mass{total: 1, kept: p.discounted(1), lower: lower, words: 1}
}

type weights struct{ unit, mix, backoff float64 }

func (w weights) prob(discounted, lower float64) float64 { return w.unit*discounted + w.mix*lower }

// A rule returns the factors of a context. The context is full if no longer one includes it.
type rule func(p *orderParams, m mass, full bool) weights

func (s *smoother) rule() rule {
	switch s.Smoothing {
	case lmfile.KneserNey, lmfile.MLE:
		return func(_ *orderParams, m mass, _ bool) weights { return interpolate(1, m.kept, m.total) }
	case lmfile.Interpolated:
		return func(p *orderParams, m mass, _ bool) weights { return interpolate(p.Share, m.kept, m.total) }
	case lmfile.AddK:
		return s.addKWeights
	case lmfile.Katz:
		return s.katzWeights
	}
	return func(_ *orderParams, m mass, _ bool) weights { return weights{1 / m.total, 0, lmfile.StupidWeight} }
}

// Add-k backs off to the uniform distribution, so that is what the lower orders must hold.
func (s *smoother) addKWeights(_ *orderParams, m mass, full bool) weights {
	if !full {
		return weights{0, 1, 1}
	}
	return interpolate(1, m.kept, m.total+s.K*float64(s.Vocabulary))
}

func interpolate(share, kept, total float64) weights {
	rest := (total - share*kept) / total
	return weights{share / total, rest, rest}
}

func (s *smoother) katzWeights(_ *orderParams, m mass, _ bool) weights {
	total := m.total
	if m.words == s.Vocabulary || m.lower >= 1 {
		return weights{1 / m.kept, 0, 1}
	}
	if m.kept == total { // Nothing was discounted. As SRILM does, keep one count for the unseen.
		total++
	}
	return weights{1 / total, 0, (total - m.kept) / total / (1 - m.lower)}
}

// backoffsNeedLower reports whether a context's backoff depends on the lower orders, and not on its counts alone.
func (s *smoother) backoffsNeedLower() bool { return s.Smoothing == lmfile.Katz }

// unseenBackoff is the backoff of a context that was never seen.
func (s *smoother) unseenBackoff() float64 {
	if s.Smoothing == lmfile.StupidBackoff {
		return lmfile.StupidWeight
	}
	return 1
}

// unigrams reads counts by id, and returns the probabilities of the words that are kept.
func (s *smoother) unigrams(w *work, blob Blob, full bool) []float64 {
	p, uniform := &s.Orders[0], 1/float64(s.Vocabulary)
	counts, probs := w.open(blob), allocate[float64](w.arena, s.Vocabulary+1)
	var m mass
	for id := 0; counts.more(); id++ {
		count := counts.get()
		m.total += float64(count)
		if count > 0 && id < len(probs) {
			probs[id] = p.discounted(count)
			m.kept, m.words = m.kept+probs[id], m.words+1
		}
	}
	m.lower = float64(m.words) * uniform
	factors := s.rule()(p, m, full)
	for id, discounted := range probs {
		probs[id] = factors.backoff * uniform
		if discounted > 0 {
			probs[id] = factors.prob(discounted, uniform)
		}
	}
	probs[lmfile.SentenceStart] = 1
	return probs
}

// setWeights sets the shares from the weights of the uniform distribution and of each order.
// Where the longer contexts were never seen, the weights of the others are scaled up to 1.
func (s *smoother) setWeights(weights []float64) {
	sum := weights[0]
	for i, weight := range weights[1:] {
		sum += weight
		if sum > 0 {
			s.Orders[i].Share = weight / sum
		} else {
			s.Orders[i].Share = 1
		}
	}
}

// setDiscounts estimates the discounts of each order, and names the orders that got fixed ones.
func (s *smoother) setDiscounts(counts []stats) (discounts [][]float64, fellBack []string) {
	discounts = [][]float64{}
	for i, t := range counts {
		var d []float64
		var ok bool
		table := &s.Orders[i].Discount
		switch s.Smoothing {
		case lmfile.KneserNey:
			d, ok = kneserNeyDiscounts(t)
			for count := 1; count < len(table); count++ {
				table[count] = d[min(count, len(d))-1]
			}
		case lmfile.Katz:
			d, ok = katzRatios(t)
			for r, ratio := range d {
				table[r+1] = float64(r+1) * (1 - ratio)
			}
		default:
			return discounts, nil
		}
		discounts = append(discounts, d)
		if !ok {
			fellBack = append(fellBack, fmt.Sprintf("%d-grams", i+1))
		}
	}
	return discounts, fellBack
}

// kneserNeyDiscounts follows Chen and Goodman (1998), equation 26.
func kneserNeyDiscounts(t stats) (discounts []float64, ok bool) {
	y := float64(t[1]) / float64(t[1]+2*t[2])
	for k := 1; k <= 3; k++ {
		d := float64(k) - float64(k+1)*y*float64(t[k+1])/float64(t[k])
		if !(d > 0 && d <= float64(k)) {
			return []float64{0.5, 1, 1.5}, false
		}
		discounts = append(discounts, d)
	}
	return discounts, true
}

// katzRatios returns the Good-Turing ratios of Katz (1987), or those of taking 0.5 from each count.
func katzRatios(t stats) (ratios []float64, ok bool) {
	common := (maxDiscounted + 1) * float64(t[maxDiscounted+1]) / float64(t[1])
	for r := 1; r <= maxDiscounted; r++ {
		turing := float64(r+1) * float64(t[r+1]) / (float64(r) * float64(t[r]))
		ratios = append(ratios, (turing-common)/(1-common))
	}
	if common < 1 && !slices.ContainsFunc(ratios, func(d float64) bool { return !(d > 0 && d <= 1) }) {
		return ratios, true
	}
	for i := range ratios {
		ratios[i] = 1 - 0.5/float64(i+1)
	}
	return ratios, false
}
