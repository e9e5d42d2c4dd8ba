package estimate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func randomLayout(r *rand.Rand, text string) layout {
	size := int64(len(text))
	return layout{
		ShardBytes: size/(1+r.Int64N(6)) + 1, BatchBytes: size/(1+r.Int64N(6)) + 1, Memory: 1 << (8 + r.IntN(16)),
		ChunkWords: 5 << r.IntN(8), Partitions: 1 + r.IntN(1<<r.IntN(6)), FewestRanges: 1 + r.IntN(20),
	}
}

// randomText has a skewed vocabulary, in which each word depends a little on the one before.
func randomText(r *rand.Rand, sentences, words int) [][]string {
	text := make([][]string, sentences)
	for i := range text {
		word := 0
		for range 1 + r.IntN(9) {
			if r.IntN(3) == 0 {
				word = (word + 1) % words
			} else {
				word = int(math.Pow(float64(words+1), r.Float64())) - 1
			}
			text[i] = append(text[i], fmt.Sprint("w", word))
		}
	}
	return text
}

// limit returns the vocabulary under the options, and the text with other words as <unk>.
func limit(text [][]string, given []string, o Options) (vocabulary []string, limited [][]string) {
	counts := map[string]int{}
	for _, word := range slices.Concat(text...) {
		counts[word]++
	}
	vocabulary = slices.Clone(given)
	if given == nil {
		vocabulary = slices.Collect(maps.Keys(counts))
	}
	slices.SortFunc(vocabulary, func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	vocabulary = slices.DeleteFunc(vocabulary, func(w string) bool { return counts[w] < o.MinCount })
	vocabulary = vocabulary[:min(len(vocabulary), cmp.Or(o.VocabSize, math.MaxInt))]
	return vocabulary, each(text, func(s []string) []string {
		return each(s, func(w string) string {
			if slices.Contains(vocabulary, w) {
				return w
			}
			return "<unk>"
		})
	})
}

func randomOptions(r *rand.Rand, smoothing lmfile.Smoothing) (o Options, given []string) {
	o.Smoothing, o.Order, o.K = smoothing, []int{1, 2, 2, 3, 3, 4, 5, 7, 10}[r.IntN(9)], 0.1+r.Float64()
	for range o.Order + 1 {
		o.Weights = append(o.Weights, 0.05+r.Float64())
	}
	o.Prune = [][]int{nil, nil, nil, {0, 1}, {0, 0, 2}, {1, 1, 3}}[r.IntN(6)]
	switch r.IntN(6) {
	case 0:
		o.MinCount = 3
	case 1:
		o.VocabSize = 4
	case 2:
		given = []string{"w0", "w2", "w3", "w7", "absent"}
	}
	return o, given
}

func TestEverySmoothingMatchesTheNaiveOneUnderAnyLayout(t *testing.T) {
	smoothings := []lmfile.Smoothing{lmfile.KneserNey, lmfile.MLE, lmfile.AddK, lmfile.Interpolated, lmfile.Katz, lmfile.StupidBackoff, lmfile.CountsOnly}
	for seed := range uint64(15 * len(smoothings)) {
		smoothing := smoothings[int(seed)%len(smoothings)]
		t.Run(fmt.Sprint(smoothing, "/", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			text := randomText(r, 1+r.IntN(200), 2+r.IntN(40))
			options, given := randomOptions(r, smoothing)
			l := randomLayout(r, lines(text))
			t.Logf("%+v\n%+v", options, l)
			got := entries(t, must(train(t, texts{corpus: lines(text), vocab: strings.Join(given, "\n")}, nil, l, options)))
			vocabulary, limited := limit(text, given, options)
			want := newNaive(limited, vocabulary, options)
			checkCounts(t, got, want)
			if smoothing != lmfile.CountsOnly {
				_, unseen := limit(randomText(r, 3, 40), want.words, Options{})
				_, seen := limit(limited[:min(len(limited), 4)], want.words, Options{})
				checkProbabilities(t, got, want, append(unseen, seen...))
			}
		})
	}
}

func checkCounts(t *testing.T, got map[string]entry, want *naive) {
	for text, count := range want.raw {
		if e, ok := got[text]; ok == want.pruned(text) || ok && float64(e.count) != count {
			t.Fatalf("%q has count %v; got %+v, present %t", text, count, e, ok)
		}
	}
	for text := range got {
		if want.raw[text] == 0 && text != "<s>" && !slices.Contains(want.words, text) {
			t.Fatalf("%q is not in the text", text)
		}
	}
}

func checkProbabilities(t *testing.T, got map[string]entry, want *naive, sentences [][]string) {
	unseenBackoff := (&smoother{Smoothing: want.Smoothing}).unseenBackoff()
	for _, sentence := range sentences {
		sentence = append([]string{"<s>"}, sentence...)
		for end := 1; end <= len(sentence); end++ {
			context, sum := sentence[max(end-want.Order+1, 0):end], 0.0
			for _, word := range want.words {
				p, q := lookUp(got, context, word, unseenBackoff), want.prob(context, word)
				sum += p
				if !(math.Abs(p-q) <= 1e-5*q+1e-14) {
					t.Fatalf("p(%s | %s) = %g, want %g", word, context, p, q)
				}
			}
			if want.Smoothing != lmfile.StupidBackoff && !(math.Abs(sum-1) <= 1e-5) {
				t.Fatalf("the probabilities after %s sum to %g", context, sum)
			}
		}
	}
}

func TestKneserNeyMatchesLmplzEntryByEntry(t *testing.T) {
	const dir = "../../../../shared/reference/kneser-ney/"
	text, err := os.ReadFile(dir + "corpus.txt")
	if err != nil {
		t.Skip("lmplz's models are missing:", err)
	}
	for name, options := range map[string]Options{"order3": {Order: 3}, "order5": {Order: 5}, "order3-prune011": {Order: 3, Prune: []int{0, 1, 1}}} {
		f := must(os.Open(dir + name + ".arpa.gz"))
		defer f.Close()
		want := entries(t, must(lmfile.ReadARPA(name, must(archive.Decompress(name, f)))))
		options.Smoothing = lmfile.KneserNey
		model := must(train(t, texts{corpus: string(text)}, nil, layout{40_000, 30_000, 100_000, 500, 40, 0, 30}, options))
		got := entries(t, model)
		if len(got) != len(want) {
			t.Errorf("%s: %d n-grams, want %d", name, len(got), len(want))
		}
		for text, w := range want {
			if g, ok := got[text]; !ok || !(math.Abs(g.prob-w.prob) <= 1e-5) || !(math.Abs(g.backoff-w.backoff) <= 1e-5) {
				t.Fatalf("%s: %q is %+v, want %+v", name, text, g, w)
			}
		}
	}
}

func TestWordsNeedNotFitInMemoryToBeRanked(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	text, dev := lines(randomText(r, 1500, 1e6)), lines(randomText(r, 50, 1e6))
	tight := layout{20_000, 20_000, 1000, 200, 0, 40_000, 0}
	for i, options := range []Options{{}, {MinCount: 3}, {VocabSize: 900}, {}} {
		options.Order, options.Smoothing = 2, lmfile.KneserNey
		in := texts{text, dev, []string{"", "", "", lines(randomText(r, 800, 1e6))}[i]}
		got, want := must(train(t, in, nil, tight, options)), must(train(t, in, nil, roomy, options))
		if !maps.Equal(entries(t, got), entries(t, want)) || !slices.Equal(must(got.Vocab()).Text, must(want.Vocab()).Text) || !slices.Equal(got.Dev, want.Dev) {
			t.Errorf("%+v gives another model in little memory", options)
		}
	}
	tight.MinWordMemory = 10_000
	if _, err := train(t, texts{corpus: text}, nil, tight, Options{Order: 2}); err == nil || !strings.Contains(err.Error(), "min_count") {
		t.Errorf("the arrays over this vocabulary should not fit, and gave %v", err)
	}
}

func TestFrequentPhrasesAreSplitBetweenPartitions(t *testing.T) {
	text := randomText(rand.New(rand.NewPCG(1, 1)), 1500, 3000)
	for i, s := range text {
		text[i] = strings.Fields(strings.Join(s, " one of the "))
	}
	l := roomy
	l.Partitions = 40
	records := must(train(t, texts{corpus: lines(text)}, nil, l, Options{Order: 5, Settings: lmfile.Settings{Smoothing: lmfile.KneserNey}})).PartitionRecords
	var total int64
	for _, n := range records {
		total += n
	}
	if len(records) != 40 || slices.Max(records) > total/30 {
		t.Errorf("a phrase before a fifth of the tokens left the partitions uneven: %v", records)
	}
}

func TestMaxNgramsGivesAWholeModelOfThatSizeUnderAnyLayout(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 7))
		text := randomText(r, 150, 3+r.IntN(20))
		options := Options{Order: 2 + r.IntN(4), MaxNgrams: 27 + r.Int64N(200), Settings: lmfile.Settings{Smoothing: lmfile.KneserNey}}
		model := must(train(t, texts{corpus: lines(text)}, nil, randomLayout(r, lines(text)), options))
		got := entries(t, model)
		vocabulary, _ := limit(text, nil, options)
		if n := int64(len(got)); n > options.MaxNgrams || model.Pruned && n < options.MaxNgrams-5 {
			t.Errorf("seed %d: %d n-grams, want %d", seed, n, options.MaxNgrams)
		}
		counts := revisedCounts(newNaive(text, vocabulary, options).raw, got)
		for gram := range got {
			words := strings.Fields(gram)
			want := revisedProb(counts, got, model.Discounts, len(vocabulary)+2, words)
			if gram != "<s>" && !(math.Abs(math.Pow(10, got[gram].prob)/want-1) < 1e-5) {
				t.Fatalf("seed %d: %q has %g, want %g", seed, gram, math.Pow(10, got[gram].prob), want)
			}
			var sum float64
			for _, word := range append(vocabulary, "<unk>", "</s>") {
				sum += lookUp(got, words[max(len(words)-options.Order+1, 0):], word, 1)
			}
			if !(math.Abs(sum-1) < 1e-5) {
				t.Fatalf("seed %d: the words after %q sum to %g", seed, gram, sum)
			}
		}
	}
}

