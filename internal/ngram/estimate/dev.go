package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A probeTask looks up one partition's records of the held-out text, and writes an event for each.
type probeTask struct {
	Tree     tree // without levels at order 1
	Runs     []Blob
	Smoother smoother
	Unigrams Blob
}

// An event is a word of the held-out text, with its probability at each order whose context was seen.
type event struct {
	word  uint32
	count uint64
	probs []float64
}

type probe struct {
	record record
	event
}

func (w *work) checkHeldOut(records int) {
	const bytesEach = 128
	if int64(records)*bytesEach > max(w.Memory, 8<<20) {
		check(badinput.Errorf("the dev text has more than %d distinct n-grams, too many for --memory; a few thousand lines are enough", records-1))
	}
}

func (t *probeTask) run(w *work) *Sections {
	unigrams := t.Smoother.unigrams(w, t.Unigrams, w.Order == 1)
	var probes []probe
	w.mergeBlobs(t.Runs, func(r *record, _ int, count uint64) {
		word := r[w.Order-1]
		probes = append(probes, probe{*r, event{word, count, []float64{unigrams[word]}}})
		w.checkHeldOut(len(probes))
	})
	if w.Order > 1 {
		t.walk(w, probes, unigrams)
	}
	out := w.create("probes")
	for _, p := range probes {
		out.putID(p.word)
		out.put(p.count)
		out.putInt(len(p.probs))
		for _, prob := range p.probs {
			out.putFloat(float32(prob))
		}
	}
	out.flush()
	return &Sections{Whole: out.commit()}
}

func (t *probeTask) walk(w *work, probes []probe, unigrams []float64) {
	// within[d] holds the probes under the current node of depth d, less those that the walk has passed.
	within := make([][]probe, w.Order)
	within[0] = probes
	seen := make([]float64, w.Vocabulary)
	k := t.Tree.walker(w, &t.Smoother, unigrams)
	enter := func(depth int) []probe {
		rest, word := within[depth-1], k.path[depth-1]
		for len(rest) > 0 && rest[0].record[depth-1] < word {
			rest = rest[1:]
		}
		end := 0
		for end < len(rest) && rest[end].record[depth-1] == word {
			end++
		}
		within[depth-1], within[depth] = rest[end:], rest[:end]
		return rest[:end]
	}
	extend := func(probes []probe, backoff float64) {
		for i := range probes {
			p := &probes[i]
			p.probs = append(p.probs, cmp.Or(seen[p.word], backoff*p.probs[len(p.probs)-1]))
		}
	}
	k.walk(func(n *node, depth int) {
		if probes := enter(depth); len(probes) > 0 {
			for i, f := range n.followers {
				seen[f.word] = n.prob[i]
			}
			extend(probes, n.backoff)
			for _, f := range n.followers {
				seen[f.word] = 0
			}
		}
	}, func(depth int, word uint32, prob, backoff float64) {
		if probes := enter(depth); len(probes) > 0 {
			seen[word] = prob
			extend(probes, backoff)
			seen[word] = 0
		}
	})
}

func (w *work) readEvents(blobs []Blob, use func(event)) {
	for _, blob := range blobs {
		for in := w.open(blob); in.more(); {
			e := event{word: in.getID(), count: in.get()}
			for range in.getInt() {
				e.probs = append(e.probs, float64(in.getFloat()))
			}
			use(e)
		}
	}
}

// An evaluateTask finds the perplexity of the held-out text, using the n-grams up to each order.
type evaluateTask struct {
	Probes       []Blob
	UnknownShare float64
	Literal      int64 // tokens that are <unk> as written, and get all of its probability
}

func (t *evaluateTask) run(w *work) []lmfile.Evaluation {
	scores := make([]ngram.Score, w.Order)
	w.readEvents(t.Probes, func(e event) {
		for i := range scores {
			count := int64(e.count)
			sum := float64(count) * math.Log10(e.probs[min(i, len(e.probs)-1)])
			if e.word == lmfile.Unknown {
				scores[i].Add(ngram.Score{Log10Prob: sum, Tokens: count, OOVs: count})
			} else {
				scores[i].Add(ngram.Score{Log10Prob: sum, Tokens: count, KnownLog10Prob: sum})
			}
		}
	})
	var all []lmfile.Evaluation
	for i, s := range scores {
		s.Log10Prob += float64(float64(s.OOVs-t.Literal) * t.UnknownShare)
		all = append(all, lmfile.Evaluation{
			Order: i + 1, Tokens: s.Tokens, OOVs: s.OOVs,
			Perplexity: jsonfloat.Float(s.Perplexity()), PerplexityExcludingOOV: jsonfloat.Float(s.PerplexityExcludingOOV()),
		})
	}
	return all
}

// A fitTask finds the interpolation weights that make the held-out text most likely.
type fitTask struct {
	Probes  []Blob // of relative frequencies
	Uniform float64
}

func (t *fitTask) run(w *work) []float64 {
	var events []event
	w.readEvents(t.Probes, func(e event) {
		events = append(events, e)
		w.checkHeldOut(len(events))
	})
	const maxSteps, tolerance = 1000, 1e-7
	shares := slices.Repeat([]float64{0.5}, w.Order)
	for range maxSteps {
		check(w.ctx.Err())
		if improveShares(shares, events, t.Uniform) < tolerance {
			break
		}
	}
	weights, rest := make([]float64, w.Order+1), 1.0
	for i, share := range slices.Backward(shares) {
		weights[i+1], rest = rest*share, rest*(1-share)
	}
	weights[0] = rest
	return weights
}

// improveShares takes one step of EM (Jelinek and Mercer, 1980), and returns the largest change.
// A word is drawn by going down from the longest seen context, and stopping at each order with its share.
func improveShares(shares []float64, events []event, uniform float64) (change float64) {
	stopped, reached := make([]float64, len(shares)), make([]float64, len(shares))
	probs := make([]float64, len(shares))
	for _, e := range events {
		p := uniform
		for i, f := range e.probs {
			p = shares[i]*f + (1-shares[i])*p
			probs[i] = p
		}
		here := float64(e.count)
		for i, f := range slices.Backward(e.probs) {
			stop := here * shares[i] * f / probs[i]
			stopped[i], reached[i], here = stopped[i]+stop, reached[i]+here, here-stop
		}
	}
	const maxShare = 1 - 1e-6 // leaves something for words that the held-out text happens to lack
	for i, old := range shares {
		if reached[i] > 0 {
			shares[i] = min(stopped[i]/reached[i], maxShare)
		}
		change = max(change, math.Abs(shares[i]-old))
	}
	return change
}
