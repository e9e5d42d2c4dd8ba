package mix

import (
	"io"
	"math"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// Write writes the files of a run folder through write, and completes the summary. With spell, they hold each n-gram as text too.
func (m *Mixture) Write(spell bool, write func(name string, fill func(io.Writer) error) error) error {
	counts := m.model.trie[0].counts
	m.Sentences, m.Discounts, m.CountsOfCounts = counts[lmfile.SentenceEnd], [][]float64{}, [][]int64{}
	m.Tokens = -2 * m.Sentences
	err := write(lmfile.VocabFile, func(out io.Writer) error {
		return lmfile.WriteVocab(out, len(counts), func(id uint32) ([]byte, int64) {
			m.Tokens += counts[id]
			return m.words.At(id), counts[id]
		})
	})
	for depth := 0; depth < m.Order && err == nil; depth++ {
		err = write(lmfile.PartFile(depth+1, 0), func(out io.Writer) error { return m.writeLevel(out, depth, spell) })
	}
	m.PartitionRecords = m.Ngrams[max(len(m.Ngrams)-1, 0):]
	return err
}

func (m *Mixture) writeLevel(out io.Writer, depth int, spell bool) error {
	var words *lmfile.Words
	if spell {
		words = &m.words.Words
	}
	w, top, l := lmfile.NewPartWriter(out, words), lmfile.Top{K: lmfile.SummaryTop}, &m.model.trie[depth]
	var total int64
	var ids []uint32
	for node, groups := 0, 0; node < l.len() || groups == 0; groups++ {
		rows := &lmfile.Rows{Words: make([][]uint32, depth+1), Prob: []float32{}}
		for ; node < l.len() && rows.Len() < lmfile.GroupRows; node++ {
			if m.kept != nil && !m.kept[depth][node] {
				continue
			}
			ids = m.model.appendWords(ids[:0], depth, uint32(node))
			for i, id := range ids {
				rows.Words[i] = append(rows.Words[i], id)
			}
			prob, backoff := min(m.model.probs[depth][node], 1), float32(1)
			if depth == 0 && uint32(node) == lmfile.SentenceStart {
				prob = 1 // as lmplz writes it
			}
			if depth < len(m.model.backoffs) {
				backoff = m.model.backoffs[depth][node]
			}
			rows.Count, rows.Prob, rows.Backoff = append(rows.Count, l.counts[node]), append(rows.Prob, toLog(prob)), append(rows.Backoff, toLog(backoff))
		}
		total += int64(rows.Len())
		top.AddRows(rows)
		if err := w.Write(rows); err != nil {
			return err
		}
	}
	m.Ngrams, m.Top = append(m.Ngrams, total), append(m.Top, m.words.Spell(top.Sorted(), depth+1))
	return w.Close()
}

func toLog(x float32) float32 { return float32(math.Log10(float64(x))) }
