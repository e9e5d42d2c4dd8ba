package mix

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// prune keeps the n-grams that are worth the most, each with its prefix and suffix, and finds the backoffs anew.
func (m *Mixture) prune(most int64, hasCounts bool) error {
	t := m.model.trie
	room := most - int64(t[0].len())
	if room < 0 {
		return lmfile.TooFewNgrams(most, t[0].len())
	}
	m.kept = make([][]bool, len(t))
	starts := make([]int, len(t)+1) // of each level, among all the nodes
	for depth := range t {
		m.kept[depth], starts[depth+1] = slices.Repeat([]bool{depth == 0}, t[depth].len()), starts[depth]+t[depth].len()
	}
	var added [][2]uint32 // depths and nodes
	var keep func(depth int, node uint32)
	keep = func(depth int, node uint32) {
		if !m.kept[depth][node] {
			m.kept[depth][node], added = true, append(added, [2]uint32{uint32(depth), node})
			keep(depth-1, t[depth].prefix[node])
			keep(depth-1, t[depth].suffix[node])
		}
	}
	for _, item := range slices.Backward(m.byWorth(starts, hasCounts)) {
		if room == 0 {
			break
		}
		place := int(item & (1<<placeBits - 1))
		next, _ := slices.BinarySearch(starts, place+1)
		added = added[:0]
		keep(next-1, uint32(place-starts[next-1]))
		if int64(len(added)) <= room {
			room -= int64(len(added))
			continue
		}
		for _, a := range added {
			m.kept[a[0]][a[1]] = false
		}
	}
	for depth, probs := range m.model.probs {
		for node := range probs {
			if !m.kept[depth][node] {
				probs[node] = unlisted
			}
		}
	}
	m.model, m.Pruned = t.complete(m.model.probs), true
	return nil
}

// placeBits holds the place of a node among all of them.
const placeBits = 36

// byWorth returns the places of the n-grams above the unigrams, under the leading bits of their worth, lowest first.
// The worth is the relative entropy that pruning one would add (Stolcke 1998):
//
//	P(c)·[p·log(p / (backoff′·lower)) + rest·log(backoff / backoff′)]
//
// The lower orders of Kneser-Ney misjudge P(c) (Chelba et al. 2010), so that comes from the counts, if there are any.
func (m *Mixture) byWorth(starts []int, hasCounts bool) []uint64 {
	t, probs := m.model.trie, m.model.probs
	items := make([]uint64, 0, starts[len(t)]-starts[1])
	chances := slices.Clone(probs[0]) // of the contexts
	chances[lmfile.SentenceStart] = chances[lmfile.SentenceEnd]
	for depth := 1; depth < len(t); depth++ {
		l, rests, next := &t[depth], t.unlistedMass(probs, depth), make([]float32, t[depth].len())
		for node, prob := range probs[depth] {
			context := l.prefix[node]
			next[node] = chances[context] * prob
			chance := float64(chances[context])
			if hasCounts {
				chance = lmfile.HeldOutCount(uint64(t[depth-1].counts[context]))
			}
			p, lower, rest := float64(prob), float64(probs[depth-1][l.suffix[node]]), rests[context]
			after := float64(mass{rest.here + p, rest.lower + lower}.backoff())
			worth := p * math.Log(p/(after*lower))
			if rest.here > 0 {
				worth += rest.here * math.Log(float64(rest.backoff())/after)
			}
			if !(worth > 0) {
				worth = 0
			}
			items = append(items, uint64(math.Float32bits(float32(chance*worth))>>3)<<placeBits|uint64(starts[depth]+node))
		}
		chances = next
	}
	slices.Sort(items)
	return items
}
