package subword

import (
	"math/rand/v2"
	"testing"
)

func TestATrieFindsWhatAMapDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []int{2, 20, 256} {
		draw := func() []byte {
			text := make([]byte, 1+r.IntN(6))
			for i := range text {
				text[i] = byte(r.IntN(alphabet) * 255 / (alphabet - 1))
			}
			return text
		}
		var texts []string
		var ids []int32
		want := map[string]int32{}
		for id := range int32(3000) {
			text := string(draw())
			texts, ids, want[text] = append(texts, text), append(ids, id), id
		}
		built := newTrie(texts, ids)
		for _, listed := range texts {
			for _, text := range []string{listed, listed[:len(listed)-1], string(draw())} {
				id, isListed := want[text]
				if !isListed {
					id = none
				}
				if got := built.find([]byte(text)); got != id {
					t.Fatalf("%q has the id %d, want %d", text, got, id)
				}
			}
		}
	}
}
