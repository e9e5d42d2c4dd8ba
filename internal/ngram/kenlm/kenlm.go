// Package kenlm reads KenLM's binary file of the default, probing, type, in place.
//
// The file is little-endian. After a header come a hash table of the words, an array of the unigrams, a hash table
// for each higher order and, unless they were left out, the words. The tables probe linearly from a key modulo
// their size, and a key of 0 marks a free slot. Every n-gram's suffix is there too.
package kenlm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// signature starts a file of version 5. It ends with some numbers, which show how the writer's machine stores them.
const (
	versionLine = lmfile.KenLMMagic + " format version 5\n"
	signature   = versionLine + "\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x80\x3f" + "\x00\x00\x00\xbf" +
		"\x01\x00\x00\x00" + "\xff\xff\xff\xff" + "\x00\x00\x00\x00" + "\x01\x00\x00\x00\x00\x00\x00\x00"
)

// Where the header has its fields. The counts of the orders take 8 bytes each.
const orderAt, multiplierAt, typeAt, hasWordsAt, versionAt, countsAt = 88, 92, 96, 100, 104, 108

// The sizes of what the tables and the array hold: a key and an id; a probability and a backoff; a key and both; a key and a probability.
const wordSlot, unigramSize, middleSlot, topSlot = 12, 8, 16, 12

var otherTypes = []string{1: "probing with rest costs", "trie", "quantized trie", "array trie", "quantized array trie"}

var errDamaged = errors.New("the KenLM binary file is truncated or damaged; copy or download it again")

// A Model is a binary file. Its methods take and give ids that start with lmfile's reserved ones.
type Model struct {
	// Ngrams counts the n-grams by order, and Words lists the words. They are named #1, #2 and so on if the file lacks them.
	Ngrams []int64
	Words  lmfile.Words

	words    table
	unigrams []byte
	tables   []table  // from order 2
	toFile   []uint32 // the file's id of each word
	fromFile []uint32
}

var le = binary.LittleEndian

// Parse checks a file, which must not change while the model is in use.
func Parse(data []byte) (*Model, error) {
	if err := checkHeader(data); err != nil {
		return nil, err
	}
	order, multiplier := int(data[orderAt]), math.Float32frombits(le.Uint32(data[multiplierAt:]))
	m, whole := &Model{}, true
	rest := data[countsAt:]
	take := func(n, size uint64) (part []byte) {
		whole = whole && n <= uint64(len(rest))/size
		if whole {
			part, rest = rest[:n*size], rest[n*size:]
		}
		return part
	}
	takeTable := func(entries int64, slot uint64) table {
		slots := max(uint64(entries)+1, uint64(multiplier*float32(entries)))
		return table{take(slots, slot), slots, slot}
	}
	header := take(uint64(order)*8+4+8, 1) // the counts, padding, and the version and the size of the vocabulary
	for i := 0; i < order && whole; i++ {
		m.Ngrams = append(m.Ngrams, int64(min(le.Uint64(header[8*i:]), uint64(len(data)))))
	}
	if !whole || le.Uint32(header[len(header)-8:]) != 0 {
		return nil, errDamaged
	}
	m.words, m.unigrams = takeTable(m.Ngrams[0], wordSlot), take(uint64(m.Ngrams[0])+1, unigramSize)
	for _, n := range m.Ngrams[1 : order-1] {
		m.tables = append(m.tables, takeTable(n, middleSlot))
	}
	m.tables = append(m.tables, takeTable(m.Ngrams[order-1], topSlot))
	size := int64(le.Uint32(header[len(header)-4:])) // one more than the count, if the ARPA file lacked <unk>
	if !whole || size != m.Ngrams[0] && size != m.Ngrams[0]+1 || size < int64(lmfile.FirstWord) || (len(rest) > 0) != (data[hasWordsAt] != 0) {
		return nil, errDamaged
	}
	m.Ngrams[0] = size
	if err := m.numberWords(); err != nil {
		return nil, err
	}
	return m, m.readWords(rest)
}

