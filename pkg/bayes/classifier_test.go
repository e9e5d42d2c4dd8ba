package bayes

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

var mixed = []Feature{{"body", Multinomial}, {"title", Bernoulli}, {"colour", Categorical}, {"size", Gaussian}}

type example struct {
	label  string
	values []Value
}

func randomExample(rng *rand.Rand) example {
	class := rng.IntN(3)
	words := func(n int) (words [][]byte) {
		for range n {
			words = append(words, fmt.Append(nil, "w", rng.IntN(5+4*class)))
		}
		return words
	}
	size := 1e6 + float64(class) + rng.NormFloat64()
	if rng.IntN(5) == 0 {
		size = math.NaN()
	}
	return example{fmt.Sprint("c", class), []Value{{Words: words(rng.IntN(9))}, {Words: words(rng.IntN(5))}, {Words: words(rng.IntN(2))}, {Number: size}}}
}

// plainScore is naive Bayes straight from its definition, without tables of counts.
func plainScore(train []example, label string, x []Value, alpha float64) float64 {
	var own []example
	var sizes, ownSizes []float64
	for _, e := range train {
		if e.label == label {
			own = append(own, e)
		}
		if size := e.values[3].Number; !math.IsNaN(size) {
			sizes = append(sizes, size)
			if e.label == label {
				ownSizes = append(ownSizes, size)
			}
		}
	}
	score := math.Log(float64(len(own)))
	for f := range 3 {
		score += plainWordScore(train, own, f, x[f].Words, alpha)
	}
	if !math.IsNaN(x[3].Number) {
		mean, variance := stat.PopMeanVariance(ownSizes, nil)
		score += distuv.Normal{Mu: mean, Sigma: math.Sqrt(variance + 1e-9*stat.PopVariance(sizes, nil))}.LogProb(x[3].Number)
	}
	return score
}

func plainWordScore(train, own []example, f int, words [][]byte, alpha float64) (score float64) {
	count := func(words [][]byte, word string) (n float64) {
		for _, w := range words {
			if string(w) == word {
				n++
			}
		}
		return n
	}
	vocabulary := map[string]bool{}
	for _, e := range train {
		for _, word := range e.values[f].Words {
			vocabulary[string(word)] = true
		}
	}
	for word := range vocabulary {
		var occurrences, examples, total float64
		for _, e := range own {
			n := count(e.values[f].Words, word)
			occurrences, examples, total = occurrences+n, examples+min(n, 1), total+float64(len(e.values[f].Words))
		}
		if mixed[f].Kind == Bernoulli {
			score += distuv.Bernoulli{P: (examples + alpha) / (float64(len(own)) + 2*alpha)}.LogProb(min(count(words, word), 1))
		} else {
			score += count(words, word) * math.Log((occurrences+alpha)/(total+alpha*float64(len(vocabulary))))
		}
	}
	return score
}

func TestMergedShardsFollowTheDefinition(t *testing.T) {
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var train []example
		counts, alpha := NewCounts(mixed), 0.1+rng.Float64()
		for range 1 + rng.IntN(4) {
			shard := NewCounts(mixed)
			for range 30 {
				e := randomExample(rng)
				shard.Add(e.label, e.values)
				train = append(train, e)
			}
			data, err := shard.Encode()
			if err == nil && seed%2 == 0 {
				err = counts.AddEncoded(data)
			} else if err == nil {
				err = counts.AddStatistics(shard.Statistics())
			}
			if err != nil {
				t.Fatal(err)
			}
			counts.buildCells() // as reading them does
			e := randomExample(rng)
			counts.Add(e.label, e.values)
			train = append(train, e)
		}
		m, err := NewClassifier(counts, alpha)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			x := randomExample(rng).values
			var want []float64
			for _, label := range counts.Labels() {
				want = append(want, plainScore(train, label, x, alpha))
			}
			floats.AddConst(-floats.LogSumExp(want), want)
			if got := m.Classify(x); !floats.EqualApprox(got.LogProbs, want, 1e-8) || got.Class != floats.MaxIdx(want) {
				t.Fatalf("seed %d: got %+v, want %v", seed, got, want)
			}
		}
	}
}

func TestGapsAreCountedAndCluesRanked(t *testing.T) {
	values := func(body, colour string, size float64) []Value {
		return []Value{{Words: bytes.Fields([]byte(body))}, {}, {Words: bytes.Fields([]byte(colour))}, {Number: size}}
	}
	counts := NewCounts(mixed)
	counts.Add("spam", values("win win win now", "red", 7))
	counts.Add("ham", values("see you now now", "red", 7))
	m, err := NewClassifier(counts, 1)
	if err != nil {
		t.Fatal(err)
	}
	x := values("win win now zebra", "blue", math.NaN())
	p := m.Classify(x)
	if p.UnseenWords != 1 || p.UnseenCategories != 1 || p.Missing != 1 {
		t.Errorf("got %+v", p)
	}
	clues := m.Explain(x, p, 5)
	if len(clues) != 2 || clues[0].Value != "win" {
		t.Fatalf("got clues %+v", clues)
	}
	near(t, "win, twice", clues[0].LogOdds, 2*math.Log(4), 1e-12)
	near(t, "now", clues[1].LogOdds, math.Log(2.0/3), 1e-12)
	if telling := m.Telling(1); !slices.Equal(telling[0], []Clue{{"body", "win", math.Log(4)}}) {
		t.Errorf("got telling features %+v", telling)
	}
	if p := m.Classify(values("", "", 100)); counts.Labels()[p.Class] != "ham" || p.LogProbs[0] != p.LogProbs[1] {
		t.Errorf("a constant feature broke the tie: %+v", p)
	}
}

func TestMergeRefusesOtherFeaturesAndDamage(t *testing.T) {
	data, err := NewCounts(mixed[:1]).Encode()
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, NewCounts(mixed).AddEncoded(data), "other features")
	wantError(t, NewCounts(mixed[:1]).AddEncoded(data[:len(data)/2]), "merge counts")
}

func TestInterleavedClassesCountAsAMapWould(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	counts, want := NewCounts(mixed[:1]), map[Statistic]int64{}
	for range 3000 {
		label, word := string(rune('a'+rng.IntN(3))), string(rune('A'+rng.IntN(200)))
		counts.Add(label, []Value{{Words: [][]byte{[]byte(word), []byte(word)}}})
		want[Statistic{Label: label}]++
		want[Statistic{Label: label, Feature: mixed[0].Name, Value: word}] += 2
	}
	for s := range counts.Statistics() {
		key := Statistic{Label: s.Label, Feature: s.Feature, Value: s.Value}
		if s.Count != want[key] {
			t.Errorf("got %+v, want a count of %d", s, want[key])
		}
		delete(want, key)
	}
	if len(want) > 0 {
		t.Errorf("these are not counted: %v", want)
	}
}
