package ngram

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// Typos is the model of typing errors that [Model.Correct] uses. The zero value corrects nothing;
// a MaxEdits of 2 and a Penalty of 2.5 suit most text.
type Typos struct {
	// MaxEdits is how many letters of a word may be added, lost, changed or swapped.
	// A word gets no more than one edit for every two letters.
	MaxEdits int
	// Penalty is what an edit costs in log probability. At 3, an edit must make the sentence
	// a thousand times as likely. Keeping an unknown word costs more than MaxEdits edits.
	Penalty float64
}

const (
	beamWidth     = 16
	maxCandidates = 24
	longestWord   = 40
	// impossible stands for minus infinity, so that one unseen n-gram does not hide every other difference.
	impossible = -99
)

// A spelling rules most words out without an edit distance.
type spelling struct {
	letters uint64 // a bit for each letter, modulo 64
	length  int    // 0 for a token that is no word
}

func spellingOf(word string) (s spelling) {
	if strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !strings.ContainsRune("'’-", r)
	}) {
		return s
	}
	for _, r := range word {
		s.letters, s.length = s.letters|1<<(r%64), s.length+1
	}
	return s
}

func (m *Model) indexSpellings() []spelling {
	all := make([]spelling, m.index.Words.Len())
	for id := range all {
		all[id] = spellingOf(string(m.index.Words.At(uint32(id))))
	}
	return all
}

// A candidate is a word that the writer may have meant.
type candidate struct {
	id   uint32
	cost float64
}

// candidates returns the word as typed, and then the likeliest others.
func (m *Model) candidates(word string, id uint32, typos Typos) []candidate {
	found, typed := []candidate{{id, 0}}, spellingOf(word)
	edits := min(typos.MaxEdits, typed.length/2)
	if edits <= 0 || typed.length > longestWord {
		return found
	}
	if id == lmfile.Unknown {
		found[0].cost = typos.Penalty*float64(edits+1) - m.unknownShare
	}
	runes := []rune(word)
	for other, s := range m.spellings() {
		gap := s.length - typed.length
		if max(gap, -gap) > edits || s.length == 0 || max(bits.OnesCount64(s.letters&^typed.letters), bits.OnesCount64(typed.letters&^s.letters)) > edits {
			continue
		}
		if d := spell.Distance(runes, []rune(string(m.index.Words.At(uint32(other))))); d > 0 && d <= edits {
			found = append(found, candidate{uint32(other), typos.Penalty * float64(d)})
		}
	}
	slices.SortStableFunc(found[1:], func(a, b candidate) int {
		return cmp.Compare(a.cost-float64(m.index.Unigrams[a.id].Prob), b.cost-float64(m.index.Unigrams[b.id].Prob))
	})
	return found[:min(len(found), maxCandidates)]
}

// A reading is a choice of candidates for the words so far.
type reading struct {
	before *reading
	recent []uint32 // the words that the next one depends on, the latest included
	score  float64
}

// Correct returns the sentence that the writer most probably meant, by a beam search
// over the words within a few edits of each. All that is not corrected stays as it was typed.
func (m *Model) Correct(sentence string, typos Typos) string {
	tokens := m.tokens(nil, []byte(sentence))
	typed := m.index.IDs(nil, tokens)
	beam := []*reading{{recent: []uint32{lmfile.SentenceStart}}}
	for i, token := range tokens {
		beam = m.extend(beam, m.candidates(string(token), typed[i], typos))
	}
	meant := make([]uint32, len(tokens))
	r := m.extend(beam, []candidate{{id: lmfile.SentenceEnd}})[0].before
	for i := range slices.Backward(meant) {
		meant[i], r = r.recent[len(r.recent)-1], r.before
	}
	return m.rewrite(sentence, tokens, typed, meant)
}

// rewrite replaces the tokens whose id has changed.
func (m *Model) rewrite(sentence string, tokens [][]byte, typed, meant []uint32) string {
	if slices.Equal(typed, meant) {
		return sentence
	}
	var result strings.Builder
	seen, origins := m.tokenizer.align(sentence)
	searched, copied := 0, 0
	for i, token := range tokens {
		gap := bytes.Index(seen[searched:], token)
		if gap < 0 { // the token that stands for a space
			continue
		}
		start := origins[searched+gap]
		searched += gap + len(token)
		if meant[i] == typed[i] {
			continue
		}
		word := []rune(string(m.index.Words.At(meant[i])))
		if first, _ := utf8.DecodeRuneInString(sentence[start:]); m.tokenizer.Lowercase && unicode.IsUpper(first) {
			word[0] = unicode.ToUpper(word[0])
		}
		result.WriteString(sentence[copied:start] + string(word))
		copied = origins[searched]
	}
	return result.String() + sentence[copied:]
}

// align returns text as its tokens are spelled, and the offset in text of each byte of that and of its end.
func (t Tokenizer) align(text string) (seen []byte, origins []int) {
	for start, end := 0, 0; start < len(text); start = end {
		end += norm.NFC.NextBoundaryInString(text[start:], true)
		piece := t.respell([]byte(text[start:end]))
		seen = append(seen, piece...)
		for i := range piece {
			origins = append(origins, min(start+i, end))
		}
	}
	return seen, append(origins, len(text))
}

// extend returns the best readings with one more word, best first.
func (m *Model) extend(beam []*reading, candidates []candidate) []*reading {
	var all []*reading
	for _, r := range beam {
		h, kept := m.history(r.recent), r.recent[min(max(len(r.recent)-m.Order()+2, 0), len(r.recent)):]
		for _, c := range candidates {
			score := r.score + float64(max(m.logProb(h, c.id), impossible)) - c.cost
			all = append(all, &reading{r, append(slices.Clip(kept), c.id), score})
		}
	}
	slices.SortStableFunc(all, func(a, b *reading) int { return cmp.Compare(b.score, a.score) })
	var best []*reading
	for _, r := range all {
		// Of two readings with the same recent words, the worse can never catch up.
		if len(best) < beamWidth && !slices.ContainsFunc(best, func(b *reading) bool { return slices.Equal(b.recent, r.recent) }) {
			best = append(best, r)
		}
	}
	return best
}
