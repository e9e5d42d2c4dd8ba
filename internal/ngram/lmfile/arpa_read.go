package lmfile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// missingUnknown is KenLM's log probability for a reserved word that a model lacks.
const missingUnknown = -100

// An ARPA is a Source that reads anyone's ARPA file.
type ARPA struct {
	name      string
	lines     *bufio.Scanner
	line      int
	fields    [][]byte // of the current line; none at the end of the file
	header    Header
	stated    []int64 // the header's own counts
	lexicon   *Lexicon
	markers   map[string]uint32 // the file's own spellings of Reserved words, such as <UNK>
	unigrams  *Rows
	tokenizer []byte
}

// ReadARPA reads the header and the unigrams. The name is for messages.
func ReadARPA(name string, r io.Reader) (*ARPA, error) {
	text, err := textio.NewLineReader(r)
	if err != nil {
		return nil, err
	}
	a := &ARPA{name: name, lines: bufio.NewScanner(text), lexicon: NewLexicon(), markers: map[string]uint32{}}
	a.lines.Buffer(make([]byte, 1<<16), (limits.NgramOrder+1)*2*limits.TokenBytes)
	if err := a.readHeader(); err != nil {
		return nil, err
	}
	return a, a.readUnigrams()
}

// Header counts <unk>, <s> and </s> among the unigrams, even if the file lacks them.
func (a *ARPA) Header() Header { return a.header }

// Vocab returns the words, with the Reserved ones first.
func (a *ARPA) Vocab() (*Words, error) { return &a.lexicon.Words, nil }

// ReadTokenizer returns what a comment of ours holds.
func (a *ARPA) ReadTokenizer() ([]byte, error) { return a.tokenizer, nil }

// advance moves to the next line that is not blank.
func (a *ARPA) advance() {
	for a.fields = a.fields[:0]; len(a.fields) == 0 && a.lines.Scan(); a.line++ {
		a.fields = AppendFields(a.fields, a.lines.Bytes())
	}
}

func (a *ARPA) at(marker string) bool { return len(a.fields) == 1 && string(a.fields[0]) == marker }

func (a *ARPA) errorf(format string, args ...any) error {
	if err := a.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return badinput.Errorf("%s:%d: the line is too long for an ARPA file", a.name, a.line+1)
	} else if err != nil {
		return err
	}
	return badinput.Errorf("%s:%d: %s", a.name, a.line, fmt.Sprintf(format, args...))
}

func (a *ARPA) expect(marker string) error {
	switch {
	case a.at(marker):
		return nil
	case len(a.fields) == 0:
		return a.errorf("the file ends before %s; it may be truncated", marker)
	}
	return a.errorf("expected %s, found %.60q", marker, a.lines.Text())
}

var countLine = regexp.MustCompile(`^\s*ngram\s+(\d+)\s*=\s*(\d{1,15})\s*$`)

