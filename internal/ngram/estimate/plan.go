package estimate

import (
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// A Plan divides the input into shards, each the work of one scan task. It depends on
// the input alone, so a training that resumes gets the same one.
type Plan struct {
	Corpus, Dev, Vocab [][]Piece
	BatchBytes         int64 // of text for one count task, where a shard could not be cut to size
	ChunkWords         int   // the most distinct words that a scan holds at once
	SampleEvery        int   // how many records make one sample for the bounds
	MinWordMemory      int64 // what the vocabulary may take, however small the budget
	FewestRanges       int   // the tasks of a stage, however small the text, if it has that many partitions
}

// NewPlan groups pieces, cut to about shardBytes where they could be, into shards.
func NewPlan(text, dev, vocab []Piece, shardBytes int64) Plan {
	const chunkWords, bytesPerSampleStep, sparsestSample, minWordMemory = 1 << 18, 1 << 20, 61, 32 << 20
	const mostPieces = 10_000
	group := func(pieces []Piece) [][]Piece { return corpus.Shards(pieces, shardBytes, mostPieces) }
	return Plan{
		Corpus: group(text), Dev: group(dev), Vocab: group(vocab),
		BatchBytes: 2 * shardBytes, ChunkWords: chunkWords, SampleEvery: int(min(corpus.TextBytes(text)/bytesPerSampleStep+1, sparsestSample)),
		MinWordMemory: minWordMemory, FewestRanges: 16,
	}
}

// TextPieces returns pieces of text as a plan takes them.
func TextPieces(text []corpus.Piece) []Piece {
	return each(text, func(p corpus.Piece) Piece { return Piece{File: p.File, Range: p.Range} })
}

// CountPieces returns the files that hold an earlier run's records, under the names that locate gives them.
func CountPieces(run *lmfile.Run, locate func(name string) string) (pieces []Piece) {
	for order := min(run.Order, 2); order <= run.Order; order++ {
		parts, counts := run.Parts(order), &Counts{locate(lmfile.VocabFile), order, order == run.Order}
		size := run.Ngrams[order-1] * int64(order) * bytesPerID / int64(len(parts))
		if !counts.Top { // only those that start with <s> are needed
			size /= 10
		}
		for _, name := range parts {
			pieces = append(pieces, Piece{locate(name), corpus.Range{Bytes: size}, counts})
		}
	}
	return pieces
}

// StoreBytes estimates the most that a training holds in the store at once, from measurements on English text.
func StoreBytes(textBytes int64, order int) int64 { return textBytes * int64(max(1, 2*order-3)) }

// ARPABytes estimates the size of the ARPA file, from measurements on English text.
func ARPABytes(textBytes int64, order int) int64 { return textBytes * int64(order*order) * 2 / 3 }
