package lmindex

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// followers collects the bigrams, to list them by their first word, which a hash table cannot do.
type followers struct {
	*pile
	starts []uint32 // by word; until they are written, the count of the word before
}

// bucketOfWord rises with the id, and by ever wider steps, because low ids are those of frequent words.
func bucketOfWord(id uint32) int {
	const stepBits = 5
	return int((math.Float32bits(float32(id)+1) - math.Float32bits(1)) >> (23 - stepBits))
}

func (b *builder) newFollowers() followers {
	return followers{b.newPile(2, bucketOfWord(uint32(b.Ngrams[0]))+1), make([]uint32, b.Ngrams[0]+1)}
}

func (b *builder) addFollowers(f followers, bigrams *lmfile.Rows) {
	for i, first := range bigrams.Words[0] {
		second := bigrams.Words[1][i]
		f.add(bucketOfWord(first), []uint32{first, second})
		f.starts[first+1]++
		b.UnknownInBigrams = b.UnknownInBigrams || first == lmfile.Unknown || second == lmfile.Unknown
		b.EndsSentences = b.EndsSentences || second == lmfile.SentenceEnd
	}
}

func (b *builder) writeFollowers(f followers) error {
	if f.entries > math.MaxUint32 {
		return fmt.Errorf("%s has %d bigrams, and an index holds %d; prune it", b.name, f.entries, uint32(math.MaxUint32))
	}
	for i := 1; i < len(f.starts); i++ {
		f.starts[i] += f.starts[i-1]
	}
	b.endArray(view[byte](f.starts))
	var follow []uint32
	end := uint32(0) // the first word of the next bucket
	for index := range f.buckets {
		from := f.starts[end]
		for int(end) < len(f.starts)-1 && bucketOfWord(end) == index {
			end++
		}
		follow = slices.Grow(follow[:0], int(f.starts[end]-from))[:f.starts[end]-from]
		err := f.take(index, func(cells []uint32) error {
			for bigram := range slices.Chunk(cells, 2) {
				follow[f.starts[bigram[0]]-from] = bigram[1]
				f.starts[bigram[0]]++
			}
			return nil
		})
		if err != nil {
			return err
		}
		b.write(view[byte](follow))
	}
	b.endArray(nil)
	return nil
}
