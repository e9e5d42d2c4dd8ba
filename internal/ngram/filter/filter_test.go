package filter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/ngram/scoring"
)

func TestTheCutKeepsWhatASortWould(t *testing.T) {
	features := Features{Perplexity: true, Against: true}
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		byShard := make([][]*Rating, 1+r.IntN(4))
		for i := range byShard {
			for range r.IntN(60) {
				x := []float64{r.NormFloat64(), float64(r.IntN(3) - 1), 1 + 1e-15*float64(r.IntN(9))}[r.IntN(3)]
				byShard[i] = append(byShard[i], &Rating{Words: 1, Tokens: 2, Difference: x})
			}
		}
		share := []float64{r.Float64(), r.Float64(), 1, 1e-9}[seed%4]
		chosen, err := choices(t.Context(), newChoice(features, (&Spec{}).limits()), share, len(byShard), r.IntN(100), func(_ context.Context, shard int, use func([]float64)) error {
			use(valuesOf(byShard[shard], func(r **Rating) float64 { return (*r).Difference }))
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		for i, ratings := range byShard {
			for _, rating := range ratings {
				rating.Kept = chosen[i].passes(rating)
			}
		}
		all := slices.Concat(byShard...)
		slices.SortStableFunc(all, func(a, b *Rating) int { return cmp.Compare(a.Difference, b.Difference) })
		for i, rating := range all {
			if rating.Kept != (float64(i) < math.Round(share*float64(len(all)))) {
				t.Fatalf("seed %d, share %g: record %d of %d is %+v", seed, share, i, len(all), rating)
			}
		}
	}
}

func TestOverlapTakesThirteenWordsInAnySpelling(t *testing.T) {
	const test = "It's a truth, universally acknowledged, that a single café in possession of a fortune\n天地玄黄宇宙洪荒日月盈昃辰"
	set := testSet{}
	for line := range strings.Lines(test) {
		for passage := range passages([]byte(line)) {
			set[passage] = struct{}{}
		}
	}
	for text, want := range map[string]bool{
		"so: ITS a truth -- universally\nacknowledged that a single cafe\u0301 in possession of a dog": true,
		"a truth universally acknowledged that a single café in possession of a fortune .":             true,
		"so a truth universally acknowledged that a single café in possession of a dog":                false,
		"a truth acknowledged universally that a single café in possession of a fortune":               false,
		"曰天地玄黄，宇宙洪荒。日月盈昃，辰宿":                                                                           true,
		"曰天地玄黄，宇宙洪荒。日月盈昃宿":                                                                             false,
	} {
		if got := decodeTestSet(set.encode()).overlaps([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestKeptFilesMirrorWhatTheJobNames(t *testing.T) {
	for _, c := range []struct{ patterns, files, want string }{
		{"data/a.gz", "data/a.gz", "a.gz"},
		{"./data/", "data/en/a data/en/b", "en/a en/b"},
		{"s3://b/x/*/a", "s3://b/x/1/a", "1/a"},
		{"../x/a /y/a", "../x/a /y/a", "x/a y/a"},
		{"a ../a", "a ../a", ""},
		{"a a", "a a", ""},
	} {
		names, _ := keptNames(strings.Fields(c.patterns), strings.Fields(c.files))
		var got []string
		for _, file := range strings.Fields(c.files) {
			got = append(got, strings.TrimPrefix(names[file], KeptDir))
		}
		if strings.TrimSpace(strings.Join(got, " ")) != c.want {
			t.Errorf("%s gave %q", c.patterns, names)
		}
	}
}

// unigrams writes a model in which cat, dog and any other word have these log probabilities, and </s> has -1.
func unigrams(t *testing.T, cat, dog, other float64) string {
	path := filepath.Join(t.TempDir(), "model.arpa")
	text := fmt.Sprintf("\\data\\\nngram 1=5\n\\1-grams:\n0 <s>\n-1 </s>\n%g cat\n%g dog\n%g <unk>\n\\end\\\n", cat, dog, other)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachWayToChoose(t *testing.T) {
	// The perplexities are 10, 100, 10^(5/3), 10^2.5 and none. The differences are -0.5, 1, 1/3 and, for junk, -2.5.
	const text = "cat\ndog\ncat dog\nzqx\n\n"
	model, general := unigrams(t, -1, -3, -4), unigrams(t, -2, -1, -9)
	for want, s := range map[string]Spec{
		"1 3":     {MaxPerplexity: new(50.0)},
		"2 3 4":   {MinPerplexity: new(20.0)},
		"1 2 3":   {Keep: "75%"},
		"3":       {Keep: "0.5", MinPerplexity: new(20.0)},
		"1":       {Against: general},
		"1 3 ":    {Against: general, Keep: "50%"},
		"1 2 3  ": {Against: general, MaxDifference: new(1.0)},
	} {
		s.Model = model
		stream, err := OpenStream(t.Context(), &s, scoring.Text{Stdin: strings.NewReader(text), Warn: t.Errorf})
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		var kept []string
		tally, _, err := stream.Run(t.Context(), t.TempDir(), func(_ scoring.File, batch []Rated) error {
			for _, r := range batch {
				if r.Result.Kept {
					kept = append(kept, fmt.Sprint(r.Line))
				}
			}
			return nil
		})
		if err != nil || !slices.Equal(kept, strings.Fields(want)) || tally.Records != 5 || tally.Blank != 1 {
			t.Errorf("%+v kept %s of %d, want %s (%v)", s, kept, tally.Records, want, err)
		}
	}
}
