package estimate

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A keptSet holds a hash of each n-gram that max_ngrams keeps, as far as a task meets them. It is nil without that limit.
type keptSet map[uint64]struct{}

func gramKey(context []uint32, word uint32) uint64 {
	key := uint64(word) + 1
	for _, id := range context {
		key *= 0x9e3779b97f4a7c15
		key = (key^key>>32)*0xd6e8feb86659fd93 + uint64(id)
	}
	return key
}

func (s keptSet) has(context []uint32, word uint32) bool {
	_, found := s[gramKey(context, word)]
	return found
}

// passedDown returns what an n-gram adds to the adjusted count of its suffix. One that is pruned passes on all of
// its count, since the suffix must now predict those cases (Siivola, Hirsimäki and Virpioja 2007). Without that,
// the lower orders of Kneser-Ney are unfit to stand alone (Chelba et al. 2010).
func (s keptSet) passedDown(context []uint32, f *follower) uint64 {
	if s == nil || f.raw == 1 || s.has(context, f.word) {
		return 1
	}
	return f.raw
}

func (w *work) readKept(blob *Blob) keptSet {
	if blob == nil {
		return nil
	}
	set := make(keptSet, blob.Size/8)
	for in := w.open(*blob); in.more(); {
		set[in.get()] = struct{}{}
	}
	return set
}

// A weighTask finds what the n-grams of one range are worth. It counts them by grade, and lists those from a grade up.
type weighTask struct {
	Tree     tree
	Smoother smoother
	Unigrams Blob
	ListFrom int
}

type weighed struct {
	ByGrade []int64
	Listed  Blob
}

// grades divides worths from 2^-24 to 2^24 nats, each octave in 16.
const grades = 48 * 16

// grade returns how much it would cost to prune an n-gram of probability p, whose suffix has lower, after a context
// that was seen so many times and has the backoff. That is the relative entropy (Stolcke 1998), of this word against
// all others, times how often the context will be met. Pruning adds the n-gram's own part of p to the backoff.
func grade(seen uint64, p, lower, backoff float64) int {
	pruned := (backoff + p - float64(backoff*lower)) * lower
	entropy := float64(p*float64(log10(p/pruned))) + float64((1-p)*float64(log10((1-p)/(1-pruned))))
	worth := float32(lmfile.HeldOutCount(seen) * math.Ln10 * entropy)
	if !(worth > 0x1p-24) {
		return 0
	}
	return min(int(math.Float32bits(worth)-math.Float32bits(0x1p-24))>>19, grades-1)
}

func (t *weighTask) run(w *work) *weighed {
	k := t.Tree.walker(w, &t.Smoother, t.Smoother.unigrams(w, t.Unigrams, false))
	out, result := w.create("weighed"), &weighed{ByGrade: make([]int64, grades)}
	add := func(grade, depth int, word uint32) {
		result.ByGrade[grade]++
		if grade >= t.ListFrom {
			out.putInt(grade)
			out.putGram(k.path[:depth], word)
		}
	}
	k.walk(func(n *node, depth int) {
		for i := 0; n.owned && i < len(n.followers); i++ {
			add(grade(n.raw, n.prob[i], n.lower[i], n.backoff), depth, n.followers[i].word)
		}
	}, func(depth int, word uint32, prob, backoff float64) {
		add(grade(1, prob, (prob-1+backoff)/backoff, backoff), depth, word)
	})
	out.flush()
	result.Listed = out.commit()
	return result
}

func (e *encoder) putGram(context []uint32, word uint32) {
	e.putInt(len(context))
	e.putID(word)
	for _, id := range context {
		e.putID(id)
	}
}

// getGram returns an n-gram in the memory of dst, last word first.
func (d *decoder) getGram(dst *record) []uint32 {
	gram := dst[:d.getInt()+1]
	for i := range gram {
		gram[i] = d.getID()
	}
	return gram
}

// A chooseTask takes n-grams by falling worth, each with its prefixes and suffixes, while there is room.
// It writes their keys in a section for each range, and one more for the gatherTask.
type chooseTask struct {
	Listed []Blob
	Room   int64
	Bounds Bounds
}

// keptBytes is the memory of one n-gram in a keptSet, at worst.
const keptBytes = 24

func (t *chooseTask) run(w *work) *Sections {
	if t.Room*keptBytes > max(w.Memory*2/3, 32<<20) {
		check(badinput.Errorf("choosing %d n-grams takes about %d MiB; raise --memory, or lower max_ngrams", t.Room, t.Room*keptBytes*3/2>>20))
	}
	byGrade, outs := w.scratch.newSpools(grades), w.scratch.newSpools(len(t.Bounds)+1)
	var buffer record
	for _, blob := range t.Listed {
		for in := w.open(blob); in.more(); {
			to, gram := byGrade[in.get()], in.getGram(&buffer)
			to.putGram(gram[1:], gram[0])
		}
	}
	kept := make(keptSet, t.Room)
	var missing [][]uint32
	for _, listed := range slices.Backward(byGrade) {
		check(w.ctx.Err())
		for in := listed.decoder(); in.more() && int64(len(kept)) < t.Room; {
			missing = kept.appendMissing(missing[:0], in.getGram(&buffer))
			if int64(len(kept)+len(missing)) <= t.Room {
				for _, gram := range missing {
					kept[gramKey(gram[1:], gram[0])] = struct{}{}
					t.send(outs, gram, w.Order)
				}
			}
		}
	}
	return w.create("kept").takeAll(outs)
}

// appendMissing appends the parts of an n-gram, itself included, that are longer than a word and not in the set.
func (s keptSet) appendMissing(dst [][]uint32, gram []uint32) [][]uint32 {
	for start := range len(gram) - 1 {
		for end := len(gram); end > start+1 && !s.has(gram[start+1:end], gram[start]); end-- {
			dst = append(dst, gram[start:end])
		}
	}
	return dst
}

// send tells of an n-gram all who hold its context, and the one who holds it as a context.
func (t *chooseTask) send(outs []*spool, gram []uint32, order int) {
	context, key := gram[1:], gramKey(gram[1:], gram[0])
	first := t.Bounds.find(context)
	outs[first].put(key)
	last := first + 1
	for ; last < len(t.Bounds) && t.Bounds[last:last+1].splitDepth(context) == len(context); last++ {
		outs[last].put(key)
	}
	if last > first+1 {
		outs[len(t.Bounds)].put(key)
	}
	if len(gram) < order {
		outs[t.Bounds.find(gram)].put(key)
	}
}
