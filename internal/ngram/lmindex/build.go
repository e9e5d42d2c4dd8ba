package lmindex

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// hugePage is the unit of writing, so that the system may cache the file in pages of that size.
const hugePage = 2 << 20

// pileBytes is how much of one array a builder holds before it spills.
const pileBytes = 128 << 20

// A target takes an index, and can show what it has been given.
type target interface {
	io.Writer
	contents(size int) (data []byte, release func() error, err error)
	spillDir() string
}

type fileTarget struct{ *os.File }

func (f fileTarget) contents(size int) ([]byte, func() error, error) { return mapFile(f.File, size) }
func (f fileTarget) spillDir() string                                { return filepath.Dir(f.Name()) }

type memoryTarget struct{ bytes.Buffer }

func (m *memoryTarget) contents(int) ([]byte, func() error, error) {
	return m.Bytes(), func() error { return nil }, nil
}
func (*memoryTarget) spillDir() string { return "" }

// A builder writes an index in bounded memory, but for a few values for each word. A table is in the order of its
// keys, so the builder piles the entries by ranges of keys, and lays out one range at a time.
type builder struct {
	footer
	ctx       context.Context
	name      string
	source    lmfile.Source
	pileBytes int
	// trusted is set for our own runs, which are closed and list nothing twice.
	trusted bool

	out     target
	pending []byte
	size    int // with what is pending
	err     error
}

