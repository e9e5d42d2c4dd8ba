package estimate

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/lmfile"
)

// A probeTask looks up one partition's records of the held-out text. For each it writes
// the word, its count, and its relative frequency after each of its contexts that was seen.
type probeTask struct {
	Tree tree
	Runs []Blob
}

type probe struct {
	record    record
	count     uint64
	frequency []float32
}

func (w *work) checkHeldOut(records int) {
	const bytesEach = 128
	if int64(records)*bytesEach > max(w.Memory, 8<<20) {
		check(badinput.Errorf("the dev text has more than %d distinct n-grams, too many for --memory; a few thousand lines are enough", records-1))
	}
}

func (t *probeTask) run(w *work) *Sections {
	var probes []probe
	w.mergeBlobs(t.Runs, func(r *record, _ int, count uint64) {
		probes = append(probes, probe{record: *r, count: count})
		w.checkHeldOut(len(probes))
	})
	// within[d] holds the probes under the current node of depth d, less those that the walk has passed.
	within := make([][]probe, w.Order)
	within[0] = probes
	frequency := make([]float32, w.Vocabulary)
	k := t.Tree.walker(w)
	k.enter = func(n *node, depth int) {
		rest, word := within[depth-1], k.path[depth-1]
		for len(rest) > 0 && rest[0].record[depth-1] < word {
			rest = rest[1:]
		}
		end := 0
		for end < len(rest) && rest[end].record[depth-1] == word {
			end++
		}
		if within[depth-1], within[depth] = rest[end:], rest[:end]; end == 0 {
			return
		}
		for _, f := range n.followers {
			frequency[f.word] = float32(float64(f.raw) / float64(n.raw))
		}
		for i := range rest[:end] {
			rest[i].frequency = append(rest[i].frequency, frequency[rest[i].record[w.Order-1]])
		}
		for _, f := range n.followers {
			frequency[f.word] = 0
		}
	}
	k.walk()

	out := w.create("probes")
	for _, p := range probes {
		out.putID(p.record[w.Order-1])
		out.put(p.count)
		out.putInt(len(p.frequency))
		for _, f := range p.frequency {
			out.putFloat(f)
		}
	}
	out.flush()
	return &Sections{Whole: out.commit()}
}

// A fitTask finds the interpolation weights that make the held-out text most likely.
type fitTask struct {
	Probes []Blob
	Runs   []Blob // instead of Probes, at order 1
	Counts Blob
}

// An event is a word of the held-out text, with its relative frequency at each order whose context was seen.
type event struct {
	count     float64
	frequency []float64
}

func (t *fitTask) run(w *work) []float64 {
	mle := smoother{Smoothing: lmfile.MLE, Orders: make([]orderParams, 1), Vocabulary: w.Vocabulary - 1}
	unigrams := mle.unigrams(w.open(t.Counts), false)
	var events []event
	add := func(word uint32, count uint64) *event {
		events = append(events, event{float64(count), []float64{unigrams[word]}})
		w.checkHeldOut(len(events))
		return &events[len(events)-1]
	}
	w.mergeBlobs(t.Runs, func(r *record, _ int, count uint64) { add(r[0], count) })
	for _, blob := range t.Probes {
		for in := w.open(blob); in.more(); {
			e := add(in.getID(), in.get())
			for range in.getInt() {
				e.frequency = append(e.frequency, float64(in.getFloat()))
			}
		}
	}
	const maxSteps, tolerance = 1000, 1e-7
	shares := slices.Repeat([]float64{0.5}, w.Order)
	for range maxSteps {
		check(w.ctx.Err())
		if improveShares(shares, events, 1/float64(mle.Vocabulary)) < tolerance {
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
		for i, f := range e.frequency {
			p = shares[i]*f + (1-shares[i])*p
			probs[i] = p
		}
		here := e.count
		for i, f := range slices.Backward(e.frequency) {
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
