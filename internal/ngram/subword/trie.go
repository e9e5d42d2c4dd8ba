package subword

import (
	"slices"
	"strings"
)

// A trie finds the strings that a text starts with. It is a double array (Aoe 1989): the child of a node
// under a label is at its base plus the label, so the nodes of one string's tail lie side by side.
type trie struct{ nodes []node }

type node struct {
	parent uint32 // plus 1; 0 if the place is free
	base   uint32
	id     int32 // of the string that ends here, or none
}

const (
	root   = 0
	none   = -1
	labels = 256
)

type trieEntry struct {
	text string
	id   int32
}

// newTrie takes the last id of a text that is listed twice.
func newTrie(texts []string, ids []int32) trie {
	entries := make([]trieEntry, len(texts))
	for i, text := range texts {
		entries[i] = trieEntry{text, ids[i]}
	}
	slices.SortStableFunc(entries, func(a, b trieEntry) int { return strings.Compare(a.text, b.text) })
	b := trieBuilder{trie{make([]node, labels+1)}, 1}
	for waiting := []branch{{root, 0, entries}}; len(waiting) > 0; {
		last := len(waiting) - 1
		waiting = b.fill(waiting[last], waiting[:last])
	}
	return b.trie
}

// A branch is a node, and the sorted entries whose first bytes lead to it.
type branch struct {
	node    uint32
	depth   int
	entries []trieEntry
}

type trieBuilder struct {
	trie
	firstTried int // no place before it is worth trying
}

// fill places the children of a branch, and appends them to waiting.
func (b *trieBuilder) fill(at branch, waiting []branch) []branch {
	b.nodes[at.node].id = none
	first := len(waiting)
	for i, e := range at.entries {
		if len(e.text) == at.depth {
			b.nodes[at.node].id = e.id
			continue
		}
		label := uint32(e.text[at.depth]) // which stands for the child's node until there is a base
		if len(waiting) == first || waiting[len(waiting)-1].node != label {
			waiting = append(waiting, branch{label, at.depth + 1, at.entries[i:i]})
		}
		child := &waiting[len(waiting)-1]
		child.entries = child.entries[:len(child.entries)+1]
	}
	children := waiting[first:]
	if len(children) == 0 {
		return waiting
	}
	base := b.freeBase(children)
	b.nodes[at.node].base = base
	for i := range children {
		children[i].node += base
		b.nodes[children[i].node].parent = at.node + 1
	}
	return waiting
}

// freeBase returns a base at which all the children have room. It gives up old gaps, which bounds the search.
func (b *trieBuilder) freeBase(children []branch) uint32 {
	b.firstTried = max(b.firstTried, len(b.nodes)-3*labels)
	for b.nodes[b.firstTried].parent != 0 {
		b.firstTried++
	}
	for base := max(b.firstTried-int(children[0].node), 1); ; base++ {
		for len(b.nodes) <= base+labels {
			b.nodes = append(b.nodes, node{})
		}
		if !slices.ContainsFunc(children, func(c branch) bool { return b.nodes[base+int(c.node)].parent != 0 }) {
			return uint32(base)
		}
	}
}

// step follows an edge, and returns the id of any string that ends there.
func (t *trie) step(node uint32, label byte) (next uint32, id int32, found bool) {
	next = t.nodes[node].base + uint32(label)
	return next, t.nodes[next].id, t.nodes[next].parent == node+1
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
