package estimate

// A mergeTask merges the runs of one range into its tree.
type mergeTask struct {
	Runs       []Blob
	Ends       Bounds
	Partitions Bounds // within the range
	Adjust     bool   // use Kneser-Ney's adjusted counts
	Kept       *Blob  `json:",omitempty"`
	Widest     int64  // a bound on the followers of a context
}

type merged struct {
	Whole  Blob
	Levels []Blob
	// Split repeats the nodes of the split contexts, each after its depth and the path to it. Lefts holds pairs
	// of the step to a word, and what the other nodes of depth 1 pass down to it.
	Split, Lefts Blob
	Stats        []stats // by depth from 1, without the split contexts
	Records      []int64 // by partition
	Widest       []int   // by depth from 1: the most followers of a node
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
	arena      *arena
	kept       keptSet
	levels     []openNode
	path       record
	depth      int
	splitDepth int      // of the deepest open node that is split
	places     []uint32 // by word: where it may be among the followers at depth 1
	lefts      []uint64
	split      *spool
	records    []int64 // by partition, so far
	// The latest record waits for the next, which shows how much of its context is its own.
	waiting record
	shared  int
	count   uint64
}

type openNode struct {
	followers []follower
	out       *spool
	stats     stats
	widest    int
}

func (t *mergeTask) run(w *work) *merged {
	b := &treeBuilder{
		mergeTask: t, arena: w.arena, levels: make([]openNode, w.Order-1), split: w.scratch.newSpool(),
		places: allocate[uint32](w.arena, w.Vocabulary), lefts: allocate[uint64](w.arena, w.Vocabulary),
		kept: w.readKept(t.Kept), records: []int64{0},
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
		result.Widest = append(result.Widest, level.widest)
	}
	result.Split = out.take(b.split)
	last := 0
	for word, n := range b.lefts {
		if n > 0 {
			out.putInt(word - last)
			out.put(n)
			last = word
		}
	}
	result.Lefts = out.cut()
	result.Whole = out.commit()
	return result
}

// add is a recordSink. A count of 0 ends the records.
func (b *treeBuilder) add(r *record, shared int, count uint64) {
	if b.count > 0 {
		last := len(b.records) - 1
		if b.waiting[0] >= b.Partitions.nextWord(last) && b.Partitions.isPast(last, b.waiting[:len(b.levels)+1]) { // none is empty
			b.records = append(b.records, 0)
		}
		b.records[len(b.records)-1]++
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
	if b.shared <= b.splitDepth {
		b.splitDepth = b.Ends.splitDepth(r[:leaf])
	}
	nodes := leaf
	if b.count == 1 {
		nodes = min(leaf, max(b.shared, sharedWithNext, b.splitDepth, 1))
	}
	for ; b.depth < nodes; b.depth++ {
		b.path[b.depth] = r[b.depth]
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
		node, context := &b.levels[b.depth-1], b.path[:b.depth]
		if !b.Adjust {
			for i := range node.followers {
				node.followers[i].count = node.followers[i].raw
			}
		}
		node.out.putNode(context[b.depth-1], node.followers)
		if b.depth <= b.splitDepth {
			b.closeSplit(context, node.followers)
		} else {
			b.closeWhole(context, node)
		}
		node.followers, node.widest = node.followers[:0], max(node.widest, len(node.followers))
	}
}

func (b *treeBuilder) closeWhole(context []uint32, node *openNode) {
	for i := range node.followers {
		f := &node.followers[i]
		node.stats.add(f.count)
		if len(context) == 1 {
			b.lefts[f.word] += b.kept.passedDown(context, f)
		} else if b.kept != nil && f.raw > 1 {
			b.inParent(f.word).count += b.kept.passedDown(context, f) - 1
		}
	}
}

// closeSplit leaves it to the gatherTask to count a piece of a node, in its parent too.
func (b *treeBuilder) closeSplit(context []uint32, followers []follower) {
	b.split.putInt(len(context))
	for _, id := range context[:len(context)-1] {
		b.split.putID(id)
	}
	b.split.putNode(context[len(context)-1], followers)
	for i := 0; i < len(followers) && len(context) > 1; i++ {
		b.inParent(followers[i].word).count--
	}
}

// inParent returns a follower of the deepest open node, as its parent has it.
func (b *treeBuilder) inParent(word uint32) (f *follower) {
	for d, place := 0, b.places[word]; d < b.depth-1; d, place = d+1, f.child {
		f = &b.levels[d].followers[place]
	}
	return f
}
