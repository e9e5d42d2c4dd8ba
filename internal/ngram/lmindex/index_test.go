package lmindex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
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

// arpaOf writes n-grams of numbered words. The log probability of each is minus its place in its order.
func arpaOf(orders ...[]string) string {
	var header, body strings.Builder
	for i, grams := range orders {
		fmt.Fprintf(&header, "ngram %d=%d\n", i+1, len(grams))
		fmt.Fprintf(&body, "\\%d-grams:\n", i+1)
		for place, gram := range grams {
			fmt.Fprintf(&body, "%d %s -0.5\n", -place, gram)
		}
	}
	return "\\data\\\n" + header.String() + body.String() + "\\end\\\n"
}

func indexOf(t *testing.T, arpa string, pileBytes int) (*Index, error) {
	var out memoryTarget
	if err := build(t.Context(), &out, "a.arpa", must(lmfile.ReadARPA("a.arpa", strings.NewReader(arpa))), "", pileBytes); err != nil {
		return nil, err
	}
	return parse(out.Bytes())
}

func idsOf(x *Index, gram string) []uint32 { return x.IDs(nil, bytes.Fields([]byte(gram))) }

func TestEveryNGramIsFoundInAnyMemory(t *testing.T) {
	const words, bigrams = 30_000, 80_000
	r, orders := rand.New(rand.NewPCG(1, 2)), make([][]string, 2)
	for word := range words {
		orders[0] = append(orders[0], fmt.Sprint("w", word))
	}
	listed, wantFollowers := map[string]bool{}, map[int][]uint32{}
	for len(orders[1]) < bigrams {
		first, second := r.IntN(1+r.IntN(2)*words/2*r.IntN(3)%words), r.IntN(words)
		if gram := fmt.Sprintf("w%d w%d", first, second); !listed[gram] {
			listed[gram], orders[1] = true, append(orders[1], gram)
			wantFollowers[first] = append(wantFollowers[first], uint32(second)+lmfile.FirstWord)
		}
	}
	x := must(indexOf(t, arpaOf(orders...), 0))
	if !bytes.Equal(x.data, must(indexOf(t, arpaOf(orders...), pileBytes)).data) {
		t.Error("spilling changed the index")
	}
	for word, text := range orders[0] {
		id := idsOf(x, text)[0]
		if string(x.Words.At(id)) != text || x.Unigrams[id].Prob != float32(-word) || !slices.Equal(x.Followers(id), wantFollowers[word]) {
			t.Fatalf("%s has the id %d, %v and the followers %v", text, id, x.Unigrams[id], x.Followers(id))
		}
	}
	for place, gram := range orders[1] {
		ids := idsOf(x, gram)
		if prob, _, found := x.Tables[0].Find(Extend(Extend(0, ids[0]), ids[1])); !found || prob != float32(-place) {
			t.Fatalf("%s has %g, want %d", gram, prob, -place)
		}
		if _, _, found := x.Tables[0].Find(Extend(Extend(0, lmfile.SentenceEnd), ids[1])); found {
			t.Fatalf("an absent bigram was found")
		}
	}
}

func TestTraitsAndRepeats(t *testing.T) {
	words := []string{"a", "b", "c"}
	if x := must(indexOf(t, arpaOf(words, []string{"a b", "b c"}, []string{"a b c"}), 0)); x.Traits != (Traits{Closed: true}) {
		t.Errorf("a closed model has %+v", x.Traits)
	}
	if x := must(indexOf(t, arpaOf(words, []string{"a b", "<unk> </s>"}, []string{"a b c"}, nil), 0)); x.Traits != (Traits{UnknownInBigrams: true, EndsSentences: true}) {
		t.Errorf("a model that lacks a suffix has %+v", x.Traits)
	}
	if _, err := indexOf(t, arpaOf(words, []string{"a b", "b c", "a b"}), 0); err == nil || !strings.Contains(err.Error(), "number 3") {
		t.Errorf("a repeated bigram gave %v", err)
	}
}

func TestALargeModelIsIndexedOnceAndAgainWhenItChanges(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "a.arpa")
	var words []string
	for word := range smallModel + 1 {
		words = append(words, fmt.Sprint(word))
	}
	load := func() (os.FileInfo, uint32) {
		x := must(Load(t.Context(), path))
		defer x.Close()
		return must(os.Stat(path + ".index")), idsOf(x, "new")[0]
	}
	must(0, os.WriteFile(path, []byte(arpaOf(words, []string{"1 2", "2 3"}, []string{"1 2 3"})), 0o600))
	first, _ := load()
	if second, id := load(); !os.SameFile(first, second) || id != lmfile.Unknown {
		t.Error("the index was built again")
	}
	must(0, os.WriteFile(path, []byte(arpaOf(append(words, "new"))), 0o600))
	if _, id := load(); id == lmfile.Unknown {
		t.Error("a stale index was used")
	}
}