func checkHeader(data []byte) error {
	line, _, _ := bytes.Cut(data[:min(len(data), len(versionLine))], []byte{'\n'})
	switch {
	case len(data) < countsAt:
		return errDamaged
	case bytes.HasSuffix(line, []byte("incomplete")):
		return errors.New("KenLM did not finish writing this binary file; build it again")
	case !bytes.HasPrefix(data, []byte(versionLine)):
		return fmt.Errorf("this KenLM binary file starts %q, and only format version 5 can be read; give the ARPA file", line)
	case !bytes.HasPrefix(data, []byte(signature)):
		return errors.New("this KenLM binary file is damaged, or from another kind of processor; give the ARPA file")
	}
	kind, order, multiplier := le.Uint32(data[typeAt:]), int(data[orderAt]), math.Float32frombits(le.Uint32(data[multiplierAt:]))
	switch {
	case 0 < kind && kind < uint32(len(otherTypes)):
		return fmt.Errorf("this KenLM binary file is of the type %q, and only \"probing\" can be read; give the ARPA file, or run build_binary probing on it", otherTypes[kind])
	case kind != 0 || le.Uint32(data[versionAt:]) != 0 || order < 2 || !(1 <= multiplier && multiplier < 1e6):
		return errDamaged
	case order > limits.NgramOrder:
		return fmt.Errorf("this model has order %d, and the limit is %d", order, limits.NgramOrder)
	}
	return nil
}

// numberWords moves <s> and </s> to their reserved ids. Both give <unk> the id 0.
func (m *Model) numberWords() error {
	m.toFile, m.fromFile = make([]uint32, m.Ngrams[0]), make([]uint32, m.Ngrams[0])
	for id := range m.toFile {
		m.toFile[id], m.fromFile[id] = uint32(id), uint32(id)
	}
	for _, id := range []uint32{lmfile.SentenceStart, lmfile.SentenceEnd} {
		other := m.ID([]byte(lmfile.Reserved[id]))
		if other < id {
			return fmt.Errorf("this KenLM binary file lacks the word %s, or is damaged; give the ARPA file", lmfile.Reserved[id])
		}
		m.toFile[id], m.toFile[other] = m.toFile[other], m.toFile[id]
		m.fromFile[m.toFile[id]], m.fromFile[m.toFile[other]] = id, other
	}
	return nil
}

// readWords takes the end of the file, where each word ends in NUL.
func (m *Model) readWords(text []byte) error {
	if len(text) > 0 && (bytes.Count(text, []byte{0}) != len(m.toFile) || text[len(text)-1] != 0 || int64(len(text)) > math.MaxUint32) {
		return errDamaged
	}
	words := bytes.Split(text, []byte{0})
	for id, inFile := range m.toFile {
		switch {
		case uint32(id) < lmfile.FirstWord:
			m.Words.Append([]byte(lmfile.Reserved[id]))
		case len(text) == 0:
			m.Words.Append(fmt.Appendf(nil, "#%d", inFile))
		case len(words[inFile]) == 0:
			return errDamaged
		default:
			m.Words.Append(words[inFile])
		}
	}
	return nil
}

// ID returns the id of a word, or lmfile.Unknown.
func (m *Model) ID(word []byte) uint32 {
	key := murmur64A(word)
	if slot := m.words.values(key, m.words.search(key, m.words.home(key))); slot != nil && int64(le.Uint32(slot)) < int64(len(m.fromFile)) {
		return m.fromFile[le.Uint32(slot)]
	}
	return lmfile.Unknown
}

// Unigram returns the log10 probability and backoff of a word.
func (m *Model) Unigram(id uint32) (prob, backoff float32) {
	return weights(m.unigrams[int(m.toFile[id])*unigramSize:][:unigramSize])
}

// weights reads a probability, whose sign bit KenLM uses as a flag, and any backoff.
func weights(values []byte) (prob, backoff float32) {
	if len(values) == unigramSize {
		backoff = math.Float32frombits(le.Uint32(values[4:]))
	}
	return math.Float32frombits(le.Uint32(values) | 1<<31), backoff
}

