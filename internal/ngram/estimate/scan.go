package estimate

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Piece is a range of a file of text, or a whole file of an earlier run's n-grams.
type Piece struct {
	File string
	corpus.Range
	Counts *Counts `json:",omitempty"`
}

// Counts describes a file of n-grams.
type Counts struct {
	Vocab string // the file of its vocabulary
	Order int
	Top   bool // whether that is the top order of its run
}

// A scanTask turns text into batches, each the input of one count task. A batch
// is a series of chunks, each with ids of its own, so that the words held at once
// are bounded and the text is read only once.
type scanTask struct {
	Pieces      []Piece
	Format      corpus.Format
	Tokenizer   ngram.Tokenizer
	Split       lmfile.Split
	BlankLines  bool
	BatchBytes  int64
	ChunkWords  int
	SampleEvery int
}

type scanned struct {
	Whole Blob
	// Batches hold ids, with <s> and </s>. If Weighted, they hold n-grams instead: a length, a count and the ids.
	Batches  []batch
	Chunks   Blob // for readChunks
	Weighted bool
	Samples  int64
	Words    int64 // of all the chunks
	Unknowns int64 // tokens that are <unk> as written
	Oddities oddities
}

// oddities counts what the user may need to be told of.
type oddities struct {
	Skipped    int64
	Boundaries int64             // literal <s> and </s>
	CRs        int64             // within lines
	PassedOver corpus.PassedOver // members of tars
}

func (o *oddities) add(other oddities) {
	o.PassedOver.Add(other.PassedOver)
	*o = oddities{o.Skipped + other.Skipped, o.Boundaries + other.Boundaries, o.CRs + other.CRs, o.PassedOver}
}

type batch struct {
	Blob    Blob
	Entries int64
	Starts  int64 // entries that are <s>, or n-grams
}

type scanner struct {
	*scanTask
	*work
	result scanned
	out    output
	chunks *spool

	lexicon     *lmfile.Lexicon
	recent      wordCache
	counts      []uint64
	samples     []uint32 // records, one after another
	entries     int      // in the chunk
	batch       batch    // so far
	doneBytes   int64
	batchBytes  int64
	untilSample int
	history     [16]uint32 // a ring of the last ids, by their number among the entries
	inSentence  bool
	tokens      [][]byte
	ids         []uint32
}

const (
	// bytesPerID sizes counts as if they were text.
	bytesPerID = 5
	// chunkTextBytes and chunkSamples bound a chunk whose words are long or few.
	chunkTextBytes = 4 << 20
	chunkSamples   = 1 << 20
)

func (t *scanTask) run(w *work) *scanned {
	s := &scanner{scanTask: t, work: w, out: w.create("ids"), chunks: w.scratch.newSpool(), recent: newWordCache(w.arena)}
	t.Tokenizer.Subwords = w.Subwords
	s.startChunk()
	var vocab *lmfile.Words
	for i, p := range t.Pieces {
		if p.Counts == nil {
			s.read(p.File, func(f store.File) error { return s.scanText(p, f) })
			continue
		}
		if i == 0 || p.Counts.Vocab != t.Pieces[i-1].Counts.Vocab {
			s.read(p.Counts.Vocab, func(f store.File) (err error) {
				vocab, err = lmfile.ReadVocab(p.Counts.Vocab, f, math.MaxInt32)
				return badinput.Wrap(err)
			})
		}
		s.result.Weighted = true
		s.read(p.File, func(f store.File) error { return badinput.Wrap(s.scanCounts(p, f, vocab)) })
	}
	s.endChunk(true)
	s.result.Chunks = s.out.take(s.chunks)
	s.result.Whole = s.out.commit()
	return &s.result
}

func (s *scanner) read(name string, use func(store.File) error) {
	f := must(s.OpenInput(name))
	defer func() { _ = f.Close() }()
	check(use(f))
}

func (s *scanner) scanText(p Piece, f store.File) error {
	passedOver, err := corpus.Read(p.File, f, p.Range, s.Format, s.scanRecords)
	s.result.Oddities.PassedOver.Add(passedOver)
	return err
}

func (s *scanner) scanRecords(records corpus.Input) error {
	for s.ctx.Err() == nil {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			s.result.Oddities.Skipped += records.Skipped()
			return nil
		} else if err != nil {
			return err
		}
		for sentence, last := range s.Split.Sentences(record.Text) {
			s.addText(sentence)
			if !last || !record.More {
				s.endSentence()
			}
		}
	}
	return s.ctx.Err()
}

func (s *scanner) addText(text []byte) {
	s.batchBytes += int64(len(text))
	s.result.Oddities.CRs += int64(bytes.Count(bytes.TrimRight(text, "\r"), []byte{'\r'}))
	s.tokens = s.Tokenizer.Append(s.tokens[:0], text)
	s.ids = s.recent.addAll(s.ids[:0], s.lexicon, s.tokens)
	s.growCounts()
	for _, id := range s.ids {
		if id == lmfile.SentenceStart || id == lmfile.SentenceEnd {
			s.result.Oddities.Boundaries++
			continue
		}
		if !s.inSentence {
			s.startSentence()
		}
		s.addID(id)
	}
	if s.chunkIsFull() {
		s.endChunk(false)
	}
}

