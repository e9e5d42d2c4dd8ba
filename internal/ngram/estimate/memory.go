package estimate

import (
	"math"
	"unsafe"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

const (
	// bytesPerWord is the most that the arrays over the vocabulary take in one task.
	bytesPerWord = 20
	// bufferBytes covers the blocks and connections of the blobs that a task reads.
	bufferBytes = 8 << 20
	// uploadBytes is what a blob holds on its way to S3: a part, and the smaller buffer that it grew from.
	uploadBytes = 24 << 20
	// followerBytes is the size of a follower.
	followerBytes = int64(unsafe.Sizeof(follower{}))
)

// MinMemory returns about how many bytes the task needs however much it spills.
func (t Task) MinMemory() int64 {
	if t.Rank != nil || t.Choose != nil || t.Gather != nil {
		return math.MaxInt64
	}
	const leastSpare = 8 << 20
	return t.fixedBytes() + leastSpare
}

// fixedBytes is what a task cannot spill: buffers, arrays over the vocabulary, and the followers of the open contexts.
func (t Task) fixedBytes() int64 {
	words := int64(t.Vocabulary)
	upload := func(most int64) int64 { return min(most, uploadBytes) }
	need := int64(bufferBytes)
	switch {
	case t.Scan != nil:
		const chunkBytes = 32 << 20
		need += chunkBytes + upload(t.Bytes())
	case t.Count != nil:
		need += upload(int64(t.Order) * t.Bytes())
	case t.Merge != nil: // the followers double as they grow
		need += 12*words + 2*followerBytes*t.Merge.Widest + keptSetBytes(t.Merge.Kept) + upload(2*t.Bytes())
	case t.Gather != nil:
		need += bytesPerWord * words
	case t.Backoff != nil: // an encoder for each range
		need += t.Backoff.Tree.walkBytes() + int64(len(t.Backoff.Tree.Bounds))*maxBlockSize + upload(t.Bytes())
		if t.Backoff.Smoother.backoffsNeedLower() {
			need += 8 * words
		}
	case t.Weigh != nil:
		need += 8*words + t.Weigh.Tree.walkBytes() + upload(2*t.Bytes())
	case t.Probe != nil:
		need += 8*words + t.Probe.Tree.walkBytes()
	case t.Write != nil:
		need += 12*words + t.Write.Tree.walkBytes() + t.Write.Model.bytes(words)
		for depth, rows := range t.Write.Rows {
			rowBytes := 24 + 4*int64(depth+2)
			need += 2*rowBytes*min(rows, lmfile.GroupRows) + upload(rows*rowBytes/2/int64(len(t.Write.Partitions)))
		}
	case t.Unigrams != nil:
		need += 12*words + t.Unigrams.Model.bytes(words) + 2*upload(8*words)
	}
	return need
}

// walkBytes is the memory of a walker's nodes, each follower with two probabilities.
func (t *tree) walkBytes() (total int64) {
	for _, widest := range t.Widest {
		total += (followerBytes + 16) * int64(widest)
	}
	return total + keptSetBytes(t.Kept)
}

func keptSetBytes(kept *Blob) int64 {
	if kept == nil {
		return 0
	}
	return kept.Size / 8 * keptBytes
}

// bytes is the memory of the words, if the files need them.
func (m *model) bytes(words int64) int64 {
	if !m.Spell {
		return 0
	}
	return m.Words.Size + 4*words
}

// mostFollowers bounds the followers of any context in a range, before that is merged. There are no more than its
// records, or than the count of its first word, which is bounded because words are numbered by falling count.
func (t *training) mostFollowers(start []uint32, runs []Blob) int64 {
	const leastRecordBytes = 4 // or so, if the followers are many
	var records int64
	for _, run := range runs {
		records += run.Size / leastRecordBytes
	}
	asFrequent := int64(1)
	if len(start) > 0 && start[0] >= lmfile.FirstWord {
		asFrequent += int64(start[0] - lmfile.FirstWord)
	}
	return min(records, int64(t.vocab.Size), t.vocab.Tokens/asFrequent)
}
