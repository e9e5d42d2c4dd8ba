package lmfile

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
