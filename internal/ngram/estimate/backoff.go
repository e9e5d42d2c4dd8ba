package estimate

// A backoffTask sends each context's backoff to the range that holds the context
// as an n-gram, and those of single words to one more section for the unigrams.
//
// A backoff travels with only the context's last word. That is enough, because among
// the n-grams that end in one word, the receiver's walk has the same order as the sender's.
// That of a context seen once does not travel at all, if the receiver can work it out.
type backoffTask struct {
	Tree     tree
	Smoother smoother
	Unigrams Blob
}

func (t *backoffTask) run(w *work) *Sections {
	bounds := t.Tree.Bounds
	outs, lastWords := w.scratch.newSpools(len(bounds)+1), make([]uint32, len(bounds)+1)
	var unigrams []float64
	if t.Smoother.backoffsNeedLower() {
		unigrams = t.Smoother.unigrams(w, t.Unigrams, false)
	}
	k, receiver := t.Tree.walker(w, &t.Smoother, unigrams), 0
	send := func(depth int, raw uint64, backoff float64) {
		to := len(bounds)
		if depth > 1 {
			context := k.path[1:depth]
			if !k.keeps(context, k.path[0], raw) {
				return
			}
			if !bounds.holds(receiver, context) {
				receiver = bounds.find(context)
			}
			to = receiver
		}
		outs[to].putID(k.path[0] - lastWords[to])
		outs[to].putFloat(log10(backoff))
		lastWords[to] = k.path[0]
	}
	var sendOnce func(depth int, word uint32, prob, backoff float64)
	if k.onceBackoffsTravel() {
		sendOnce = func(depth int, _ uint32, _, backoff float64) { send(depth, 1, backoff) }
	}
	k.walk(func(n *node, depth int) {
		if n.owned {
			send(depth, n.raw, n.backoff)
		}
	}, sendOnce)
	return w.create("backoffs").takeAll(outs)
}

// readBackoffs calls use with each backoff, in the order of the last words.
func (w *work) readBackoffs(blobs []Blob, use func(word uint32, backoff float32)) {
	for _, blob := range blobs {
		word := uint32(0)
		for in := w.open(blob); in.more(); {
			word += in.getID()
			use(word, in.getFloat())
		}
	}
}
