package subword

import (
	"math"
	"slices"
)

// A pathEnd is the best way to cut a word up to some byte.
type pathEnd struct {
	last            cut // of length 0 if there is no way yet
	score, runnerUp float32
}

// offer keeps the earlier of equal ways.
func (p *pathEnd) offer(last cut, score float64) {
	switch {
	case p.last.length == 0:
		*p = pathEnd{last, float32(score), -math.MaxFloat32}
	case score > float64(p.score):
		*p = pathEnd{last, float32(score), p.score}
	default:
		p.runnerUp = max(p.runnerUp, float32(score))
	}
}

// findBestPath cuts a word into the pieces of the highest sum of scores, by Viterbi's algorithm (Kudo 2018).
// It returns by how much they surely beat any others, and a bound on what any way adds to the score.
func (e *encoder) findBestPath(word []byte) (margin, magnitude float32) {
	e.ends = append(e.ends[:0], make([]pathEnd, len(word)+1)...)
	ends := e.ends
	ends[0].score = e.score
	for start := 0; start < len(word); {
		char, before := charLength(word[start:]), ends[start].score
		isKnown, node := false, uint32(root)
		for i, label := range word[start:] {
			next, id, found := e.trie.step(node, label)
			if !found {
				break
			}
			node = next
			if id != none && e.pieces[id].kind != unusedPiece {
				ends[start+i+1].offer(cut{int32(i + 1), id}, float64(e.pieces[id].score)+float64(before))
				isKnown = isKnown || i+1 == char
			}
		}
		if !isKnown {
			ends[start+char].offer(cut{int32(char), none}, float64(e.unknownScore+before))
		}
		start += char
		magnitude = max(magnitude, ends[start].score-e.score, e.score-ends[start].score)
	}
	margin = math.MaxFloat32
	for end := len(word); end > 0; end -= int(ends[end].last.length) {
		e.cuts, margin = append(e.cuts, ends[end].last), min(margin, ends[end].score-ends[end].runnerUp)
	}
	slices.Reverse(e.cuts)
	margin -= roundingOver(len(word), e.score, magnitude)
	e.score = ends[len(word)].score
	return margin, magnitude
}
