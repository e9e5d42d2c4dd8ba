package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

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
	lefts := allocate[uint32](w.arena, w.Vocabulary)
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
	places := allocate[uint32](w.arena, w.Vocabulary)
	for _, blob := range t.Split {
		for in := w.open(blob); in.more(); current = word {
			word = in.getHead().word()
			piece, _ = in.getFollowers(w.arena, piece)
			if word != current && len(whole) > 0 {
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
