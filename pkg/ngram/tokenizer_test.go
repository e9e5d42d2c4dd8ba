package ngram

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTokenizers(t *testing.T) {
	for _, c := range []struct {
		tokenizer  Tokenizer
		text, want string
	}{
		{Tokenizer{}, " a\tB,\x00c\u00a0d\r", "a|B,|c\u00a0d"},
		{Tokenizer{Kind: Whitespace, Lowercase: true}, "ÉTÉ Fin", "été|fin"},
		{Tokenizer{Kind: Words}, "Don't pay $3.50,\u3000我喜欢tea!", "Don't|pay|$|3.50|,|我|喜|欢|tea|!"},
		{Tokenizer{Kind: Chars}, " 我a \t b ", "我|a|▁|b"},
	} {
		if got := c.tokenizer.Tokens(c.text); !slices.Equal(got, strings.Split(c.want, "|")) {
			t.Errorf("%+v cut %q into %q, want %s", c.tokenizer, c.text, got, c.want)
		}
	}
	if err := (Tokenizer{Kind: "bpe"}).Validate(); err == nil {
		t.Error("an unknown tokenizer was accepted")
	}
}

func TestTheShortcutsForASCIIChangeNoToken(t *testing.T) {
	check := func(text []byte) {
		if got, want := appendWords(nil, text), segmentWords(nil, text); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%q is cut into %q, want %q", text, got, want)
		}
		if got, want := lowercase(text), bytes.ToLower(text); !bytes.Equal(got, want) {
			t.Fatalf("%q in small letters is %q, want %q", text, got, want)
		}
	}
	for c := range rune(128) {
		check([]byte(strings.ReplaceAll("#a#b 1#2 a#1#a ## _#_ a.# 1,#", "#", string(c))))
	}
	r := rand.New(rand.NewPCG(1, 1))
	for _, alphabet := range []string{"aAZz09  .,;'\"_:@[`{\t\r\n\x00", ".!", "aZz09    .,'_:@[`{\t\réİȺ我カא\u0301\u200d\u00a0🇫👩"} {
		runes := []rune(alphabet)
		for round := range 10_000 {
			var text []byte
			for range r.IntN(12 + 400*(round%20/19)) {
				text = append(text, string(runes[r.IntN(len(runes))])...)
			}
			check(text)
		}
	}
}
