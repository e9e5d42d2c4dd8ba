package estimate

import "slices"

// A mergeTask merges the runs of one partition into its tree.
type mergeTask struct {
	Runs   []Blob
	Split  []uint32 // words that other partitions have records of too
	Adjust bool     // use Kneser-Ney's adjusted counts
}

type merged struct {
	Whole  Blob
	Levels []Blob
	// Split repeats the nodes of the split words, and Lefts holds pairs of a word and the
	// number of other nodes of depth 1 that it follows.
	Split, Lefts Blob
	Stats        []stats // by depth from 1, without the split words
	Records      int64
}

// maxDiscounted is the highest count that any smoothing has a discount of its own for.
const maxDiscounted = 5

// stats counts the n-grams of one order by their count, up to maxDiscounted+1, and then all the others.
type stats [maxDiscounted + 3]int64

func (s *stats) add(count uint64) { s[min(count, maxDiscounted+2)]++ }

func (s *stats) addAll(other stats) {
	for i, n := range other {
		s[i] += n
	}
}

func (s *stats) total() (n int64) {
	for _, c := range s {
		n += c
	}
	return n
}

// A treeBuilder holds only the nodes on the path to the latest record.
type treeBuilder struct {
	*mergeTask
	arena   *arena
	levels  []openNode
	depth   int
	places  []uint32 // by word: where it may be among the followers at depth 1
	lefts   []uint32
	split   *spool
	records int64
	// The latest record waits for the next, which shows how much of its context is its own.
	waiting record
	shared  int
	count   uint64
}

type openNode struct {
	word      uint32
	followers []follower
	out       *spool
	stats     stats
}

func (t *mergeTask) run(w *work) *merged {
	b := &treeBuilder{
		mergeTask: t, arena: w.arena, levels: make([]openNode, w.Order-1), split: w.scratch.newSpool(),
		places: allocate[uint32](w.arena, w.Vocabulary), lefts: allocate[uint32](w.arena, w.Vocabulary),
	}
	for i := range b.levels {
		b.levels[i].out = w.scratch.newSpool()
	}
	w.mergeBlobs(t.Runs, b.add)
	b.add(&record{}, 0, 0)
	b.closeBelow(0)

	out, result := w.create("tree"), &merged{Records: b.records}
	for _, level := range b.levels {
		result.Levels, result.Stats = append(result.Levels, out.take(level.out)), append(result.Stats, level.stats)
	}
	result.Split = out.take(b.split)
	for word, n := range b.lefts {
		if n > 0 {
			out.putInt(word)
			out.putID(n)
		}
	}
	result.Lefts = out.cut()
	result.Whole = out.commit()
	return result
}

// add is a recordSink. A count of 0 ends the records.
func (b *treeBuilder) add(r *record, shared int, count uint64) {
	if b.count > 0 {
		b.records++
		b.openPath(shared)
		b.countOnPath()
	}
	b.waiting, b.shared, b.count = *r, shared, count
}

// openPath opens the nodes of the waiting record, and writes those that make a tail at once.
func (b *treeBuilder) openPath(sharedWithNext int) {
	r, order := &b.waiting, len(b.levels)+1
	b.closeBelow(b.shared)
	leaf := 1
	for !isLeaf(r, leaf, order) {
		leaf++
	}
	nodes := leaf
	if b.count == 1 {
		nodes = min(leaf, max(b.shared, sharedWithNext, 1))
	}
	for ; b.depth < nodes; b.depth++ {
		b.levels[b.depth].word = r[b.depth]
	}
	if nodes < leaf {
		b.levels[nodes].out.putTail(r[nodes:leaf], r[order-1])
		for d := nodes; d < leaf; d++ {
			b.levels[d].stats.add(1)
		}
	}
}

// countOnPath counts the waiting record in the open nodes. A word's adjusted count
// is the number of children that it follows, or its raw count at a leaf.
func (b *treeBuilder) countOnPath() {
	// Places are never cleared: one is right if the follower there is this word.
	word, count := b.waiting[len(b.levels)], b.count
	var root follower
	parent, place := &root, &b.places[word]
	for d := range b.levels[:b.depth] {
		node := &b.levels[d]
		if int(*place) >= len(node.followers) || node.followers[*place].word != word {
			*place = uint32(len(node.followers))
			if len(node.followers) == cap(node.followers) {
				node.followers = enlarged(b.arena, node.followers)
			}
			node.followers = append(node.followers, follower{word: word})
			parent.count++
		}
		parent = &node.followers[*place]
		parent.raw += count
		place = &parent.child
	}
	parent.count += count
}

func (b *treeBuilder) closeBelow(depth int) {
	for ; b.depth > depth; b.depth-- {
		node := &b.levels[b.depth-1]
		if !b.Adjust {
			for i := range node.followers {
				node.followers[i].count = node.followers[i].raw
			}
		}
		node.out.putNode(node.word, node.followers)
		switch {
		case b.depth > 1:
			for i := range node.followers {
				node.stats.add(node.followers[i].count)
			}
		case slices.Contains(b.Split, node.word):
			b.split.putNode(node.word, node.followers)
		default:
			countBigrams(node.followers, &node.stats, b.lefts)
		}
		node.followers = node.followers[:0]
	}
}

func countBigrams(followers []follower, s *stats, lefts []uint32) {
	for i := range followers {
		s.add(followers[i].count)
		lefts[followers[i].word]++
	}
}
