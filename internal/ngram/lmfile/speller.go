package lmfile

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A speller turns ids into text, which is most of the work of writing ARPA. With every
// word in a cell of one size, fetching it is one cache miss and writing it is one move.
type speller struct {
	words *Words
	cells []cell
}

// A cell holds a word and a space, and their length in its last byte. For a longer word that is 0, and it holds the id.
type cell [cellSize]byte

const cellSize = 16

func newSpeller(model Source) (*speller, error) {
	words, err := model.Vocab()
	if err != nil {
		return nil, err
	}
	s := &speller{words, make([]cell, words.Len())}
	for id := range uint32(len(s.cells)) {
		if c, word := &s.cells[id], words.At(id); len(word) < cellSize-1 {
			c[copy(c[:], word)], c[cellSize-1] = ' ', byte(len(word)+1)
		} else {
			binary.LittleEndian.PutUint32(c[:], id)
		}
	}
	return s, nil
}

// grams yields each row's cells. It fetches those of many rows at once, so that the misses overlap.
func (s *speller) grams(rows *Rows) iter.Seq2[int, []cell] {
	const batch = 128
	return func(yield func(int, []cell) bool) {
		order := len(rows.Words)
		fetched := make([]cell, batch*order)
		for from := 0; from < rows.Len(); from += batch {
			n := min(batch, rows.Len()-from)
			for j, column := range rows.Words {
				for i, id := range column[from : from+n] {
					fetched[i*order+j] = s.cells[id]
				}
			}
			for i := range n {
				if !yield(from+i, fetched[i*order:][:order]) {
					return
				}
			}
		}
	}
}

// append adds the words of an n-gram to dst, with spaces between them.
func (s *speller) append(dst []byte, gram []cell) []byte {
	for i := range gram {
		c, n := &gram[i], len(dst)
		if size := int(c[cellSize-1]); size > 0 {
			dst = slices.Grow(dst, cellSize)[:n+size]
			*(*cell)(dst[n : n+cellSize]) = *c
		} else {
			dst = append(append(dst, s.words.At(binary.LittleEndian.Uint32(c[:]))...), ' ')
		}
	}
	return dst[:len(dst)-1]
}
