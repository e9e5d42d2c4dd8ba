package lmindex

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// hugePage is the unit of writing, so that the system may cache the file in pages of that size.
const hugePage = 2 << 20

// A builder holds the tables of two orders at most.
type builder struct {
	footer
	ctx    context.Context
	name   string
	source lmfile.Source
	words  *lmfile.Words
	out    *bufio.Writer
	size   int
	// trusted is set for our own runs, which are closed and of the size that they state.
	trusted bool
	bigrams []*lmfile.Rows
}

func build(ctx context.Context, out io.Writer, name string, source lmfile.Source, stamp string) (err error) {
	b := &builder{footer: footer{Header: source.Header(), Stamp: stamp, Traits: Traits{Closed: true}}, ctx: ctx, name: name, source: source, out: bufio.NewWriterSize(out, hugePage)}
	_, b.trusted = source.(*lmfile.Run)
	if b.words, err = source.Vocab(); err != nil {
		return err
	}
	if err := b.writeUnigrams(); err != nil {
		return err
	}
	var table *Table
	if len(b.Ngrams) == 1 {
		b.writeFollowers()
	}
	for order := 2; order <= len(b.Ngrams); order++ {
		if b.trusted {
			table = nil
			runtime.GC() // so that the next table takes its place
		}
		if table, err = b.readTable(order, table); err != nil {
			return err
		}
		if order == 2 {
			b.writeFollowers()
		}
		b.writeTable(table)
	}
	text, _ := json.Marshal(b.footer) // numbers and strings cannot fail
	b.write(append(binary.LittleEndian.AppendUint32(text, uint32(len(text))), mark...))
	return b.out.Flush()
}

func (b *builder) write(data []byte) {
	b.size += len(data)
	for piece := range slices.Chunk(data, hugePage/2) { // a larger one would bypass the buffer
		_, _ = b.out.Write(piece) // Flush repeats any error
	}
}

func (b *builder) writeArray(data []byte) {
	b.write(data)
	b.Ends = append(b.Ends, b.size)
	b.write(make([]byte, aligned(b.size)-b.size))
}

func (b *builder) writeTable(t *Table) {
	b.writeArray(view[byte](t.cells))
	b.Shapes = append(b.Shapes, t.shape)
}

func (b *builder) writeUnigrams() error {
	n := b.words.Len()
	// Every token is looked up here. With this much room, most are in the first slot tried.
	const room = 3
	ids, unigrams := newTable(oneValue, room*int64(n)), make([]Unigram, n)
	for id := range uint32(n) {
		ids.insert(wordKey(b.words.At(id)), id, 0)
	}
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
	b.writeArray(b.words.Text)
	b.writeArray(view[byte](b.words.Ends))
	b.writeTable(ids)
	b.writeArray(view[byte](unigrams))
	return err
}

// writeFollowers lists the bigrams by their first word, which a hash table cannot do.
func (b *builder) writeFollowers() {
	starts := make([]uint32, b.words.Len()+2)
	for _, rows := range b.bigrams {
		for _, first := range rows.Words[0] {
			starts[first+2]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	follow := make([]uint32, starts[len(starts)-1])
	for _, rows := range b.bigrams {
		for i, first := range rows.Words[0] {
			follow[starts[first+1]] = rows.Words[1][i]
			starts[first+1]++
			b.UnknownInBigrams = b.UnknownInBigrams || first == lmfile.Unknown || rows.Words[1][i] == lmfile.Unknown
			b.EndsSentences = b.EndsSentences || rows.Words[1][i] == lmfile.SentenceEnd
		}
	}
	b.bigrams = nil
	b.writeArray(view[byte](starts[:len(starts)-1]))
	b.writeArray(view[byte](follow))
}

func (b *builder) readTable(order int, lower *Table) (*Table, error) {
	const unverifiedEntries = 1 << 23 // a damaged header may claim any number
	width, stated, filled := withBackoff, b.Ngrams[order-1], int64(0)
	if order == len(b.Ngrams) {
		width = oneValue
	}
	room := stated
	if !b.trusted {
		room = min(stated, unverifiedEntries)
	}
	table := newTable(width, room)
	err := b.source.Read(order, func(rows *lmfile.Rows) error {
		filled += int64(rows.Len())
		if filled > room {
			room = min(4*room, stated)
			table = table.resized(room)
		}
		if order == 2 {
			b.bigrams = append(b.bigrams, &lmfile.Rows{Words: [][]uint32{slices.Clone(rows.Words[0]), slices.Clone(rows.Words[1])}})
		} else if lower != nil && b.Closed {
			b.Closed = holdsAll(lower, keysOf(rows.Words[:order-1])) && holdsAll(lower, keysOf(rows.Words[1:]))
		}
		keys := keysOf(rows.Words)
		for i, key := range keys {
			touchAhead(table, keys, i)
			if !table.insert(key, math.Float32bits(rows.Prob[i]), math.Float32bits(rows.Backoff[i])) {
				return fmt.Errorf("%s: the %d-gram %q is listed twice", b.name, order, b.words.Join(nil, rows.IDs(nil, i)))
			}
		}
		return b.ctx.Err()
	})
	return table, err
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

func touchAhead(t *Table, keys []uint64, i int) {
	if i%touchBatch == 0 {
		t.Touch(keys[i:min(i+touchBatch, len(keys))])
	}
}

func holdsAll(t *Table, keys []uint64) bool {
	for i, key := range keys {
		touchAhead(t, keys, i)
		if _, found := t.seek(key); !found {
			return false
		}
	}
	return true
}
