package mix

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A trie numbers n-grams, order by order. With each it holds its prefix and its suffix, which are the
// n-gram without its last word and without its first. Its first level is the words, by their ids.
type trie []level

type level struct {
	prefix, word, suffix []uint32 // by node
	counts               []int64
	slots                []uint32 // a hash table of nodes + 1
}

// newTrie makes room for so many n-grams of each order; it grows if there are more.
func newTrie(sizes []int64) trie {
	t := make(trie, len(sizes))
	for i, n := range sizes {
		t[i] = level{make([]uint32, 0, n), make([]uint32, 0, n), make([]uint32, 0, n), make([]int64, 0, n), make([]uint32, n+n/2+2)}
	}
	for word := range uint32(sizes[0]) {
		t.add(0, 0, word)
	}
	return t
}

func (l *level) len() int { return len(l.word) }

func (l *level) slot(prefix, word uint32) *uint32 {
	hash := (uint64(prefix)<<32 | uint64(word)) * 0x9e3779b97f4a7c15
	i, _ := bits.Mul64((hash^hash>>32)*0xd6e8feb86659fd93, uint64(len(l.slots)))
	for ; ; i++ {
		if i == uint64(len(l.slots)) {
			i = 0
		}
		if n := l.slots[i]; n == 0 || l.word[n-1] == word && l.prefix[n-1] == prefix {
			return &l.slots[i]
		}
	}
}

// add returns the node of a word after a node of the level before, which it makes if need be.
func (t trie) add(depth int, prefix, word uint32) uint32 {
	l := &t[depth]
	slot := l.slot(prefix, word)
	if *slot != 0 {
		return *slot - 1
	}
	suffix := word
	if depth > 1 {
		suffix = t.add(depth-1, t[depth-1].suffix[prefix], word)
	}
	l.prefix, l.word, l.suffix, l.counts = append(l.prefix, prefix), append(l.word, word), append(l.suffix, suffix), append(l.counts, 0)
	*slot = uint32(l.len())
	if 4*l.len() > 3*len(l.slots) {
		l.slots = make([]uint32, 2*len(l.slots))
		for node := range l.word {
			*l.slot(l.prefix[node], l.word[node]) = uint32(node + 1)
		}
	}
	return uint32(l.len() - 1)
}

// appendWords appends the words of a node to dst.
func (t trie) appendWords(dst []uint32, depth int, node uint32) []uint32 {
	if depth > 0 {
		dst = t.appendWords(dst, depth-1, t[depth].prefix[node])
	}
	return append(dst, t[depth].word[node])
}

// values holds a number for each node of a trie, by level.
type values [][]float32

// unlisted is the probability of an n-gram that a model does not list.
var unlisted = float32(math.NaN())

func isListed(p float32) bool { return !math.IsNaN(float64(p)) }

// set makes room as the trie grows.
func (v values) set(depth int, node uint32, p float32) {
	v.extend(depth, int(node)+1)
	v[depth][node] = p
}

func (v values) extend(depth, n int) {
	for len(v[depth]) < n {
		v[depth] = append(v[depth], unlisted)
	}
}

// A backoffModel has p(w | c) for every node, and the backoff of every node that can be a context.
type backoffModel struct {
	trie
	probs, backoffs values
}

// complete returns the model that lists probs, of which the unigrams sum to 1, and fills in the others. Where c′ is c without its first word,
//
//	backoff(c) = (1 − Σ p(w | c)) / (1 − Σ p(w | c′))
//
// over the words w listed after c, so that every context sums to 1.
func (t trie) complete(probs values) backoffModel {
	m := backoffModel{t, probs, make(values, len(t)-1)}
	for depth := 1; depth < len(t); depth++ {
		l, lower := &t[depth], probs[depth-1]
		probs.extend(depth, l.len())
		backoffs := make([]float32, len(lower))
		for context, rest := range t.unlistedMass(probs, depth) {
			backoffs[context] = rest.backoff()
		}
		for node, p := range probs[depth] {
			if !isListed(p) {
				probs[depth][node] = backoffs[l.prefix[node]] * lower[l.suffix[node]]
			}
		}
		m.backoffs[depth-1] = backoffs
	}
	return m
}

// A mass is the probability of some words after a context, and after its suffix.
type mass struct{ here, lower float64 }

func (m mass) backoff() float32 {
	const rounding = 1e-7 // so little is left if every word is listed
	if m.lower < rounding {
		return 1
	}
	return float32(max(m.here, 0) / m.lower)
}

// unlistedMass returns, for each context of a level's n-grams, the mass of the words that are not listed after it.
func (t trie) unlistedMass(probs values, depth int) []mass {
	l, lower := &t[depth], probs[depth-1]
	rests := slices.Repeat([]mass{{1, 1}}, len(lower))
	for node, p := range probs[depth] {
		if isListed(p) {
			rest := &rests[l.prefix[node]]
			rest.here, rest.lower = rest.here-float64(p), rest.lower-float64(lower[l.suffix[node]])
		}
	}
	return rests
}

// each calls use with every word of some sentences, which start with <s>, and its probability at each order.
func (m backoffModel) each(text []uint32, use func(word uint32, probs []float64)) {
	const none = math.MaxUint32
	contexts, probs := make([]uint32, len(m.trie)), make([]float64, len(m.trie)) // contexts[d] is the node of the last d+1 words
	for _, word := range text {
		before := contexts[0]
		contexts[0], probs[0] = word, float64(m.probs[0][word])
		for depth := 1; depth < len(m.trie); depth++ {
			context := before
			before, contexts[depth], probs[depth] = contexts[depth], none, probs[depth-1]
			if context == none || word == lmfile.SentenceStart {
				continue
			}
			if slot := *m.trie[depth].slot(context, word); slot != 0 {
				contexts[depth], probs[depth] = slot-1, float64(m.probs[depth][slot-1])
			} else {
				probs[depth] *= float64(m.backoffs[depth-1][context])
			}
		}
		if word != lmfile.SentenceStart {
			use(word, probs)
		}
	}
}
