package ngram

import (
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
