package estimate

import (
	"slices"

	"github.com/bayesq/bayesq/internal/lmfile"
)

// A mergeTask merges the runs of one partition into its tree of contexts. A node at
// depth d is a context of d words, and its children extend it to the left.
type mergeTask struct {
	Runs   []Blob
	Split  []uint32 // words that other partitions have records of too
	Adjust bool     // use Kneser-Ney's adjusted counts
}

type merged struct {
	Whole Blob
	// Levels holds the nodes of each depth from 1, in order. A node's children
	// are the next nodes one level down, until their raw counts add up to its own.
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

// A follower is a word seen after some context.
type follower struct {
	word uint32
	// While a node is being built, child is where the word may be among the followers of its open child.
	child uint32
	raw   uint64
	count uint64 // what the smoothing discounts: the raw count, or the adjusted one
}

func (e *encoder) putNode(word uint32, followers []follower) {
	if len(followers) == 1 {
		e.put(uint64(word) << 1)
	} else {
		e.put(uint64(word)<<1 | 1)
		e.putInt(len(followers))
	}
	for i := range followers {
		f := &followers[i]
		if f.raw == 1 {
			e.put(uint64(f.word) << 1)
			continue
		}
		e.put(uint64(f.word)<<1 | 1)
		e.put(f.raw)
		e.put(f.count)
	}
}

// getNode reuses the memory of dst. It also returns the sum of the raw counts.
func (d *decoder) getNode(dst []follower) (word uint32, followers []follower, raw uint64) {
	head, n := d.get(), 1
	if head&1 != 0 {
		n = d.getInt()
	}
	followers = slices.Grow(dst[:0], n)[:n]
	for i := range followers {
		f, code := &followers[i], d.get()
		f.word, f.raw, f.count = uint32(code>>1), 1, 1
		if code&1 != 0 {
			f.raw, f.count = d.get(), d.get()
		}
		raw += f.raw
	}
	return uint32(head >> 1), followers, raw
}

// A treeBuilder holds only the nodes on the path to the latest record.
type treeBuilder struct {
	*mergeTask
	levels  []openNode
	depth   int
	places  []uint32 // by word: where it may be among the followers at depth 1
	lefts   []uint32
	split   *spool
	records int64
}

type openNode struct {
	word      uint32
	followers []follower
	out       *spool
	stats     stats
}

func (t *mergeTask) run(w *work) *merged {
	b := &treeBuilder{
		mergeTask: t, levels: make([]openNode, w.Order-1), split: w.scratch.newSpool(),
		places: make([]uint32, w.Vocabulary), lefts: make([]uint32, w.Vocabulary),
	}
	for i := range b.levels {
		b.levels[i].out = w.scratch.newSpool()
	}
	w.mergeBlobs(t.Runs, b.add)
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

// add counts a record at every depth. A word's adjusted count is the number of
// children that it follows, or its raw count at a leaf.
func (b *treeBuilder) add(r *record, shared int, count uint64) {
	b.records++
	b.closeBelow(shared)
	for b.depth < len(b.levels) && (b.depth == 0 || r[b.depth-1] != lmfile.SentenceStart) {
		b.levels[b.depth].word = r[b.depth]
		b.depth++
	}
	// Places are never cleared: one is right if the follower there is this word.
	word := r[len(b.levels)]
	var root follower
	parent, place := &root, &b.places[word]
	for d := range b.levels[:b.depth] {
		node := &b.levels[d]
		if int(*place) >= len(node.followers) || node.followers[*place].word != word {
			*place = uint32(len(node.followers))
			if n := len(node.followers); n == cap(node.followers) { // append would grow a long list in many small steps
				node.followers = append(make([]follower, 0, 4*n+4), node.followers...)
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

// A gatherTask adds up what no single partition knows.
type gatherTask struct {
	Split, Lefts []Blob // by partition
	Counts       Blob
	Adjust       bool
}

type gathered struct {
	Whole            Blob
	Split            map[uint32]Blob // the whole node of each split word
	Counts           Blob            // by id: the unigram counts that the smoothing discounts
	Unigrams, Bigram stats
}

func (t *gatherTask) run(w *work) *gathered {
	out, result := w.create("unigrams"), &gathered{Split: map[uint32]Blob{}}
	lefts := make([]uint32, w.Vocabulary)
	t.joinSplit(w, func(word uint32, followers []follower) {
		countBigrams(followers, &result.Bigram, lefts)
		out.putNode(word, followers)
		result.Split[word] = out.cut()
	})
	for _, blob := range t.Lefts {
		for in := w.open(blob); in.more(); {
			word := in.get()
			lefts[word] += in.getID()
		}
	}
	raw := w.open(t.Counts)
	for word, n := range lefts {
		count := raw.get()
		if t.Adjust && w.Order > 1 || uint32(word) == lmfile.SentenceStart {
			count = uint64(n)
		}
		result.Unigrams.add(count)
		out.put(count)
	}
	result.Counts = out.cut()
	result.Whole = out.commit()
	return result
}

// joinSplit calls use with each split word and all its followers, in the order that one partition would have had them.
func (t *gatherTask) joinSplit(w *work, use func(word uint32, followers []follower)) {
	var whole, piece []follower
	var current, word uint32
	places := make([]uint32, w.Vocabulary)
	for _, blob := range t.Split {
		for in := w.open(blob); in.more(); current = word {
			if word, piece, _ = in.getNode(piece); word != current && len(whole) > 0 {
				use(current, whole)
				whole = whole[:0]
			}
			for _, f := range piece {
				if i := places[f.word]; int(i) < len(whole) && whole[i].word == f.word {
					whole[i].raw, whole[i].count = whole[i].raw+f.raw, whole[i].count+f.count
				} else {
					places[f.word], whole = uint32(len(whole)), append(whole, f)
				}
			}
		}
	}
	if len(whole) > 0 {
		use(current, whole)
	}
}
