package estimate

import "github.com/bayesq/bayesq/internal/ngram/lmfile"

// A wordCache stands before a lexicon, and knows the ids of recent short words. It holds
// each as two integers, so that most tokens need no hash of text and no comparison of it.
type wordCache []cachedWord

type cachedWord struct {
	low, high uint64 // from lmfile.Pack
	id        uint32
}

const wordCacheBits = 15

func newWordCache(a *arena) wordCache { return allocate[cachedWord](a, 1<<wordCacheBits) }

// addAll appends the id of each word to dst, as lexicon.Add gives it.
func (c wordCache) addAll(dst []uint32, lexicon *lmfile.Lexicon, words [][]byte) []uint32 {
	for _, word := range words {
		if len(word) > lmfile.MaxPacked {
			dst = append(dst, lexicon.Add(word))
			continue
		}
		low, high := lmfile.Pack(word)
		entry := &c[(low^high*0xd6e8feb86659fd93)*0x9e3779b97f4a7c15>>(64-wordCacheBits)]
		if (entry.low^low)|(entry.high^high) != 0 {
			*entry = cachedWord{low, high, lexicon.Add(word)}
		}
		dst = append(dst, entry.id)
	}
	return dst
}
