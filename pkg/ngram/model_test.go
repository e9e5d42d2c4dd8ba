package ngram

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A plainModel holds the log probability and backoff of each n-gram, by its text.
type plainModel map[string][2]float64

func (p plainModel) logProb(context []string, word string) float64 {
	if e, ok := p[strings.Join(append(slices.Clip(context), word), " ")]; ok {
		return e[0]
	}
	return p[strings.Join(context, " ")][1] + p.logProb(context[1:], word)
}

func (p plainModel) write(t *testing.T, path string, order int) {
	sections := make([][]string, order)
	for text, e := range p {
		n := strings.Count(text, " ")
		sections[n] = append(sections[n], fmt.Sprintf("%g\t%s\t%g\n", e[0], text, e[1]))
	}
	head, body := "\\data\\\n", ""
	for i, lines := range sections {
		slices.Sort(lines)
		head, body = head+fmt.Sprintf("ngram %d=%d\n", i+1, len(lines)), body+fmt.Sprintf("\n\\%d-grams:\n%s", i+1, strings.Join(lines, ""))
	}
	if err := os.WriteFile(path, []byte(head+body+"\n\\end\\\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Model {
	m, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func (p plainModel) open(t *testing.T, order int) *Model {
	path := filepath.Join(t.TempDir(), "model.arpa")
	p.write(t, path, order)
	return open(t, path)
}

func randomWords(r *rand.Rand, n int) (words []string) {
	for range n {
		words = append(words, string(rune('a'+r.IntN(5))))
	}
	return words
}

// randomModel leaves gaps unless closed, as SRILM's pruning does.
func randomModel(r *rand.Rand, order int, closed bool) plainModel {
	p := plainModel{"<unk>": {-3, 0}}
	text := slices.Concat([]string{"<s>", "a", "b", "c", "d", "e"}, randomWords(r, 150), []string{"</s>"})
	for n := 1; n <= order; n++ {
		for i := range len(text) - n + 1 {
			if closed || n == 1 || r.IntN(n) == 0 || r.IntN(8) == 0 {
				p[strings.Join(text[i:i+n], " ")] = [2]float64{-2 * r.Float64(), 0.2 - r.Float64()}
			}
		}
	}
	return p
}

func TestQueriesFollowTheBackoffRuleOnManyGoroutines(t *testing.T) {
	for seed := range uint64(12) {
		r, order := rand.New(rand.NewPCG(seed, 0)), int(seed/2+1)
		plain := randomModel(r, order, seed%2 == 0)
		m := plain.open(t, order)
		var group sync.WaitGroup
		for _, length := range []int{0, 1, 2, 7, 30, 3 * windowBytes} {
			words := randomWords(r, length)
			group.Go(func() { checkSentence(t, m, plain, words) })
		}
		group.Wait()
	}
}

func TestScoreAllKeepsTextsApart(t *testing.T) {
	for seed := range uint64(8) {
		r, order := rand.New(rand.NewPCG(seed, 1)), int(seed/2+1)
		m := randomModel(r, order, seed%2 == 0).open(t, order)
		texts := make([][]byte, 200)
		for i := range texts {
			for range r.IntN(3) {
				texts[i] = append(texts[i], strings.Join(randomWords(r, r.IntN(12)), " ")+"\n"...)
			}
		}
		for i, got := range m.ScoreAll(texts) {
			if want := m.Score(texts[i]); got != want {
				t.Fatalf("order %d: %q scores %+v among others, and %+v alone", order, texts[i], got, want)
			}
		}
	}
}

func checkSentence(t *testing.T, m *Model, plain plainModel, words []string) {
	text, all := strings.Join(words, " "), slices.Concat([]string{"<s>"}, words, []string{"</s>"})
	want := func(i int, word string) float64 { return plain.logProb(all[max(i-m.Order()+1, 0):i], word) }
	i := 0
	score := m.ScoreWords([]byte(text), func(w WordScore) {
		i++
		if w.Word != all[i] || !(math.Abs(w.Log10Prob-want(i, w.Word)) <= 1e-5) {
			t.Errorf("order %d, token %d of %d: %+v, want %g", m.Order(), i, len(words), w, want(i, all[i]))
		}
	})
	next := m.Next(text, 0)
	if int(score.Tokens) != len(words)+1 || len(next) != 7 {
		t.Errorf("%d tokens and %d predictions for %d words", score.Tokens, len(next), len(words))
	}
	for j, p := range next {
		if !(math.Abs(math.Log10(p.Probability)-want(i, p.Word)) <= 1e-5) || j > 0 && p.Probability > next[j-1].Probability {
			t.Errorf("order %d: prediction %d is %+v", m.Order(), j, p)
		}
	}
}

func TestGenerateDrawsInProportion(t *testing.T) {
	m := plainModel{"<unk>": {-0.1}, "a": {math.Log10(0.4)}, "b": {math.Log10(0.2)}, "c": {math.Log10(0.2)}, "</s>": {math.Log10(0.1)}}.open(t, 1)
	for sampling, want := range map[Sampling]float64{{1, 0, 1}: 4.0 / 9, {0.5, 0, 1}: 16.0 / 25, {1, 2, 1}: 4.0 / 6, {0, 0, 1}: 1} {
		const draws = 4000
		r, hits := rand.New(rand.NewPCG(1, 2)), 0.0
		for range draws {
			if m.Generate(r, "", sampling) == "a" {
				hits++
			}
		}
		if !(math.Abs(hits/draws-want) <= 4*math.Sqrt(want*(1-want)/draws)) {
			t.Errorf("%+v drew a %.3f of the time, want %.3f", sampling, hits/draws, want)
		}
	}
}

func TestTheZeroSamplingFollowsNext(t *testing.T) {
	m := open(t, "testdata/pets.arpa")
	if got, first := m.Generate(nil, "", Sampling{}), m.Next("", 1)[0].Word; !strings.HasPrefix(got, first) {
		t.Errorf("generated %q, and the likeliest first word is %q", got, first)
	}
}

func TestStupidBackoffPaysForUnseenContextsToo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.arpa")
	plainModel{"<s>": {0, math.Log10(0.4)}, "a": {-1, math.Log10(0.4)}, "</s>": {-1}}.write(t, path, 3)
	text, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append([]byte("# bayesq 1 {\"smoothing\":\"stupid-backoff\"}\n"), text...), 0o600); err != nil {
		t.Fatal(err)
	}
	m := open(t, path)
	if got, want := m.Score([]byte("a")).Log10Prob, math.Log10(0.4*0.1*0.4*0.4*0.1); m.Normalized() || !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("the score is %g, want %g", got, want)
	}
}

func TestLargeModelsAreIndexedOnceAndAgainWhenTheyChange(t *testing.T) {
	plain, path := plainModel{"</s>": {-1}}, filepath.Join(t.TempDir(), "model.arpa")
	for i := range 100_001 {
		plain[fmt.Sprint(i)] = [2]float64{-2}
	}
	plain.write(t, path, 1)
	indexFile := func() os.FileInfo {
		_ = open(t, path).Close()
		info, err := os.Stat(path + ".index")
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	if first := indexFile(); !os.SameFile(first, indexFile()) || open(t, path+".index").Score([]byte("7")).Log10Prob != -3 {
		t.Error("the index was not reused")
	}
	for _, cache := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(cache, t.TempDir())
	}
	plain.write(t, path+"2", 1)
	plain.write(t, path+"2.index", 1)
	_ = open(t, path+"2").Close()
	if text, _ := os.ReadFile(path + "2.index"); !strings.HasSuffix(string(text), "\\end\\\n") {
		t.Error("a file that is not an index was replaced by one")
	}
	plainModel{"</s>": {-1}, "7": {-4}}.write(t, path, 1)
	if got := open(t, path).Score([]byte("7")).Log10Prob; got != -5 {
		t.Errorf("the changed model scores %g", got)
	}
}