// A Batch holds the buffers of one goroutine, for one model.
type Batch struct {
	// Probs holds the log10 probability of each word of the last call, and Orders the length of the n-gram that gave it.
	Probs  []float32
	Orders []int32

	recent  []recentWord
	grams   []gram
	waiting []int32 // among the grams
}

type recentWord struct {
	low, high uint64 // from lmfile.Pack
	id        uint32
}

// IDs appends the id of each word to dst. The batch remembers short ones, which spares most of them the file's slow hash.
func (m *Model) IDs(b *Batch, dst []uint32, words [][]byte) []uint32 {
	const recentBits = 16
	if b.recent == nil {
		b.recent = make([]recentWord, 1<<recentBits)
	}
	for _, word := range words {
		if len(word) > lmfile.MaxPacked {
			dst = append(dst, m.ID(word))
			continue
		}
		low, high := lmfile.Pack(word)
		entry := &b.recent[(low^high*0xd6e8feb86659fd93)*0x9e3779b97f4a7c15>>(64-recentBits)]
		if entry.low != low || entry.high != high {
			*entry = recentWord{low, high, m.ID(word)}
		}
		dst = append(dst, entry.id)
	}
	return dst
}

// A gram is an n-gram that is in the model, or is about to be looked for.
type gram struct {
	key, at uint64 // the offset that its search has reached
	last    int32  // the place of its last word
	backoff float32
}

// Score finds the probability of each word after those before it, back to the last <s>.
// It goes order by order, so that the cache misses of many words overlap.
func (m *Model) Score(b *Batch, ids []uint32) {
	n := len(ids)
	b.Probs, b.Orders, b.grams = slices.Grow(b.Probs[:0], n)[:n], slices.Grow(b.Orders[:0], n)[:n], slices.Grow(b.grams[:0], n)[:n]
	for i, id := range ids {
		prob, backoff := m.Unigram(id)
		b.Probs[i], b.Orders[i], b.grams[i] = prob, 1, gram{uint64(m.toFile[id]), 0, int32(i), backoff}
	}
	for t := range m.tables {
		m.lengthen(b, ids, t+2)
		b.lookUp(&m.tables[t], int32(t+2))
	}
}

// lookUp gives the n-grams their probabilities and backoffs, and drops those that are absent.
// A search that runs on past the slots that were fetched for it waits for the others, while more are fetched.
func (b *Batch) lookUp(t *table, order int32) {
	const ahead = 16 // searches, by when a slot has come from memory
	grams, waiting := b.grams, b.waiting[:0]
	for i := range min(ahead, len(grams)) {
		prefetch(&t.slots[grams[i].at])
	}
	for i := range grams {
		if i+ahead < len(grams) {
			prefetch(&t.slots[grams[i+ahead].at])
		}
		g, ended := &grams[i], false
		if g.at, ended = t.searchFetched(g.key, g.at); !ended {
			prefetch(&t.slots[g.at])
			waiting = append(waiting, int32(i))
		}
	}
	for _, i := range waiting {
		grams[i].at = t.search(grams[i].key, grams[i].at)
	}
	n := 0
	for _, g := range grams {
		if values := t.values(g.key, g.at); values != nil {
			b.Probs[g.last], g.backoff = weights(values)
			b.Orders[g.last], grams[n] = order, g
			n++
		}
	}
	b.grams, b.waiting = grams[:n], waiting
}

// lengthen charges each n-gram's backoff to the next word, and lists the n-grams of an order whose context and suffix were both found.
// The key of an n-gram starts as the id of its last word, and takes in the others from right to left.
func (m *Model) lengthen(b *Batch, ids []uint32, order int) {
	n := 0
	for i, context := range b.grams {
		next := context.last + 1
		if int(next) == len(ids) || ids[next] == lmfile.SentenceStart {
			continue
		}
		b.Probs[next] += context.backoff
		if i+1 < len(b.grams) && b.grams[i+1].last == next {
			key := b.grams[i+1].key*8978948897894561157 ^ (1+uint64(m.toFile[ids[int(next)-order+1]]))*17894857484156487943
			b.grams[n] = gram{key, m.tables[order-2].home(key), next, 0}
			n++
		}
	}
	b.grams = b.grams[:n]
}
