package scoring

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A Hypothesis is one entry of an n-best list.
type Hypothesis struct {
	List, Text string
	Given      float64 // the score that came with it
	Score      ngram.Score
	Total      float64 // what it is ranked by
}

// Rerank returns the lists in the order of their first entries, each sorted by
// the log probability + weight × the given score + bonus × the tokens.
func Rerank(s Scorer, all []Hypothesis, weight, bonus float64) (lists [][]Hypothesis) {
	places := map[string]int{}
	for _, h := range all {
		h.Score = s.ScoreWords([]byte(h.Text), nil)
		h.Total = h.Score.Log10Prob + weight*h.Given + bonus*float64(h.Score.Tokens)
		if _, ok := places[h.List]; !ok {
			places[h.List], lists = len(lists), append(lists, nil)
		}
		lists[places[h.List]] = append(lists[places[h.List]], h)
	}
	for _, list := range lists {
		slices.SortStableFunc(list, func(a, b Hypothesis) int { return cmp.Compare(b.Total, a.Total) })
	}
	return lists
}

// errIsTable ends the reading of text, which would lose a table's ids and scores.
var errIsTable = errors.New("the input is a table")

// ReadHypotheses reads a table with a column text, and perhaps id and score; or Moses's n-best format; or plain lines.
func ReadHypotheses(ctx context.Context, pattern string) (all []Hypothesis, _ error) {
	found, err := corpus.Find(ctx, []string{pattern})
	if err != nil {
		return nil, err
	}
	if len(found.Files) > 1 {
		return nil, fmt.Errorf("%s names %d files, whose lists may share ids; rerank one at a time", pattern, len(found.Files))
	}
	f, err := store.OpenFile(ctx, found.Files[0])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	name := corpus.NameOf(found.Files[0])
	var isMoses bool
	_, err = corpus.Read(name, f, corpus.Range{End: f.Size()}, corpus.Format{}, func(lines corpus.Input) error {
		if lines.Form != corpus.Plain {
			return errIsTable
		}
		return corpus.Map(ctx, lines, 1, corpus.Each(bytes.TrimSpace), func(batch []corpus.Mapped[[]byte]) error {
			for _, r := range batch {
				if len(r.Result) == 0 {
					continue
				}
				hasBars := bytes.Contains(r.Result, []byte("|||"))
				if len(all) > 0 && hasBars != isMoses {
					return fmt.Errorf("%s:%d: some lines are written ID ||| TEXT ||| SCORE, and some are not; remove any title, comment or header", lines.Name, r.Line)
				}
				isMoses = hasBars
				h, err := parseHypothesis(string(r.Result))
				if err != nil {
					return fmt.Errorf("%s:%d: %w", lines.Name, r.Line, err)
				}
				all = append(all, h)
			}
			return nil
		})
	})
	if errors.Is(err, errIsTable) {
		return readHypothesisTable(name, io.NewSectionReader(f, 0, f.Size()))
	}
	return all, err
}

func parseHypothesis(line string) (Hypothesis, error) {
	fields := strings.Split(line, "|||")
	if len(fields) == 1 {
		if strings.Contains(line, "\t") {
			return Hypothesis{}, fmt.Errorf("the line has tabs; give a table as a .tsv file with the header id, text, score, or write ID ||| TEXT ||| SCORE")
		}
		return Hypothesis{List: "1", Text: line}, nil
	}
	h := Hypothesis{List: strings.TrimSpace(fields[0]), Text: strings.TrimSpace(fields[1])}
	if len(fields) > 2 { // Moses may add alignments after the score
		score := strings.TrimSpace(fields[min(len(fields)-1, 3)])
		var err error
		if h.Given, err = strconv.ParseFloat(score, 64); err != nil || math.IsNaN(h.Given) {
			return h, fmt.Errorf("the score %q is not a number; write ID ||| TEXT ||| SCORE", score)
		}
	}
	return h, nil
}

func readHypothesisTable(name string, file io.Reader) ([]Hypothesis, error) {
	reader, err := table.NewReader(name, file)
	if err != nil {
		return nil, err
	}
	t, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	texts, err := t.Column("text")
	if err != nil {
		return nil, err
	}
	scores := make([]float64, t.Len())
	if column, ok := t.Lookup("score"); ok {
		if scores, err = column.Floats(); err != nil {
			return nil, err
		}
	}
	ids, hasIDs := t.Lookup("id")
	all := make([]Hypothesis, t.Len())
	for row := range all {
		all[row] = Hypothesis{List: "1", Text: texts.Text(row), Given: scores[row]}
		if hasIDs {
			all[row].List = ids.Text(row)
		}
		if math.IsNaN(scores[row]) {
			return nil, t.Errorf(row, "the score is missing")
		}
	}
	return all, nil
}
