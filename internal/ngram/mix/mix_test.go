package mix

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A plain model holds probabilities and backoffs by the text of their n-grams.
type plain struct {
	order           int
	probs, backoffs map[string]float64
}

func (m plain) prob(gram ...string) float64 {
	gram = gram[max(len(gram)-m.order, 0):]
	if p, listed := m.probs[strings.Join(gram, " ")]; listed || len(gram) == 1 {
		return p
	}
	backoff, listed := m.backoffs[strings.Join(gram[:len(gram)-1], " ")]
	if !listed {
		backoff = 1
	}
	return backoff * m.prob(gram[1:]...)
}

// randomModel returns an interpolated model in which, as in a pruned ARPA file, some n-grams lack their suffixes.
func randomModel(r *rand.Rand, order int, words []string) (plain, Component) {
	m, contexts := plain{order, map[string]float64{}, map[string]float64{}}, [][]string{nil}
	var header, body strings.Builder
	var orders [][][]string
	for n := range order {
		var grams [][]string
		for _, context := range contexts {
			listed := slices.DeleteFunc(slices.Clone(words), func(string) bool { return n > 0 && r.IntN(3) > 0 })
			rest := 1.0
			weights := make([]float64, len(listed))
			for i := range weights {
				weights[i] = rest * r.Float64() / 2
				rest -= weights[i]
			}
			for i, word := range listed {
				gram, lower := append(slices.Clone(context), word), 1/float64(len(words))
				if n > 0 {
					lower = m.prob(gram[1:]...)
				}
				m.probs[strings.Join(gram, " ")], grams = weights[i]+rest*lower, append(grams, gram)
			}
			m.backoffs[strings.Join(context, " ")] = rest
		}
		if n == 0 {
			m.probs["<s>"], grams = 1, append(grams, []string{"<s>"})
		}
		contexts, orders = grams, append(orders, grams)
	}
	for n, grams := range orders {
		fmt.Fprintf(&header, "ngram %d=%d\n", n+1, len(grams))
		fmt.Fprintf(&body, "\\%d-grams:\n", n+1)
		for _, gram := range grams {
			text := strings.Join(gram, " ")
			fmt.Fprintln(&body, math.Log10(m.probs[text]), text, math.Log10(cmp.Or(m.backoffs[text], 1)))
		}
	}
	return m, Component{"m", must(lmfile.ReadARPA("m", strings.NewReader("\\data\\\n"+header.String()+body.String()+"\\end\\\n")))}
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// written returns a mixture as its files give it.
func written(m *Mixture) plain {
	files := map[string]*bytes.Buffer{}
	must(0, m.Write(false, func(name string, fill func(io.Writer) error) error {
		files[name] = &bytes.Buffer{}
		return fill(files[name])
	}))
	run := &lmfile.Run{Summary: m.Summary, Open: func(name string) (lmfile.File, error) { return memoryFile{bytes.NewReader(files[name].Bytes())}, nil }}
	result, words := plain{m.Order, map[string]float64{}, map[string]float64{}}, must(run.Vocab())
	for order := 1; order <= m.Order; order++ {
		must(0, run.Read(order, func(rows *lmfile.Rows) error {
			for i := range rows.Len() {
				text := string(words.Join(nil, rows.IDs(nil, i)))
				result.probs[text], result.backoffs[text] = math.Pow(10, float64(rows.Prob[i])), math.Pow(10, float64(rows.Backoff[i]))
			}
			return nil
		}))
	}
	return result
}

var jointWords = strings.Fields("<unk> </s> a b c d e f")

func checkSums(t *testing.T, m plain) {
	t.Helper()
	for context := range m.probs {
		var sum float64
		for _, word := range jointWords {
			sum += m.prob(append(strings.Fields(context), word)...)
		}
		if !(math.Abs(sum-1) < 1e-5) {
			t.Fatalf("the words after %q sum to %g", context, sum)
		}
	}
}

func TestAMixtureListsWeightedMeansAndSumsToOne(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		a, first := randomModel(r, 1+r.IntN(4), jointWords[:6])
		b, second := randomModel(r, 3, slices.Concat(jointWords[:2], jointWords[4:]))
		dev := func(use func([]byte)) error { use([]byte("a f c\nzz d")); return nil }
		mixture := must(Mix(t.Context(), []Component{first, second}, dev, Options{Weights: []float64{0.3, 0.7}, Memory: 1 << 30}))
		got := written(mixture)
		for _, listed := range []plain{a, b} {
			for text := range listed.probs {
				gram := strings.Fields(text)
				if want := 0.3*a.prob(gram...) + 0.7*b.prob(gram...); !(math.Abs(got.probs[text]/want-1) < 1e-3) {
					t.Fatalf("seed %d: %q has %g, want %g", seed, text, got.probs[text], want)
				}
			}
		}
		checkSums(t, got)
		product := 1.0
		for _, sentence := range [][]string{{"<s>", "a", "f", "c", "</s>"}, {"<s>", "<unk>", "d", "</s>"}} {
			for end := 2; end <= len(sentence); end++ {
				product *= got.prob(sentence[:end]...)
			}
		}
		if dev := mixture.Dev[got.order-1]; !(math.Abs(float64(dev.Perplexity)*math.Pow(product, 1.0/7)-1) < 1e-5) || dev.OOVs != 1 {
			t.Errorf("seed %d: the dev text has %+v", seed, dev)
		}
	}
}

func TestAPrunedMixtureHasItsSizeAndSumsToOne(t *testing.T) {
	for _, most := range []int64{9, 20, 61} {
		r := rand.New(rand.NewPCG(1, 1))
		_, first := randomModel(r, 4, jointWords)
		_, second := randomModel(r, 3, jointWords)
		got := written(must(Mix(t.Context(), []Component{first, second}, nil, Options{Weights: []float64{0.5, 0.5}, MaxNgrams: most, Memory: 1 << 30})))
		if int64(len(got.probs)) != most {
			t.Errorf("%d n-grams are left, want %d", len(got.probs), most)
		}
		for text := range got.probs {
			if gram := strings.Fields(text); len(gram) > 1 && got.probs[strings.Join(gram[1:], " ")]*got.probs[strings.Join(gram[:len(gram)-1], " ")] == 0 {
				t.Errorf("%q lacks its prefix or its suffix", text)
			}
		}
		checkSums(t, got)
	}
}

func TestFittedWeightsAreTheLikeliest(t *testing.T) {
	// Three tokens have 0.5w + 0.1(1−w) and one has 0.1w + 0.5(1−w). The derivative of the log likelihood is 0 at w = 7/8.
	got := fitWeights([][]float64{{0.5, 0.5, 0.5, 0.1, 0}, {0.1, 0.1, 0.1, 0.5, 0}})
	if math.Abs(got[0]-0.875) > 1e-5 || math.Abs(got[1]-0.125) > 1e-5 {
		t.Errorf("the weights are %v", got)
	}
}