func (s *scanner) growCounts() {
	for len(s.counts) < s.lexicon.Len() {
		if len(s.counts) == cap(s.counts) {
			s.counts = enlarged(s.arena, s.counts)
		}
		s.counts = append(s.counts, 0)
	}
}

func (s *scanner) startSentence() {
	s.out.putID(lmfile.SentenceStart)
	s.history[s.entries&15] = lmfile.SentenceStart
	s.entries++
	s.batch.Starts++
	s.inSentence = true
}

func (s *scanner) endSentence() {
	if !s.inSentence {
		if !s.BlankLines {
			return
		}
		s.startSentence()
	}
	s.addID(lmfile.SentenceEnd)
	s.inSentence = false
	s.endIfFull()
}

func (s *scanner) addID(id uint32) {
	s.out.putID(id)
	s.history[s.entries&15] = id
	s.entries++
	s.counts[id]++
	if s.sampleIsDue() && s.entries >= s.Order { // or its context may be in the ids of another chunk
		s.sample(func(back int) uint32 { return s.history[(s.entries-1-back)&15] })
	}
}

func (s *scanner) sampleIsDue() bool {
	s.untilSample--
	return s.untilSample <= 0
}

// sample keeps the latest record, given its word and each of those before it.
func (s *scanner) sample(id func(back int) uint32) {
	for field, back := 0, 0; field < s.Order-1; field++ {
		if back == 0 || id(back) != lmfile.SentenceStart {
			back++
		}
		s.samples = append(s.samples, id(back))
	}
	s.samples, s.untilSample = append(s.samples, id(0)), 1+int(scatter(uint64(s.entries), uint64(2*s.SampleEvery-1)))
}

// scanCounts recovers the records of an earlier run: its n-grams of the top order, and those that start with <s>.
func (s *scanner) scanCounts(p Piece, f store.File, vocab *lmfile.Words) error {
	var ids []uint32
	return lmfile.ReadPart(p.File, f, p.Counts.Order, vocab.Len(), func(rows *lmfile.Rows) error {
		for row, count := range rows.Count {
			ids = rows.IDs(ids[:0], row)
			if count <= 0 || ids[len(ids)-1] == lmfile.SentenceStart || !p.Counts.Top && ids[0] != lmfile.SentenceStart {
				continue
			}
			ids = ids[max(len(ids)-s.Order, 0):]
			for i, id := range ids {
				ids[i] = s.lexicon.Add(vocab.At(id))
			}
			s.growCounts()
			s.addGram(ids, uint64(count))
		}
		check(s.ctx.Err())
		return nil
	})
}

func (s *scanner) addGram(ids []uint32, count uint64) {
	n := len(ids)
	s.out.putInt(n)
	s.out.put(count)
	for _, id := range ids {
		s.out.putID(id)
	}
	s.entries++
	s.batch.Starts++
	s.batchBytes += int64(n) * bytesPerID
	s.counts[ids[n-1]] += count
	if s.sampleIsDue() {
		s.sample(func(back int) uint32 { return ids[n-1-back] })
	}
	s.endIfFull()
}

func (s *scanner) chunkIsFull() bool {
	return len(s.counts) >= s.ChunkWords || len(s.lexicon.Text) >= chunkTextBytes || len(s.samples) >= chunkSamples
}

// endIfFull is called between sentences. A shard that could be cut to size makes one batch.
func (s *scanner) endIfFull() {
	if endsBatch := s.batchBytes >= s.BatchBytes; endsBatch || s.chunkIsFull() {
		s.endChunk(endsBatch)
	}
}

func (s *scanner) startChunk() {
	clear(s.recent)
	s.lexicon, s.counts = lmfile.NewLexicon(), append(s.counts[:0], make([]uint64, lmfile.FirstWord)...)
	s.samples, s.entries = s.samples[:0], 0
}

func (s *scanner) endChunk(endsBatch bool) {
	c := s.chunks
	c.putInt(s.entries)
	c.putBool(endsBatch)
	c.putInt(len(s.counts))
	for id := range s.counts {
		c.putBytes(s.lexicon.At(uint32(id)))
	}
	for _, count := range s.counts {
		c.put(count)
	}
	c.putInt(len(s.samples))
	for _, id := range s.samples {
		c.putID(id)
	}
	s.result.Samples += int64(len(s.samples) / s.Order)
	s.result.Words += int64(len(s.counts))
	s.result.Unknowns += int64(s.counts[lmfile.Unknown])
	s.batch.Entries += int64(s.entries)
	if endsBatch {
		s.batch.Blob = s.out.cut()
		s.result.Batches = append(s.result.Batches, s.batch)
		s.doneBytes += s.batchBytes
		s.Advance(s.doneBytes)
		s.batch, s.batchBytes = batch{}, 0
	}
	s.startChunk()
}
