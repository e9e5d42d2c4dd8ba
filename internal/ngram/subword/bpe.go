package subword

import "container/heap"

// A symbol is a stretch of a word, in a list. One that has been joined to the one before is empty.
type symbol struct {
	start, end   int32
	before, next int32 // none at the ends
	id           int32
	isFixed      bool // a user's own piece, which joins nothing
}

// A pair is two symbols that would make a piece.
type pair struct {
	left, right int32
	end, id     int32
	score       float32
}

type pairHeap []pair

func (h pairHeap) Len() int { return len(h) }
func (h pairHeap) Less(i, j int) bool {
	return h[i].score > h[j].score || h[i].score == h[j].score && h[i].left < h[j].left
}
func (h pairHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *pairHeap) Push(any)     { *h = (*h)[:len(*h)+1] } // the pair is there already, so that it need not be boxed
func (h *pairHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// merge cuts a word into characters, and then joins the pair of the highest score while there is one (Sennrich et al. 2016).
func (e *encoder) merge(word []byte) {
	e.symbols, e.pairs = e.symbols[:0], e.pairs[:0]
	for start := 0; start < len(word); {
		length, _ := e.normalizer.kept.longest(word[start:])
		isFixed, n := length > 0, int32(len(e.symbols))
		if !isFixed {
			length = charLength(word[start:])
		}
		e.symbols = append(e.symbols, symbol{int32(start), int32(start + length), n - 1, n + 1, e.trie.find(word[start : start+length]), isFixed})
		start += length
	}
	symbols := e.symbols
	symbols[len(symbols)-1].next = none
	var splits map[int32]int32 // for an unused piece, the length of its first half
	offer := func(left, right int32) {
		if left == none || right == none || symbols[left].isFixed || symbols[right].isFixed {
			return
		}
		id := e.trie.find(word[symbols[left].start:symbols[right].end])
		if id == none {
			return
		}
		e.pairs = append(e.pairs, pair{left, right, symbols[right].end, id, e.pieces[id].score})[:len(e.pairs)]
		heap.Push(&e.pairs, nil)
		if e.pieces[id].kind == unusedPiece {
			if splits == nil {
				splits = map[int32]int32{}
			}
			splits[id] = symbols[left].end - symbols[left].start
		}
	}
	for i := range symbols {
		offer(int32(i), symbols[i].next)
	}
	for len(e.pairs) > 0 {
		p := e.pairs[0]
		heap.Pop(&e.pairs)
		left, right := &symbols[p.left], &symbols[p.right]
		if left.start == left.end || left.next != p.right || right.end != p.end { // one of them has changed
			continue
		}
		left.end, left.id, left.next, right.start = right.end, p.id, right.next, right.end
		if left.next != none {
			symbols[left.next].before = p.left
		}
		offer(left.before, p.left)
		offer(p.left, left.next)
	}
	for i := int32(0); i != none; i = symbols[i].next {
		e.addMerged(word[symbols[i].start:symbols[i].end], symbols[i].id, splits)
	}
}

// addMerged adds a piece or, if the model does not use it, the two that made it.
func (e *encoder) addMerged(text []byte, id int32, splits map[int32]int32) {
	half, isUnused := splits[id]
	if !isUnused {
		e.cuts = append(e.cuts, cut{int32(len(text)), id})
		return
	}
	e.addMerged(text[:half], e.trie.find(text[:half]), splits)
	e.addMerged(text[half:], e.trie.find(text[half:]), splits)
}
