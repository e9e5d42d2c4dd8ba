// Package lmindex builds and maps the file that n-gram queries read: a hash table for each order.
//
// The file is a cache. It holds arrays of little-endian 32-bit values, then a
// footer in JSON that locates them, its length, and a mark with the version.
package lmindex

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/bayesq/bayesq/internal/ngram/kenlm"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

const (
	markOfAnyVersion = "bayesq n-gram index "
	mark             = markOfAnyVersion + "5\n"
)

var errNotIndex = errors.New("not an index of this release")

type footer struct {
	lmfile.Header
	Traits
	TokenizerFile []byte  `json:",omitempty"`
	Stamp         string  // changes when the model does
	Shapes        []shape // of the words' table, then of each order from 2
	Ends          []int   // of the arrays, in their order
}

// Traits are what reading all of a model shows.
type Traits struct {
	// Closed reports whether each n-gram's two (n-1)-grams are in the model too, as in all of ours.
	Closed bool
	// UnknownInBigrams is false unless the vocabulary was limited, or the text had a literal <unk>.
	UnknownInBigrams bool
	// UnknownCount is how many tokens of the training text became <unk>. It is 0 for an ARPA file, which has no counts.
	UnknownCount int64
	// EndsSentences is false for an ARPA file in which </s> is missing or impossible.
	EndsSentences bool
}

// An Index is a model in memory. It is never changed.
type Index struct {
	lmfile.Header
	Traits
	Path     string // empty if the index is only in memory
	Words    lmfile.Words
	Unigrams []Unigram // by id
	Tables   []Table   // from order 2
	// Binary takes the place of the tables and the followers, for a KenLM binary file.
	Binary        *kenlm.Model
	TokenizerFile []byte // a SentencePiece model, or nil

	ids            Table
	starts, follow []uint32
	stamp          string
	data           []byte // the whole file
	release        func() error
}

// A Unigram is a word's log10 probability and backoff.
type Unigram struct{ Prob, Backoff float32 }

func wordKey(word []byte) uint64 {
	if len(word) > lmfile.MaxPacked {
		return xxhash.Sum64(word) | 1
	}
	low, high := lmfile.Pack(word)
	return scramble(scramble(high)^low) | 1
}

// IDs appends the id of each word to dst, or lmfile.Unknown.
func (x *Index) IDs(dst []uint32, words [][]byte) []uint32 {
	if x.Binary != nil {
		for _, word := range words {
			dst = append(dst, x.Binary.ID(word))
		}
		return dst
	}
	var keys [touchBatch]uint64
	for batch := range slices.Chunk(words, len(keys)) {
		for i, word := range batch {
			keys[i] = wordKey(word)
		}
		x.ids.Touch(keys[:len(batch)])
		for _, key := range keys[:len(batch)] {
			id := lmfile.Unknown
			if i, found := x.ids.seek(key); found {
				id = x.ids.cells[i+2]
			}
			dst = append(dst, id)
		}
	}
	return dst
}

// Followers returns the words that make a bigram with the given one.
func (x *Index) Followers(id uint32) []uint32 { return x.follow[x.starts[id]:x.starts[id+1]] }

// WriteTo writes the index as a file that Load maps.
func (x *Index) WriteTo(w io.Writer) (int64, error) { return bytes.NewReader(x.data).WriteTo(w) }

// Close unmaps the file. Nothing of the index may be used afterwards.
func (x *Index) Close() error {
	release := x.release
	*x = Index{}
	if release == nil {
		return nil
	}
	return release()
}

func view[To, From any](values []From) []To {
	var to To
	var from From
	size := len(values) * int(unsafe.Sizeof(from))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), size/int(unsafe.Sizeof(to)))
}

// The arrays of the file. There is a table for each order from 2.
const (
	textArray = iota
	endsArray
	idsArray
	unigramsArray
	startsArray
	followArray
	firstTableArray
)

// alignment keeps a slot of 16 bytes within one cache line.
const alignment = 64

func aligned(offset int) int { return (offset + alignment - 1) &^ (alignment - 1) }

func parse(whole []byte) (*Index, error) {
	if isBinary(whole) {
		return parseBinary(whole)
	}
	data, ok := bytes.CutSuffix(whole, []byte(mark))
	if !ok || len(data) < 4 {
		return nil, errNotIndex
	}
	end := len(data) - 4
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	var f footer
	if start < 0 || json.Unmarshal(data[start:end], &f) != nil || len(f.Ngrams) == 0 ||
		len(f.Shapes) != len(f.Ngrams) || len(f.Ends) != firstTableArray+len(f.Ngrams)-1 {
		return nil, errNotIndex
	}
	var arrays [][]byte
	from := 0
	for _, to := range f.Ends {
		if to < from || to > start {
			return nil, errNotIndex
		}
		arrays, from = append(arrays, data[from:to]), aligned(to)
	}
	x := &Index{
		Header: f.Header, Traits: f.Traits, TokenizerFile: f.TokenizerFile, stamp: f.Stamp, data: whole,
		Words:    lmfile.Words{Text: arrays[textArray], Ends: view[uint32](arrays[endsArray])},
		Unigrams: view[Unigram](arrays[unigramsArray]),
		ids:      Table{view[uint32](arrays[idsArray]), f.Shapes[0]},
		starts:   view[uint32](arrays[startsArray]), follow: view[uint32](arrays[followArray]),
	}
	for i, cells := range arrays[firstTableArray:] {
		x.Tables = append(x.Tables, Table{view[uint32](cells), f.Shapes[i+1]})
	}
	return x, nil
}
