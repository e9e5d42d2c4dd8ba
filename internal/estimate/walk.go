package estimate

import (
	"slices"

	"github.com/bayesq/bayesq/internal/lmfile"
)

// A tree names what is needed to walk one partition.
type tree struct {
	Partition int
	Bounds    Bounds
	Levels    []Blob
	Split     map[uint32]Blob
}

// A node is a context and the words that follow it.
type node struct {
	followers []follower
	raw       uint64
	// owned is false for a split word in all its partitions but the first.
	owned bool

	// These are set by smooth.
	backoff     float64
	prob, lower []float64
}

// A walker visits the nodes of a tree, parents first, and holds only those on the current path.
type walker struct {
	*tree
	work   *work
	levels []*decoder
	nodes  []node
	path   record // the context, nearest word first
	// enter is called with each node, and leave after its children.
	enter, leave func(n *node, depth int)
}

func (t *tree) walker(w *work) *walker {
	k := &walker{tree: t, work: w, nodes: make([]node, len(t.Levels))}
	for _, level := range t.Levels {
		k.levels = append(k.levels, w.open(level))
	}
	return k
}

func (k *walker) walk() {
	for k.levels[0].more() {
		k.visit(1)
	}
}

// visit returns the raw count of the node, as far as it is in this partition.
func (k *walker) visit(depth int) uint64 {
	n := &k.nodes[depth-1]
	var word uint32
	word, n.followers, n.raw = k.levels[depth-1].getNode(n.followers)
	k.path[depth-1], n.owned = word, true
	here := n.raw
	if depth == 1 {
		if whole, ok := k.Split[word]; ok {
			_, n.followers, n.raw = k.work.open(whole).getNode(n.followers)
			n.owned = k.Bounds.holds(k.Partition, keyOf(word, 0))
		}
	}
	k.enter(n, depth)
	if !k.isLeaf(depth) {
		for below := uint64(0); below < here; {
			below += k.visit(depth + 1)
		}
		if k.leave != nil {
			k.leave(n, depth)
		}
	}
	return here
}

func (k *walker) isLeaf(depth int) bool {
	return depth == len(k.levels) || k.path[depth-1] == lmfile.SentenceStart
}

// smooth makes the walker compute each node's backoff before it calls use, and
// with unigrams, the probabilities of the followers that are kept too.
//
// It takes over unigrams to hold every word's probability after the current
// context: entering a node overwrites its followers, and leaving restores them.
func (k *walker) smooth(s *smoother, unigrams []float64, use func(n *node, depth int)) {
	current, rule := unigrams, s.rule()
	k.enter = func(n *node, depth int) {
		p, leaf := &s.Orders[depth], k.isLeaf(depth)
		m := n.prune(p)
		if current != nil {
			n.lower = slices.Grow(n.lower[:0], m.words)[:m.words]
			for i := range n.followers {
				n.lower[i] = current[n.followers[i].word]
				m.lower += n.lower[i]
			}
		}
		w := rule(p, m, leaf)
		if n.backoff = w.backoff; current != nil {
			n.prob = slices.Grow(n.prob[:0], m.words)[:m.words]
			for i := range n.followers {
				f := &n.followers[i]
				if n.prob[i] = w.unit*p.discounted(f.count) + w.mix*n.lower[i]; !leaf {
					current[f.word] = n.prob[i]
				}
			}
		}
		use(n, depth)
	}
	if current != nil {
		k.leave = func(n *node, _ int) {
			for i := range n.followers {
				current[n.followers[i].word] = n.lower[i]
			}
		}
	}
}

// prune drops the followers whose raw count is at most the threshold.
func (n *node) prune(p *orderParams) (m mass) {
	for i := range n.followers {
		f := &n.followers[i]
		if m.total += float64(int64(f.count)); f.raw > p.Prune {
			m.kept += p.discounted(f.count)
			if m.words != i {
				n.followers[m.words] = *f
			}
			m.words++
		}
	}
	n.followers = n.followers[:m.words]
	return m
}
