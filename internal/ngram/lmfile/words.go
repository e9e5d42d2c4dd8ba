package lmfile

import "encoding/binary"

// Words is a list of words, at 4 bytes each beyond their text, which must stay under 4 GiB.
type Words struct {
	Text []byte
	Ends []uint32
}

// Len returns the number of words.
func (w *Words) Len() int { return len(w.Ends) }

// At returns a word, which must not be changed.
func (w *Words) At(id uint32) []byte {
	start := uint32(0)
	if id > 0 {
		start = w.Ends[id-1]
	}
	return w.Text[start:w.Ends[id]]
}

// Append adds a word.
func (w *Words) Append(word []byte) {
	w.Text = append(w.Text, word...)
	w.Ends = append(w.Ends, uint32(len(w.Text)))
}

// Join appends the words of ids to dst, with spaces between them.
func (w *Words) Join(dst []byte, ids []uint32) []byte {
	for i, id := range ids {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = append(dst, w.At(id)...)
	}
	return dst
}

// MaxPacked is the length of the longest word that Pack takes.
const MaxPacked = 15

// Pack returns a short word as two integers: its bytes, and in the highest of them its length.
// It reads past the word where it can, because text would mispredict any branch on the length.
func Pack(word []byte) (low, high uint64) {
	n := len(word)
	if cap(word) <= MaxPacked {
		var padded [MaxPacked + 1]byte
		word = append(padded[:0], word...)
	}
	word, masks := word[:MaxPacked+1], &packMasks[n]
	return binary.LittleEndian.Uint64(word) & masks[0], binary.LittleEndian.Uint64(word[8:])&masks[1] | uint64(n)<<56
}

var packMasks = func() (masks [MaxPacked + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()
