package estimate

import (
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A gatherTask adds up what no single range knows.
type gatherTask struct {
	Split, Lefts []Blob // by range
	Bounds       Bounds
	Counts       Blob
	Adjust       bool
	Kept         *Blob `json:",omitempty"`
}

type gathered struct {
	Whole  Blob
	Split  []splitNode
	Counts Blob    // by id: the unigram counts that the smoothing discounts
	Stats  []stats // by order: of the unigrams, and of what follows the split contexts
}

// A splitNode is a context that spans ranges, with its followers in all of them.
type splitNode struct {
	Context   []uint32
	Node      Blob
	Followers int
}

// A joiner puts split nodes together from their pieces. It holds those on the path to one bound.
type joiner struct {
	*gatherTask
	*work
	kept   keptSet
	out    output
	result gathered
	path   record
	levels []joinedNode // by depth from 1
	lefts  []uint64
}

type joinedNode struct {
	followers []follower
	places    []uint32 // by word: where it may be among the followers
}

func (t *gatherTask) run(w *work) *gathered {
	j := &joiner{
		gatherTask: t, work: w, kept: w.readKept(t.Kept), out: w.create("unigrams"), result: gathered{Stats: make([]stats, w.Order)},
		levels: make([]joinedNode, w.Order-1), lefts: allocate[uint64](w.arena, w.Vocabulary),
	}
	for i, blob := range t.Split {
		j.readPieces(blob, t.Bounds[min(i+1, len(t.Bounds)):min(i+2, len(t.Bounds))])
	}
	for _, blob := range t.Lefts {
		for in, word := w.open(blob), uint64(0); in.more(); {
			word += in.get()
			j.lefts[word] += in.get()
		}
	}
	raw := w.open(t.Counts)
	for word, n := range j.lefts {
		count := raw.get()
		if t.Adjust && w.Order > 1 || uint32(word) == lmfile.SentenceStart {
			count = n
		}
		j.result.Stats[0].add(count)
		j.out.put(count)
	}
	j.result.Counts = j.out.cut()
	j.result.Whole = j.out.commit()
	return &j.result
}

// readPieces takes the pieces of one range, children first. A node is whole unless the next bound splits it too.
func (j *joiner) readPieces(blob Blob, next Bounds) {
	var piece []follower
	for in := j.open(blob); in.more(); {
		depth := in.getInt()
		for i := range depth - 1 {
			j.path[i] = in.getID()
		}
		j.path[depth-1] = in.getHead().word()
		piece, _ = in.getFollowers(j.arena, piece)
		for _, f := range piece {
			whole := j.follower(depth, f.word)
			whole.raw, whole.count = whole.raw+f.raw, whole.count+f.count
		}
		if next.splitDepth(j.path[:depth]) < depth {
			j.close(depth)
		}
	}
}

// follower finds or adds a word in the open node of a depth.
func (j *joiner) follower(depth int, word uint32) *follower {
	node := &j.levels[depth-1]
	if node.places == nil {
		node.places = allocate[uint32](j.arena, j.Vocabulary)
	}
	place := &node.places[word]
	if int(*place) >= len(node.followers) || node.followers[*place].word != word {
		if len(node.followers) == cap(node.followers) {
			node.followers = enlarged(j.arena, node.followers)
		}
		*place, node.followers = uint32(len(node.followers)), append(node.followers, follower{word: word})
	}
	return &node.followers[*place]
}

// close writes a whole node, and counts its followers in its parent, which the pieces have left to here.
func (j *joiner) close(depth int) {
	node, context := &j.levels[depth-1], j.path[:depth]
	for _, f := range node.followers {
		j.result.Stats[depth].add(f.count)
		if depth == 1 {
			j.lefts[f.word] += j.kept.passedDown(context, &f)
		} else if j.Adjust {
			j.follower(depth-1, f.word).count += j.kept.passedDown(context, &f)
		}
	}
	j.out.putNode(context[depth-1], node.followers)
	j.result.Split = append(j.result.Split, splitNode{slices.Clone(context), j.out.cut(), len(node.followers)})
	node.followers = node.followers[:0]
}
