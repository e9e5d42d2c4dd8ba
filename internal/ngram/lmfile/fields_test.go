package lmfile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAppendFieldsCutsAsFieldsFuncDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := make([]byte, rng.IntN(200))
		for i := range text {
			text[i] = byte(rng.IntN([]int{34, 256}[rng.IntN(2)]))
		}
		want := bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\x00", r) })
		if got := AppendFields(nil, text); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%q gave %q, want %q", text, got, want)
		}
	}
}
