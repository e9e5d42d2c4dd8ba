package subword

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

var models = []string{"unigram", "bpe", "spaces", "suffix"}

func read(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(t *testing.T, name string) *Model {
	m, err := Parse(read(t, name+".model"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func encode(m *Model, sentence string) string {
	return string(bytes.Join(m.Append(nil, []byte(sentence)), []byte{' '}))
}

func TestPiecesAreSentencePieces(t *testing.T) {
	for _, name := range models {
		m, want := parse(t, name), strings.Split(string(read(t, name+".pieces")), "\n")
		for range 2 { // the second time from the cache
			for i, sentence := range strings.Split(string(read(t, "sentences.txt")), "\n") {
				if got := encode(m, sentence); got != want[i] {
					t.Errorf("%s: %q gave %q, want %q", name, sentence, got, want[i])
				}
			}
		}
	}
}

// Far into a sentence, rounding decides between cuts such as "s ss" and "ss s".
func TestCuttingWordByWordChangesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range models[:2] {
		byWord, whole := parse(t, name), parse(t, name)
		whole.byWord = false
		for range 40 {
			var sentence strings.Builder
			for range 2000 {
				sentence.WriteString([]string{" ", " ", "s", "sss", "the", "cat", ".", "猫"}[r.IntN(8)])
			}
			if !byWord.byWord || encode(byWord, sentence.String()) != encode(whole, sentence.String()) {
				t.Fatalf("%s: the pieces of %q differ", name, &sentence)
			}
		}
	}
}

func TestATruncatedModelIsRefused(t *testing.T) {
	file := read(t, "unigram.model")
	for size := range len(file) {
		if _, err := Parse(file[:size]); err == nil {
			t.Fatalf("%d of %d bytes were taken for a model", size, len(file))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range models {
		f.Add(read(f, name+".model"), read(f, "sentences.txt"))
	}
	f.Fuzz(checkAnyFile)
}

func checkAnyFile(t *testing.T, file, text []byte) {
	m, err := Parse(file)
	if err != nil {
		return
	}
	if got := bytes.Join(m.Append(nil, text), nil); !m.byteFallback && !bytes.Equal(got, m.normalizer.normalize(text)) {
		t.Errorf("the pieces of %q spell %q", text, got)
	}
}

var mutations = flag.Int("mutations", 500, "how many damaged files to try")

func TestDamagedModelsDoNoHarm(t *testing.T) {
	r, text := rand.New(rand.NewPCG(1, 2)), append(read(t, "sentences.txt"), "\xff\xe2\x96\x00"...)
	for i := range *mutations {
		file := read(t, models[i%len(models)]+".model")
		for range 1 + r.IntN(4) {
			file[r.IntN(len(file))] ^= byte(1 + r.IntN(255))
		}
		checkAnyFile(t, file, text)
	}
}
