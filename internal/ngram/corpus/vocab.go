package corpus

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// ReadVocab returns the words that a file lists, with white space between them.
// The file may give each a number or a tag; or be a JSON list or object of words; or Parquet with a column word or text.
func ReadVocab(name string, stream io.Reader, encoding string) ([]byte, error) {
	stream, err := archive.Decompress(name, stream)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	if words, ok := wordsOfJSON(textio.Decode(data)); ok {
		return []byte(strings.Join(words, "\n")), nil
	}
	format := Format{Encoding: encoding, wordList: formOfName(name) != JSONLines}
	if table.IsParquet(data) {
		format.TextField = wordColumn(name, data)
	}
	var text []byte
	_, err = ReadStream(name, bytes.NewReader(data), format, func(in Input) error {
		for {
			record, err := in.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			text = append(text, record.Text...)
			if !record.More && !bytes.HasSuffix(text, []byte{'\n'}) {
				text = append(text, '\n')
			}
		}
	})
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = badinput.Errorf("%s lists no words", name)
	}
	return columnOfWords(text, formOfName(name) == Delimited), err
}

func wordsOfJSON(text []byte) (words []string, ok bool) {
	if json.Unmarshal(text, &words) == nil {
		return words, len(words) > 0
	}
	var numbers map[string]float64
	err := json.Unmarshal(text, &numbers)
	return slices.Sorted(maps.Keys(numbers)), err == nil && len(numbers) > 0
}

// wordColumn prefers the column of a run's own vocab.parquet.
func wordColumn(name string, parquet []byte) string {
	if r, err := table.NewReader(name, bytes.NewReader(parquet)); err == nil && slices.Contains(r.Names(), "word") {
		return "word"
	}
	return "text"
}

const (
	number = `[-+]?(?:\d[\d.,]*(?:[eE][-+]?\d+)?|inf)`
	gap    = `[ \t]+`
)

// vocabLayouts match a line of a word and something else, and capture the word. The first that fits most lines is the file's.
var vocabLayouts = []*regexp.Regexp{
	// Before its count, id or score.
	regexp.MustCompile(`^(\S+)(?:` + gap + number + `)+(?:` + gap + `\S+)?$`),
	// After its count or id, as from uniq -c.
	regexp.MustCompile(`^\d+` + gap + `(\S+)(?:` + gap + number + `)*$`),
	// Before a tab, and a tag or a pronunciation.
	regexp.MustCompile(`^([^\t]+)\t.*$`),
	// In CSV, perhaps after a row number.
	regexp.MustCompile(`^(?:\d+[,;])?("(?:[^"]|"")*"|[^,;\s]+)(?:[,;] ?` + number + `)+$`),
}

// columnOfWords strips a list of whatever stands beside its words, its header included. Other text stays as it is.
func columnOfWords(text []byte, isTable bool) []byte {
	var lines [][]byte
	columned := 0
	for line := range bytes.Lines(text) {
		line = bytes.Trim(line, " \t\r\n")
		if len(line) > 0 {
			lines = append(lines, line)
		}
		if bytes.ContainsAny(line, " \t,;") {
			columned++
		}
	}
	if len(lines) < 2 || 2*columned < len(lines) {
		return text
	}
	for _, layout := range vocabLayouts {
		if words, fits := wordsByLayout(lines, layout, isTable); fits {
			return words
		}
	}
	return text
}

// kaldiSymbol matches what a symbol table has beside words: epsilon, and the marks that tell homophones apart.
var kaldiSymbol = regexp.MustCompile(`^(<eps>|#\d+)$`)

func wordsByLayout(lines [][]byte, layout *regexp.Regexp, isTable bool) (words []byte, fits bool) {
	isKaldi, misfits := bytes.HasPrefix(lines[0], []byte("<eps>")), 0
	for i, word := range lines {
		match := layout.FindSubmatch(word)
		if match == nil {
			misfits++
		}
		switch {
		case 2*misfits >= len(lines):
			return nil, false
		case match != nil:
			word = match[1]
		case i == misfits-1 && bytes.ContainsAny(word, " \t,;"): // a title or a header
			continue
		}
		if isTable && len(word) > 2 && word[0] == '"' && word[len(word)-1] == '"' {
			word = bytes.ReplaceAll(word[1:len(word)-1], []byte(`""`), []byte(`"`))
		}
		if !isKaldi || !kaldiSymbol.Match(word) {
			words = append(append(words, word...), '\n')
		}
	}
	return words, true
}