func build(ctx context.Context, out target, name string, source lmfile.Source, stamp string, pileBytes int) error {
	b := &builder{footer: footer{Header: source.Header(), Stamp: stamp, Traits: Traits{Closed: true}}, ctx: ctx, name: name, source: source, pileBytes: pileBytes, out: out}
	_, b.trusted = source.(*lmfile.Run)
	if err := b.writeWords(); err != nil {
		return err
	}
	if err := b.writeUnigrams(); err != nil {
		return err
	}
	if len(b.Ngrams) == 1 {
		if err := b.writeFollowers(b.newFollowers()); err != nil {
			return err
		}
	}
	for order := 2; order <= len(b.Ngrams); order++ {
		if err := b.writeOrder(order); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(b.footer) // numbers and strings cannot fail
	b.write(append(binary.LittleEndian.AppendUint32(text, uint32(len(text))), mark...))
	b.flush()
	return b.err
}

func (b *builder) write(data []byte) {
	for len(data) > 0 {
		n := min(len(data), hugePage-b.size%hugePage)
		b.pending, b.size, data = append(b.pending, data[:n]...), b.size+n, data[n:]
		if b.size%hugePage == 0 {
			b.flush()
		}
	}
}

func (b *builder) flush() {
	if b.err == nil {
		_, b.err = b.out.Write(b.pending)
	}
	b.pending = b.pending[:0]
}

// endArray writes the rest of an array.
func (b *builder) endArray(rest []byte) {
	b.write(rest)
	b.Ends = append(b.Ends, b.size)
	b.write(make([]byte, aligned(b.size)-b.size))
}

func (b *builder) newPile(width, buckets int) *pile {
	return &pile{width: width, buckets: make([]bucket, buckets), allowance: b.pileBytes, dir: b.out.spillDir()}
}

// newKeyPile returns a pile for about n entries, whose ranges are small enough for the processor's cache if that can be.
func (b *builder) newKeyPile(width int, n int64) *pile {
	return b.newPile(width, min(1<<bits.Len64(uint64(n>>15)), mostBuckets))
}

// addKeyed takes an entry that starts with its key.
func (p *pile) addKeyed(key uint64, first, second, third uint32) {
	index, _ := bits.Mul64(^key, uint64(len(p.buckets)))
	entry := [...]uint32{uint32(key), uint32(key >> 32), first, second, third}
	p.add(int(index), entry[:])
}

// writeTable writes a table that room keys would fill to three quarters. It calls repeated with each entry whose key came before.
func (b *builder) writeTable(p *pile, width int, room int64, repeated func(entry []uint32) error) error {
	s := shape{width, uint64(room + room/3 + 1)}
	var window []uint32 // the slots from first on
	first := 0
	for index := range p.buckets {
		next, _ := bits.Mul64(uint64(index+1)<<(64-bits.TrailingZeros(uint(len(p.buckets))))-1, s.Homes) // the last home of this range
		window = append(window, make([]uint32, max((int(next)+2-first)*width-len(window), 0))...)
		err := p.take(index, func(cells []uint32) error {
			for entry := range slices.Chunk(cells, p.width) {
				var isNew bool
				window, isNew = insert(window, s.home(keyIn(entry))-first*width, entry[:width])
				if isNew {
					continue
				}
				if err := repeated(entry); err != nil {
					return err
				}
			}
			return cmp.Or(b.ctx.Err(), b.err)
		})
		if err != nil {
			return err
		}
		done := (int(next) - first) * width
		b.write(view[byte](window[:done]))
		window, first = window[:copy(window, window[done:])], int(next)
	}
	b.endArray(view[byte](window))
	b.Shapes = append(b.Shapes, s)
	return nil
}

// collision is for entries that are known to differ. Among billions two may share a key, and then the first stands for both.
func collision([]uint32) error { return nil }

func (b *builder) writeWords() error {
	words, err := b.source.Vocab()
	if err != nil {
		return err
	}
	if b.TokenizerFile, err = b.source.ReadTokenizer(); err != nil {
		return err
	}
	b.endArray(words.Text)
	b.endArray(view[byte](words.Ends))
	// Every token is looked up here. With this much room, most are in the first slot tried.
	room := 3 * int64(words.Len())
	p := b.newKeyPile(oneValue, room)
	defer p.close()
	for id := range uint32(words.Len()) {
		p.addKeyed(wordKey(words.At(id)), id, 0, 0)
	}
	return b.writeTable(p, oneValue, room, collision)
}

func (b *builder) writeUnigrams() error {
	unigrams := make([]Unigram, b.Ngrams[0])
	err := b.source.Read(1, func(rows *lmfile.Rows) error {
		for i, id := range rows.Words[0] {
			unigrams[id] = Unigram{rows.Prob[i], rows.Backoff[i]}
			if id == lmfile.Unknown && len(rows.Count) > 0 {
				b.UnknownCount = rows.Count[i]
			}
		}
		return nil
	})
	b.EndsSentences = b.trusted || unigrams[lmfile.SentenceEnd].Prob > lmfile.ARPAZero
	b.endArray(view[byte](unigrams))
	return err
}

func (b *builder) writeOrder(order int) error {
	width := withBackoff
	if order == len(b.Ngrams) {
		width = oneValue
	}
	p, repeated := b.newKeyPile(width, b.Ngrams[order-1]), collision
	defer p.close()
	if !b.trusted {
		p.width = withBackoff + 1 // for its place in the file
		repeated = func(entry []uint32) error {
			return fmt.Errorf("%s: a %d-gram is listed twice; the second time it is number %d of its section", b.name, order, entry[withBackoff])
		}
	}
	if err := b.readOrder(order, p); err != nil {
		return err
	}
	return b.writeTable(p, width, p.entries, repeated)
}

// readOrder piles the n-grams of an order, and learns what else they show.
func (b *builder) readOrder(order int, p *pile) error {
	read := func(also func(*lmfile.Rows)) error {
		return b.source.Read(order, func(rows *lmfile.Rows) error {
			also(rows)
			for i, key := range keysOf(rows.Words) {
				p.addKeyed(key, math.Float32bits(rows.Prob[i]), math.Float32bits(rows.Backoff[i]), uint32(p.entries+1))
			}
			return b.ctx.Err()
		})
	}
	switch {
	case order == 2:
		f := b.newFollowers()
		defer f.close()
		if err := read(func(rows *lmfile.Rows) { b.addFollowers(f, rows) }); err != nil {
			return err
		}
		return b.writeFollowers(f)
	case b.trusted || !b.Closed:
		return read(func(*lmfile.Rows) {})
	}
	lower, release, err := b.lastTable()
	if err != nil {
		return err
	}
	err = read(func(rows *lmfile.Rows) {
		b.Closed = b.Closed && holdsAll(lower, keysOf(rows.Words[:order-1])) && holdsAll(lower, keysOf(rows.Words[1:]))
	})
	return cmp.Or(err, release())
}

// lastTable returns the table that was written last.
func (b *builder) lastTable() (_ *Table, release func() error, _ error) {
	b.flush()
	if b.err != nil {
		return nil, nil, b.err
	}
	data, release, err := b.out.contents(b.size)
	if err != nil {
		return nil, nil, err
	}
	last := len(b.Ends) - 1
	return &Table{view[uint32](data[aligned(b.Ends[last-1]):b.Ends[last]]), b.Shapes[len(b.Shapes)-1]}, release, nil
}

func keysOf(columns [][]uint32) []uint64 {
	keys := make([]uint64, len(columns[0]))
	for _, column := range columns {
		for i, id := range column {
			keys[i] = Extend(keys[i], id)
		}
	}
	return keys
}

func holdsAll(t *Table, keys []uint64) bool {
	for batch := range slices.Chunk(keys, touchBatch) {
		t.Touch(batch)
		for _, key := range batch {
			if _, found := t.seek(key); !found {
				return false
			}
		}
	}
	return true
}
