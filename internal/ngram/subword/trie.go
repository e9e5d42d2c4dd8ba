package subword

import "math/bits"

// A trie finds the strings that a text starts with. Its edges are in a hash table, and a node is the place of the edge to it.
type trie struct {
	edges []edge
	shift int
}

type edge struct {
	from  uint32 // the node before, plus 1; 0 if the place is free
	label byte
	id    int32 // of the string that ends here, or none
}

const (
	root = 1<<31 - 1
	none = -1
)

func newTrie(texts []string, ids []int32) trie {
	size := 1
	for _, text := range texts {
		size += len(text)
	}
	width := bits.Len(uint(size))
	t := trie{make([]edge, 1<<width), 64 - width}
	for i, text := range texts {
		node := uint32(root)
		for _, label := range []byte(text) {
			next := t.place(node, label)
			if t.edges[next].from == 0 {
				t.edges[next] = edge{node + 1, label, none}
			}
			node = next
		}
		t.edges[node].id = ids[i]
	}
	return t
}

// place returns where an edge is, or belongs.
func (t *trie) place(node uint32, label byte) uint32 {
	i := uint32((uint64(node)<<8 | uint64(label)) * 0x9e3779b97f4a7c15 >> t.shift)
	for e := &t.edges[i]; e.from != 0 && (e.from != node+1 || e.label != label); e = &t.edges[i] {
		i = (i + 1) & uint32(len(t.edges)-1)
	}
	return i
}

// step follows an edge, and returns the id of any string that ends there.
func (t *trie) step(node uint32, label byte) (next uint32, id int32, found bool) {
	next = t.place(node, label)
	return next, t.edges[next].id, t.edges[next].from != 0
}

// longest returns the length and the id of the longest string that text starts with.
func (t *trie) longest(text []byte) (length int, id int32) {
	id = none
	node := uint32(root)
	for i, label := range text {
		next, ending, found := t.step(node, label)
		if !found {
			break
		}
		node = next
		if ending != none {
			length, id = i+1, ending
		}
	}
	return length, id
}

func (t *trie) find(text []byte) int32 {
	if length, id := t.longest(text); length == len(text) {
		return id
	}
	return none
}
