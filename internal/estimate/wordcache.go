package estimate

import (
	"encoding/binary"

	"github.com/bayesq/bayesq/internal/lmfile"
)

// A wordCache stands before a lexicon, and knows the ids of recent short words. It holds
// each as two integers, so that most tokens need no hash of text and no comparison of it.
type wordCache []cachedWord

type cachedWord struct {
	low, high uint64 // the bytes, and in the highest of them the length
	id        uint32
}

const wordCacheBits, cachedWordBytes = 15, 16

func newWordCache(a *arena) wordCache { return allocate[cachedWord](a, 1<<wordCacheBits) }

// addAll appends the id of each word to dst, as lexicon.Add gives it.
func (c wordCache) addAll(dst []uint32, lexicon *lmfile.Lexicon, words [][]byte) []uint32 {
	for _, word := range words {
		n := len(word)
		if n >= cachedWordBytes || cap(word) < cachedWordBytes {
			dst = append(dst, lexicon.Add(word))
			continue
		}
		padded := word[:cachedWordBytes]
		low := binary.LittleEndian.Uint64(padded) & byteMasks[min(n, 8)]
		high := binary.LittleEndian.Uint64(padded[8:])&byteMasks[max(n, 8)-8] | uint64(n)<<56
		entry := &c[(low^high*0xd6e8feb86659fd93)*0x9e3779b97f4a7c15>>(64-wordCacheBits)]
		if (entry.low^low)|(entry.high^high) != 0 {
			*entry = cachedWord{low, high, lexicon.Add(word)}
		}
		dst = append(dst, entry.id)
	}
	return dst
}
