package scoring

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/pkg/ngram"
)

func openTiny(t *testing.T) Scorer {
	path := filepath.Join(t.TempDir(), "model.arpa")
	if err := os.WriteFile(path, []byte("\\data\\\nngram 1=5\n\\1-grams:\n0 <s>\n-1 </s>\n-1 cat\n-3 dog\n-4 <unk>\n\\end\\\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), path, ngram.Tokenizer{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestWhatAScorerWritesScoresAlike(t *testing.T) {
	var image strings.Builder
	path := filepath.Join(t.TempDir(), "image")
	if _, err := openTiny(t).WriteTo(&image); err != nil || os.WriteFile(path, []byte(image.String()), 0o600) != nil {
		t.Fatal(err)
	}
	again, err := Open(t.Context(), path, ngram.Tokenizer{})
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	for blankLines, want := range map[bool]float64{false: -10, true: -11} {
		totals, err := Totals(t.Context(), Text{Stdin: strings.NewReader("cat dog\n\nyak\n")}, []Scorer{openTiny(t), again}, blankLines)
		if err != nil || totals[0] != totals[1] || totals[0].Log10Prob != want {
			t.Errorf("the totals are %+v, want %g (%v)", totals, want, err)
		}
	}
}

func TestRerankReadsEachFormOfList(t *testing.T) {
	for input, want := range map[string]string{
		"dog\ncat\n": "1:cat:-2 1:dog:-4 ",
		"7 ||| cat ||| f=1 ||| -9\n8 ||| cat\n7 ||| dog ||| -1\n": "7:dog:-4.5 7:cat:-6.5 8:cat:-2 ",
		"score,text,id\n-9,cat,a\n-1,dog,a\n":                     "a:dog:-4.5 a:cat:-6.5 ",
		"Exported today\n1 ||| cat ||| -1\n":                      ":2: some lines",
	} {
		ctx, release := store.WithPipes(t.Context(), strings.NewReader(input))
		defer release()
		all, err := ReadHypotheses(ctx, "-")
		var got string
		for _, list := range Rerank(openTiny(t), all, 0.5, 0) {
			for _, h := range list {
				got += fmt.Sprintf("%s:%s:%g ", h.List, h.Text, h.Total)
			}
		}
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q and %v", input, got, err)
		}
	}
}
