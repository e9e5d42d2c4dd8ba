package estimate

import (
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// naive is every smoothing as its textbook states it, over maps of strings.
type naive struct {
	Options
	words     []string // that can be predicted
	raw, used map[string]float64
	followers map[string][]string
	discounts [][]float64
	memo      map[string]float64
}

func join(words ...string) string { return strings.Join(words, " ") }

func gram(context []string, word string) string { return join(append(slices.Clip(context), word)...) }

func newNaive(sentences [][]string, vocabulary []string, o Options) *naive {
	n := &naive{Options: o, raw: map[string]float64{}, used: map[string]float64{}, followers: map[string][]string{}, memo: map[string]float64{}}
	for _, sentence := range sentences {
		s := slices.Concat([]string{"<s>"}, sentence, []string{"</s>"})
		for end := 1; end < len(s); end++ {
			for start := max(end-o.Order+1, 0); start <= end; start++ {
				n.raw[join(s[start:end+1]...)]++
				if n.raw[join(s[start:end+1]...)] == 1 {
					n.followers[join(s[start:end]...)] = append(n.followers[join(s[start:end]...)], s[end])
				}
			}
		}
	}
	for text, count := range n.raw {
		g := strings.Fields(text)
		if o.Smoothing != lmfile.KneserNey || len(g) == o.Order || g[0] == "<s>" {
			n.used[text] = count
		}
		if o.Smoothing == lmfile.KneserNey && len(g) > 1 {
			n.used[join(g[1:]...)]++
		}
	}
	n.words = slices.DeleteFunc(slices.Concat([]string{"<unk>", "</s>"}, vocabulary), func(w string) bool { return n.pruned(w) })
	for order := 1; order <= o.Order; order++ {
		n.discounts = append(n.discounts, n.estimateDiscounts(order))
	}
	return n
}

func (n *naive) pruned(text string) bool {
	order := len(strings.Fields(text))
	if len(n.Prune) == 0 || text == "<unk>" || text == "</s>" {
		return false
	}
	threshold := n.Prune[min(order, len(n.Prune))-1]
	return threshold > 0 && n.raw[text] <= float64(threshold)
}

func (n *naive) estimateDiscounts(order int) []float64 {
	t := map[float64]float64{}
	for text, count := range n.used {
		if len(strings.Fields(text)) == order {
			t[count]++
		}
	}
	if n.Smoothing == lmfile.KneserNey {
		y := t[1] / (t[1] + 2*t[2])
		d := []float64{1 - 2*y*t[2]/t[1], 2 - 3*y*t[3]/t[2], 3 - 4*y*t[4]/t[3]}
		if d[0] > 0 && d[1] > 0 && d[2] > 0 {
			return d
		}
		return []float64{0.5, 1, 1.5}
	}
	var ratios []float64
	for r := 1.0; r <= 5; r++ {
		d := ((r+1)*t[r+1]/t[r]/r - 6*t[6]/t[1]) / (1 - 6*t[6]/t[1])
		ratios = append(ratios, d)
		if !(d > 0 && d <= 1 && 6*t[6] < t[1]) {
			return []float64{0.5 / 1, 1.5 / 2, 2.5 / 3, 3.5 / 4, 4.5 / 5}
		}
	}
	return ratios
}

// discounted is 0 for an n-gram that is unseen or pruned.
func (n *naive) discounted(context []string, word string) float64 {
	count, d := n.used[gram(context, word)], n.discounts[len(context)]
	switch {
	case count == 0 || n.pruned(gram(context, word)):
		return 0
	case n.Smoothing == lmfile.KneserNey:
		return count - d[int(min(count, 3))-1]
	case n.Smoothing == lmfile.Katz && count <= 5:
		return count * d[int(count)-1]
	}
	return count
}

func (n *naive) prob(context []string, word string) float64 {
	p, known := n.memo[gram(context, word)]
	if !known {
		p = n.compute(context, word)
		n.memo[gram(context, word)] = p
	}
	return p
}

func (n *naive) compute(context []string, word string) float64 {
	size := float64(len(n.words))
	lower := func(w string) float64 {
		if len(context) == 0 {
			return 1 / size
		}
		return n.prob(context[1:], w)
	}
	var total, kept float64
	for _, w := range n.followers[join(context...)] {
		total, kept = total+n.used[gram(context, w)], kept+n.discounted(context, w)
	}
	count := n.discounted(context, word)
	switch {
	case n.Smoothing == lmfile.AddK:
		return (count + n.K + (total-kept)/size) / (total + n.K*size)
	case n.Smoothing == lmfile.StupidBackoff && count > 0:
		return count / total
	case n.Smoothing == lmfile.StupidBackoff:
		return 0.4 * lower(word)
	case total == 0:
		return lower(word)
	case n.Smoothing == lmfile.Katz:
		var unseen float64
		for _, w := range n.words {
			if n.discounted(context, w) == 0 {
				unseen += lower(w)
			}
		}
		if unseen == 0 {
			return count / kept
		}
		if kept == total {
			total++
		}
		if count > 0 {
			return count / total
		}
		return (1 - kept/total) * lower(word) / unseen
	case n.Smoothing == lmfile.Interpolated:
		var below float64
		for _, weight := range n.Weights[:len(context)+1] {
			below += weight
		}
		own := n.Weights[len(context)+1]
		return (own*(count/total+(1-kept/total)*lower(word)) + below*lower(word)) / (own + below)
	}
	return count/total + (1-kept/total)*lower(word)
}

// lookUp applies the rule of ARPA files.
func lookUp(model map[string]entry, context []string, word string, unseenBackoff float64) float64 {
	if e, ok := model[gram(context, word)]; ok {
		return math.Pow(10, e.prob)
	}
	backoff := unseenBackoff
	if e, ok := model[join(context...)]; ok {
		backoff = math.Pow(10, e.backoff)
	}
	return backoff * lookUp(model, context[1:], word, unseenBackoff)
}