// revisedCounts takes from each raw count all but one of that of each longer n-gram that is kept. They are by context and word.
func revisedCounts(raw map[string]float64, kept map[string]entry) map[string]map[string]float64 {
	counts := map[string]map[string]float64{}
	add := func(words []string, n float64) {
		context := join(words[:len(words)-1]...)
		if counts[context] == nil {
			counts[context] = map[string]float64{}
		}
		counts[context][words[len(words)-1]] += n
	}
	for gram, n := range raw {
		words := strings.Fields(gram)
		add(words, n)
		if _, isKept := kept[gram]; isKept && len(words) > 1 {
			add(words[1:], 1-n)
		}
	}
	delete(counts[""], "<s>")
	return counts
}

func revisedProb(counts map[string]map[string]float64, kept map[string]entry, discounts [][]float64, vocabulary int, gram []string) float64 {
	if len(gram) == 0 {
		return 1 / float64(vocabulary)
	}
	context := gram[:len(gram)-1]
	var total, own, given float64
	for word, n := range counts[join(context...)] {
		total += n
		if _, isKept := kept[join(append(slices.Clip(context), word)...)]; isKept && n > 0 {
			part := n - discounts[len(context)][int(min(n, 3))-1]
			given += part
			if word == gram[len(context)] {
				own = part
			}
		}
	}
	return (own + (total-given)*revisedProb(counts, kept, discounts, vocabulary, gram[1:])) / total
}

