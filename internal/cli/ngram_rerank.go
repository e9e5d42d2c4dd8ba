package cli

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

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/pkg/ngram"
)

// A hypothesis is one entry of an n-best list.
type hypothesis struct {
	list, text             string
	given, logProb, ranked float64
}

func ngramRerankCommand(a *app) *cobra.Command {
	var weight, bonus float64
	var top int
	cmd := modelCommand(a, &cobra.Command{
		Use: "rerank MODEL [FILE]", Short: "Reorder n-best lists", Args: cobra.RangeArgs(1, 2),
		Long: `Sort each list by total = log10_prob + weight × score + word-bonus × tokens.

The input is one of:
  a table (CSV, TSV, JSON Lines or Parquet) with a column text, and perhaps id and score;
  Moses's n-best format, ID ||| TEXT ||| FEATURES ||| SCORE, with or without the features;
  plain lines, which make one list.`,
		Example: lines(runNGramExample,
			`printf '1 ||| the mat sat on the cat . ||| -4.1\n1 ||| the cat sat on the mat . ||| -4.3\n' | bayesq ngram rerank runs/ngram`),
	}, func(ctx context.Context, p *printer, model *ngram.Model, files []string) error {
		ctx, release := store.WithPipes(ctx, p.in)
		defer release()
		all, err := readHypotheses(ctx, files)
		if err != nil {
			return badinput.Wrap(err)
		}
		var lists [][]hypothesis
		var total ngram.Score
		places := map[string]int{}
		for _, h := range all {
			score := model.Score([]byte(h.text))
			total.Add(score)
			h.logProb, h.ranked = score.Log10Prob, score.Log10Prob+weight*h.given+bonus*float64(score.Tokens)
			if _, ok := places[h.list]; !ok {
				places[h.list], lists = len(lists), append(lists, nil)
			}
			lists[places[h.list]] = append(lists[places[h.list]], h)
		}
		warnOfScores(p, "the model", model, total)
		var rows [][]any
		for _, list := range lists {
			slices.SortStableFunc(list, func(a, b hypothesis) int { return cmp.Compare(b.ranked, a.ranked) })
			for i, h := range list {
				if top > 0 && i == top {
					break
				}
				rows = append(rows, []any{h.list, i + 1, rounded{h.ranked, "%.4f"}, rounded{h.logProb, "%.4f"}, h.given, h.text})
			}
		}
		return p.table([]string{"id", "rank", "total", "log10_prob", "score", "text"}, rows)
	})
	cmd.Flags().Float64Var(&weight, "weight", 1, "The weight `X` of the given score; a negative one suits costs.")
	cmd.Flags().Float64Var(&bonus, "word-bonus", 0, "Add `X` for each token, to offset the model's liking for short text.")
	cmd.Flags().IntVar(&top, "top", 0, "Print only `N` of each list. (default all)")
	return cmd
}

// errIsTable ends the reading of text, which would lose a table's ids and scores.
var errIsTable = errors.New("the input is a table")

func readHypotheses(ctx context.Context, files []string) (all []hypothesis, _ error) {
	found, err := corpus.Find(ctx, []string{cmp.Or(strings.Join(files, ""), corpus.Stdin)})
	if err != nil {
		return nil, err
	}
	if len(found.Files) > 1 {
		return nil, fmt.Errorf("%s names %d files, whose lists may share ids; rerank one at a time", files[0], len(found.Files))
	}
	f, err := store.OpenFile(ctx, found.Files[0])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	name := textName(found.Files[0])
	_, err = corpus.Read(name, f, corpus.Range{End: f.Size()}, corpus.Format{}, func(lines corpus.Input) error {
		if lines.Form != corpus.Plain {
			return errIsTable
		}
		return corpus.Map(ctx, lines, 1, corpus.Each(bytes.TrimSpace), func(batch []corpus.Mapped[[]byte]) error {
			for _, r := range batch {
				if len(r.Result) == 0 {
					continue
				}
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

func parseHypothesis(line string) (hypothesis, error) {
	fields := strings.Split(line, "|||")
	if len(fields) == 1 {
		if strings.Contains(line, "\t") {
			return hypothesis{}, fmt.Errorf("the line has tabs; give a table as a .tsv file with the header id, text, score, or write ID ||| TEXT ||| SCORE")
		}
		return hypothesis{list: "1", text: line}, nil
	}
	h := hypothesis{list: strings.TrimSpace(fields[0]), text: strings.TrimSpace(fields[1])}
	if len(fields) > 2 { // Moses may add alignments after the score
		score := strings.TrimSpace(fields[min(len(fields)-1, 3)])
		var err error
		if h.given, err = strconv.ParseFloat(score, 64); err != nil || math.IsNaN(h.given) {
			return h, fmt.Errorf("the score %q is not a number; write ID ||| TEXT ||| SCORE", score)
		}
	}
	return h, nil
}

func readHypothesisTable(name string, file io.Reader) ([]hypothesis, error) {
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
	all := make([]hypothesis, t.Len())
	for row := range all {
		all[row] = hypothesis{list: "1", text: texts.Text(row), given: scores[row]}
		if hasIDs {
			all[row].list = ids.Text(row)
		}
		if math.IsNaN(scores[row]) {
			return nil, t.Errorf(row, "the score is missing")
		}
	}
	return all, nil
}
