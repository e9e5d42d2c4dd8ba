//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/fnv"
	"math"
	"os"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// writeCopies writes the simulated copies [from, to) of a text, of which copy 0 is the text itself. Each other
// one permutes the words, which makes new n-grams with the same statistics, and renames a fifth of them, so that
// the vocabulary grows about as the square root of the text.
func writeCopies(path, source string, from, to int) {
	vocabulary := lmfile.NewLexicon()
	// The text is streamed, to keep this process small: see package peak.
	eachSentence := func(use func(ids []uint32)) {
		in := must(os.Open(source))
		defer in.Close()
		lines := bufio.NewScanner(in)
		for lines.Buffer(nil, math.MaxInt32); lines.Scan(); {
			use(vocabulary.AddAll(nil, bytes.Fields(lines.Bytes())))
		}
		must(0, lines.Err())
	}
	eachSentence(func([]uint32) {})
	f := must(os.Create(path))
	out := bufio.NewWriter(f)
	for n := from; n < to; n++ {
		words := renamed(&vocabulary.Words, n)
		eachSentence(func(ids []uint32) { must(out.Write(append(words.Join(out.AvailableBuffer(), ids), '\n'))) })
	}
	must(0, out.Flush())
	must(0, f.Close())
}

// renamed rotates the words within blocks of ids. Ids are in order of first use, so frequent words stay frequent.
func renamed(words *lmfile.Words, n int) *lmfile.Words {
	const block = 11
	result := &lmfile.Words{}
	for id := range words.Len() {
		first := int(lmfile.FirstWord)
		other := id - (id-first)%block + (id-first+n)%block
		if id < first || other >= words.Len() {
			other = id
		}
		word, hash := words.At(uint32(other)), fnv.New32a()
		fmt.Fprint(hash, n, other)
		if n > 0 && hash.Sum32()%5 == 0 {
			word = fmt.Appendf(nil, "%s_%d", word, n)
		}
		result.Append(word)
	}
	return result
}