func TestCountsOfEarlierRunsGiveTheModelOfTheirText(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 2))
		options, _ := randomOptions(r, lmfile.KneserNey)
		var all string
		var pieces []Piece
		for range 2 {
			text := lines(randomText(r, 80, 30)) + "\n"
			all += text
			run := must(train(t, texts{corpus: text}, nil, randomLayout(r, text), Options{Order: min(options.Order+r.IntN(2), 10), Settings: lmfile.Settings{Smoothing: lmfile.CountsOnly}}))
			pieces = append(pieces, CountPieces(run.Run, func(name string) string { return run.files[name] })...)
		}
		got := entries(t, must(train(t, texts{}, pieces, randomLayout(r, all), options)))
		if want := entries(t, must(train(t, texts{corpus: all}, nil, roomy, options))); !maps.Equal(got, want) {
			t.Errorf("seed %d: merged counts give another model than the joined text", seed)
		}
	}
}

func TestFittedWeightsMaximizeTheLikelihoodOfTheDevText(t *testing.T) {
	for order := 1; order <= 4; order++ {
		r := rand.New(rand.NewPCG(uint64(order), 3))
		text, dev := randomText(r, 300, 25), randomText(r, 60, 30)
		options := Options{Order: order, Settings: lmfile.Settings{Smoothing: lmfile.Interpolated}}
		l := roomy
		l.Partitions = 16
		fitted := must(train(t, texts{corpus: lines(text), dev: lines(dev)}, nil, l, options)).Weights
		vocabulary, _ := limit(text, nil, options)
		_, dev = limit(dev, vocabulary, options)
		likelihood := func(weights []float64) (sum float64) {
			options.Weights = weights
			model := newNaive(text, vocabulary, options)
			for _, s := range dev {
				s = slices.Concat([]string{"<s>"}, s, []string{"</s>"})
				for i := 1; i < len(s); i++ {
					sum += math.Log(model.prob(s[max(i-order+1, 0):i], s[i]))
				}
			}
			return sum
		}
		best := likelihood(fitted)
		for i := range fitted {
			for _, factor := range []float64{0.9, 1.1} {
				other := slices.Clone(fitted)
				other[i] *= factor
				if !(likelihood(other) <= best+1e-4) {
					t.Errorf("order %d: weights %v beat the fitted %v", order, other, fitted)
				}
			}
		}
	}
}

func TestBlankLinesAreSentencesOnlyIfAsked(t *testing.T) {
	for blank, want := range map[bool]int64{false: 2, true: 4} {
		options := Options{Order: 3, Settings: lmfile.Settings{Smoothing: lmfile.MLE, BlankLines: blank}}
		if got := must(train(t, texts{corpus: "a b\n\n \r\n<s> a </s>\n"}, nil, roomy, options)); got.Sentences != want || got.Tokens != 3 {
			t.Errorf("blank_lines %t: %d sentences and %d tokens", blank, got.Sentences, got.Tokens)
		}
	}
}

func TestTextThatWasProbablyMisreadIsWarnedOf(t *testing.T) {
	for text, want := range map[string]string{"a b\rb\nc\rc\n": "hold a CR", "a b\rb c\rc\r": "", "<s> a </s>": "2 literal <s>", "a b\r\nc\r\n": ""} {
		got := strings.Join(must(train(t, texts{corpus: text}, nil, roomy, Options{Order: 1, Settings: lmfile.Settings{Smoothing: lmfile.MLE}})).Warnings, "")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q gave the warning %q", text, got)
		}
	}
}
