package estimate

import "slices"

// A node is a context, smoothed, and the words that follow it and are kept.
type node struct {
	followers []follower
	raw       uint64
	// owned is false for a split context in all its ranges but the first.
	owned       bool
	backoff     float64
	prob, lower []float64 // of the followers, after this context and after its parent
}

// A walker visits the nodes of a tree, parents first, and holds only those on the current path.
type walker struct {
	*tree
	work     *work
	smoother *smoother
	rule     rule
	kept     keptSet
	// current holds every word's probability after the current context: entering
	// a node overwrites its followers, and leaving restores them.
	current []float64
	levels  []*decoder
	nodes   []node
	path    record // the context, nearest word first
	use     func(n *node, depth int)
	// useOnce is use for a context that was seen once, and so has one follower. Its probability is 0 if it is pruned.
	useOnce func(depth int, word uint32, prob, backoff float64)
}

// walker takes over unigrams. Without them it finds only backoffs, and those only if they do not depend on lower orders.
func (t *tree) walker(w *work, s *smoother, unigrams []float64) *walker {
	k := &walker{tree: t, work: w, smoother: s, rule: s.rule(), kept: w.readKept(t.Kept), current: unigrams, nodes: make([]node, len(t.Levels))}
	for d, level := range t.Levels {
		k.levels = append(k.levels, w.open(level))
		n, widest := &k.nodes[d], t.Widest[d]
		n.followers = allocate[follower](w.arena, widest)
		if unigrams != nil {
			n.prob, n.lower = allocate[float64](w.arena, widest), allocate[float64](w.arena, widest)
		}
	}
	return k
}

// walk calls use with each node, and useOnce, unless it is nil, with each step of a tail.
func (k *walker) walk(use func(n *node, depth int), useOnce func(depth int, word uint32, prob, backoff float64)) {
	for k.use, k.useOnce = use, useOnce; k.levels[0].more(); {
		k.path[0] = k.levels[0].getHead().word()
		k.visit(1, true)
	}
}

func (k *walker) isLeaf(depth int) bool { return isLeaf(&k.path, depth, len(k.levels)+1) }

// visit returns the raw count of the node, as far as it is in this range. Only the child of a split node may be split.
func (k *walker) visit(depth int, maybeSplit bool) uint64 {
	n, leaf := &k.nodes[depth-1], k.isLeaf(depth)
	n.followers, n.raw = k.levels[depth-1].getFollowers(k.work.arena, n.followers)
	here := n.raw
	n.owned = true
	isSplit := maybeSplit && k.joinSplit(n, depth)
	k.smooth(n, depth, leaf)
	k.use(n, depth)
	if leaf {
		return here
	}
	k.setCurrent(n.followers, n.prob)
	for below, children := uint64(0), k.levels[depth]; below < here; {
		child := children.getHead()
		k.path[depth] = child.word()
		if child.isTail() {
			k.visitTail(depth + 1)
			below++
		} else {
			below += k.visit(depth+1, isSplit)
		}
	}
	k.setCurrent(n.followers, n.lower)
	return here
}

// joinSplit reports whether a node is split, and if so gives it its followers in all ranges.
func (k *walker) joinSplit(n *node, depth int) bool {
	for _, split := range k.Split {
		if slices.Equal(split.Context, k.path[:depth]) {
			in := k.work.open(split.Node)
			in.getHead()
			n.owned = k.Bounds.holds(k.Range, split.Context)
			n.followers, n.raw = in.getFollowers(k.work.arena, n.followers)
			return true
		}
	}
	return false
}

func (k *walker) setCurrent(followers []follower, probs []float64) {
	for i, prob := range probs {
		k.current[followers[i].word] = prob
	}
}

func (k *walker) smooth(n *node, depth int, leaf bool) {
	p := &k.smoother.Orders[depth]
	m := k.prune(n, depth)
	if k.current == nil {
		n.backoff = k.rule(p, m, leaf).backoff
		return
	}
	n.prob, n.lower = n.prob[:m.words], n.lower[:m.words]
	for i := range n.followers {
		n.lower[i] = k.current[n.followers[i].word]
		m.lower += n.lower[i]
	}
	w := k.rule(p, m, leaf)
	n.backoff = w.backoff
	for i := range n.followers {
		n.prob[i] = w.prob(p.discounted(n.followers[i].count), n.lower[i])
	}
}

// visitTail needs no update of current, because a tail has only one word to follow.
func (k *walker) visitTail(depth int) {
	in := k.levels[depth-1]
	word, prob := uint32(in.get()), 0.0 // getID would not be inlined
	if int(word) < len(k.current) {
		prob = k.current[word]
	}
	for ; ; depth++ {
		leaf := k.isLeaf(depth)
		if k.useOnce != nil {
			p := &k.smoother.Orders[depth]
			m := p.seenOnce(prob, k.keeps(k.path[:depth], word, 1))
			w := k.rule(p, m, leaf)
			prob = w.prob(m.kept, prob)
			if m.words == 0 {
				prob = 0
			}
			k.useOnce(depth, word, prob, w.backoff)
		}
		if leaf {
			return
		}
		k.path[depth] = uint32(in.get())
	}
}

// keeps reports whether an n-gram with this raw count survives pruning.
func (k *walker) keeps(context []uint32, word uint32, raw uint64) bool {
	if k.kept != nil {
		return k.kept.has(context, word)
	}
	return raw > k.smoother.Orders[len(context)].Prune
}

// onceBackoffsTravel is true if the backoff of a context seen once does not follow from that alone.
func (k *walker) onceBackoffsTravel() bool { return k.smoother.backoffsNeedLower() || k.kept != nil }

// prune drops the followers that are not kept.
func (k *walker) prune(n *node, depth int) (m mass) {
	p := &k.smoother.Orders[depth]
	for i := range n.followers {
		f := &n.followers[i]
		m.total += float64(int64(f.count))
		if f.raw > p.Prune && (k.kept == nil || k.kept.has(k.path[:depth], f.word)) {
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
