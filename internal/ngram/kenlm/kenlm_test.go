package kenlm

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

func read(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func score(m *Model, text string) (ids []uint32, b Batch) {
	for line := range strings.Lines(text) {
		for word := range strings.FieldsSeq("<s> " + line + " </s>") {
			ids = append(ids, m.ID([]byte(word)))
		}
	}
	m.Score(&b, ids)
	return ids, b
}

func TestEachWordScoresAsInKenLM(t *testing.T) {
	for _, name := range []string{"probing.bin", "wordless.bin"} {
		m, err := Parse(read(t, name))
		if err != nil {
			t.Fatal(err)
		}
		ids, got := score(m, string(read(t, "sentences.txt")))
		want := strings.Fields(string(read(t, "words.tsv")))
		for i, id := range ids {
			if id == lmfile.SentenceStart {
				continue
			}
			var order int32
			var prob float64
			word, inFile, _ := strings.Cut(want[0], "=")
			if _, err := fmt.Sscan(want[1]+" "+want[2], &order, &prob); err != nil || got.Orders[i] != order || !(math.Abs(float64(got.Probs[i])-prob) < 1e-5) {
				t.Fatalf("%s: word %d has %g at order %d, want %s", name, i, got.Probs[i], got.Orders[i], want[:3])
			}
			if spelled := string(m.Words.At(id)); name == "probing.bin" && inFile != "0" && spelled != word {
				t.Errorf("%s is spelled %s", word, spelled)
			}
			want = want[3:]
		}
		if len(want) > 0 {
			t.Errorf("%s: %s were not scored", name, want)
		}
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	probing := string(read(t, "probing.bin"))
	for file, want := range map[string]string{
		string(read(t, "trie.bin")):                           `of the type "trie"`,
		strings.Replace(probing, "version 5", "version 4", 1): "version 4",
		lmfile.KenLMMagic + " incomplete\n" + probing:         "did not finish",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for size := range len(probing) {
		if _, err := Parse([]byte(probing[:size])); err == nil {
			t.Fatalf("%d of %d bytes were taken for a model", size, len(probing))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, "probing.bin"))
	f.Add(read(f, "wordless.bin"))
	f.Fuzz(checkAnyFile)
}

func checkAnyFile(t *testing.T, file []byte) {
	m, err := Parse(file)
	if err != nil {
		return
	}
	if ids, b := score(m, string(read(t, "sentences.txt"))); len(b.Probs) != len(ids) || int64(m.Words.Len()) != m.Ngrams[0] {
		t.Errorf("%d scores of %d words, and %d words of %d", len(b.Probs), len(ids), m.Words.Len(), m.Ngrams[0])
	}
}

var mutations = flag.Int("mutations", 3000, "how many damaged files to try")

func TestDamagedFilesDoNoHarm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range *mutations {
		file := read(t, []string{"probing.bin", "wordless.bin"}[i%2])
		for range 1 + r.IntN(4) {
			reach := []int{70, 1000, len(file) - orderAt}[r.IntN(3)] // the header most often
			file[orderAt+r.IntN(reach)] ^= byte(1 + r.IntN(255))
		}
		checkAnyFile(t, file)
	}
}
