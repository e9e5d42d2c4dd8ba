package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

// A tree holds the contexts of one range. A node at depth d is a context of d words,
// and its children extend it to the left.
//
// Most contexts are seen only once, and then so are all the longer ones. Below depth 1, such a
// chain of nodes is a tail, which is stored as its words alone, in the place of its first node.
type tree struct {
	Range  int
	Bounds Bounds
	// Levels holds the nodes of each depth from 1, in order. A node's children
	// are the next nodes one level down, until their raw counts add up to its own.
	Levels []Blob
	Split  []splitNode // the whole nodes of the contexts that other ranges have records of too
	Kept   *Blob       `json:",omitempty"`
	Widest []int       // by depth from 1: the most followers of a node, split or not
}

// isLeaf reports whether a context of a model's order can be no longer.
func isLeaf(context *record, depth, order int) bool {
	return depth == order-1 || context[depth-1] == lmfile.SentenceStart
}

// A follower is a word seen after some context.
type follower struct {
	word uint32
	// While a node is being built, child is where the word may be among the followers of its open child.
	child uint32
	raw   uint64
	count uint64 // what the smoothing discounts: the raw count, or the adjusted one
}

// A head starts a node or a tail: the word that it adds to the context, and whether it is a tail.
type head uint64

func (h head) word() uint32 { return uint32(h >> 1) }
func (h head) isTail() bool { return h&1 != 0 }

func (d *decoder) getHead() head { return head(d.get()) }

// putTail writes the one follower of a tail after its head, and then the rest of its context.
func (e *encoder) putTail(context []uint32, word uint32) {
	e.put(uint64(context[0])<<1 | 1)
	e.putID(word)
	for _, id := range context[1:] {
		e.putID(id)
	}
}

func (e *encoder) putNode(word uint32, followers []follower) {
	e.put(uint64(word) << 1)
	e.putInt(len(followers))
	for i := range followers {
		f := &followers[i]
		if f.raw == 1 && f.count == 1 {
			e.put(uint64(f.word) << 1)
			continue
		}
		e.put(uint64(f.word)<<1 | 1)
		e.put(f.raw)
		e.put(f.count)
	}
}

// getFollowers reads a node after its head, into the memory of dst. It also returns the sum of the raw counts.
func (d *decoder) getFollowers(a *arena, dst []follower) (followers []follower, raw uint64) {
	followers = resized(a, dst, d.getInt())
	for i := range followers {
		f, code := &followers[i], d.get()
		f.word, f.raw, f.count = uint32(code>>1), 1, 1
		if code&1 != 0 {
			f.raw, f.count = d.get(), d.get()
		}
		raw += f.raw
	}
	return followers, raw
}