func (a *ARPA) readHeader() error {
	const maxPreamble = 1000
	a.header.Settings = ForeignSettings
	for a.advance(); !a.at(`\data\`); a.advance() {
		if a.line == 1 && bytes.HasPrefix(a.lines.Bytes(), []byte(KenLMMagic)) {
			return badinput.Errorf("%s is a KenLM binary file, which can score text but does not list its n-grams; give its ARPA file", a.name)
		}
		if len(a.fields) == 0 || a.line > maxPreamble {
			return a.errorf(`no \data\ line, so this is not an ARPA file; give a run folder, an ARPA file or a KenLM binary file`)
		}
		if bytes.HasPrefix(a.lines.Bytes(), []byte(tokenizerComment)) && a.header.Subwords != "" {
			a.tokenizer, _ = base64.StdEncoding.AppendDecode(nil, a.fields[len(a.fields)-1]) // what is damaged will not parse
		}
		if settings, ok := bytes.CutPrefix(a.lines.Bytes(), []byte(settingsComment)); ok {
			if err := json.Unmarshal(settings, &a.header.Settings); err != nil {
				return a.errorf("the settings in this comment are damaged: %v", err)
			}
		}
	}
	for a.advance(); len(a.fields) > 0 && a.fields[0][0] != '\\'; a.advance() {
		match := countLine.FindStringSubmatch(a.lines.Text())
		if match == nil || match[1] != strconv.Itoa(len(a.stated)+1) {
			return a.errorf("expected \"ngram %d=COUNT\", found %.60q", len(a.stated)+1, a.lines.Text())
		}
		count, _ := strconv.ParseInt(match[2], 10, 64) // 15 digits fit
		a.stated = append(a.stated, count)
	}
	if len(a.stated) == 0 || len(a.stated) > limits.NgramOrder {
		return a.errorf("the header lists %d orders; a model has 1 to %d", len(a.stated), limits.NgramOrder)
	}
	return nil
}

// section calls entry at each line of an order.
func (a *ARPA) section(order int, entry func(words [][]byte, prob, backoff float32) error) error {
	if err := a.expect(fmt.Sprintf(`\%d-grams:`, order)); err != nil {
		return err
	}
	want, found := a.stated[order-1], int64(0)
	for a.advance(); len(a.fields) > 0 && a.fields[0][0] != '\\'; a.advance() {
		found++
		if found > want {
			return a.errorf("more %d-grams than the %d that the header lists", order, want)
		}
		prob, backoff, err := a.numbers(order)
		if err == nil {
			err = entry(a.fields[1:order+1], prob, backoff)
		}
		if err != nil {
			return err
		}
	}
	if found < want {
		return a.errorf("only %d %d-grams, of the %d that the header lists; the file may be truncated", found, order, want)
	}
	if order == len(a.stated) {
		return a.expect(`\end\`)
	}
	return nil
}

func (a *ARPA) numbers(order int) (prob, backoff float32, err error) {
	if len(a.fields) != order+1 && len(a.fields) != order+2 {
		return 0, 0, a.errorf("expected a log probability, a %d-gram and perhaps a backoff, found %.60q", order, a.lines.Text())
	}
	const rounding = 1e-4 // some toolkits round a probability of 1 upwards
	p, err := strconv.ParseFloat(string(a.fields[0]), 32)
	if err != nil || !(p <= rounding) {
		return 0, 0, a.errorf("%.30q is not a log probability", a.fields[0])
	}
	var b float64
	if len(a.fields) == order+2 {
		if b, err = strconv.ParseFloat(string(a.fields[order+1]), 32); err != nil || !(b < math.Inf(1)) {
			return 0, 0, a.errorf("%.30q is not a backoff", a.fields[order+1])
		}
	}
	return float32(min(p, 0)), float32(b), nil
}

// A unigram is a line of the first section.
type unigram struct {
	word          string
	prob, backoff float32
}

// readUnigrams takes <UNK>, <S> and </S>, as some toolkits write them, for the Reserved
// words. In a file that lists both spellings, the one with capitals is an ordinary word.
func (a *ARPA) readUnigrams() error {
	u := &Rows{
		Words:   [][]uint32{{Unknown, SentenceStart, SentenceEnd}},
		Prob:    []float32{missingUnknown, 0, missingUnknown},
		Backoff: make([]float32, FirstWord),
	}
	var listed [FirstWord]bool
	add := func(word []byte, prob, backoff float32) error {
		switch id := a.lexicon.Add(word); {
		case int(id) == u.Len():
			u.Words[0], u.Prob, u.Backoff = append(u.Words[0], id), append(u.Prob, prob), append(u.Backoff, backoff)
		case id < FirstWord && !listed[id]:
			listed[id], u.Prob[id], u.Backoff[id] = true, prob, backoff
		default:
			return a.errorf("the word %q is listed twice", word)
		}
		return nil
	}
	var capitals []unigram
	err := a.section(1, func(words [][]byte, prob, backoff float32) error {
		if id, ok := reservedInAnyCase(words[0]); ok && string(words[0]) != Reserved[id] {
			capitals = append(capitals, unigram{string(words[0]), prob, backoff})
			return nil
		}
		return add(words[0], prob, backoff)
	})
	if err != nil {
		return err
	}
	for _, c := range capitals {
		word := c.word
		if id, _ := reservedInAnyCase([]byte(word)); !listed[id] {
			a.markers[c.word], word = id, Reserved[id]
		}
		if err := add([]byte(word), c.prob, c.backoff); err != nil {
			return err
		}
	}
	a.unigrams, a.header.Ngrams = u, slices.Clone(a.stated)
	a.header.Ngrams[0] = int64(u.Len())
	return nil
}

func reservedInAnyCase(word []byte) (id uint32, ok bool) {
	if word[0] != '<' {
		return 0, false
	}
	i := slices.Index(Reserved[:], string(bytes.ToLower(word)))
	return uint32(max(i, 0)), i >= 0
}

// Read calls use with all the n-grams of an order, some at a time. The rows last only for the call.
func (a *ARPA) Read(order int, use func(*Rows) error) error {
	if order == 1 {
		return use(a.unigrams)
	}
	rows := newRows(order)
	err := a.section(order, func(words [][]byte, prob, backoff float32) error {
		for i, word := range words {
			id, ok := a.lexicon.Lookup(word)
			if !ok {
				id, ok = a.markers[string(word)]
			}
			if !ok {
				return a.errorf("the word %q is not among the 1-grams", word)
			}
			rows.Words[i] = append(rows.Words[i], id)
		}
		rows.Prob, rows.Backoff = append(rows.Prob, prob), append(rows.Backoff, backoff)
		if rows.Len() < GroupRows {
			return nil
		}
		defer rows.reset()
		return use(rows)
	})
	if err != nil {
		return err
	}
	return use(rows)
}
