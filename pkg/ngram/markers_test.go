package ngram

import (
	"math"
	"strings"
	"testing"
)

func TestARPAMarkersMayBeMissingOrInCapitals(t *testing.T) {
	for name, c := range map[string]struct {
		model  plainModel
		text   string
		want   float64
		tokens int64
		caveat string
	}{
		"capitals":       {plainModel{"<UNK>": {-3}, "<S>": {-99, -0.5}, "</S>": {-1}, "a": {-2}, "<S> a": {-0.25}}, "a b", -4.25, 3, ""},
		"both spellings": {plainModel{"<UNK>": {-0.5}, "<unk>": {-3}, "<s>": {0}, "</s>": {-1}, "<s> <UNK>": {-0.25}}, "<UNK> b", -4.25, 3, ""},
		"no start":       {plainModel{"</s>": {-1}, "a": {-2}, "a </s>": {-0.5}}, "a", -2.5, 2, ""},
		"no end":         {plainModel{"<s>": {0}, "a": {-2, -1}, "<s> a": {-0.5}}, "a\na", -1, 2, "no </s>"},
		"no <unk>":       {plainModel{"<s>": {0}, "</s>": {-1}, "<s> </s>": {-1}}, "b", -101, 2, "no probability"},
		"a common <unk>": {plainModel{"<unk>": {-0.5}, "<s>": {-99}, "</s>": {-1}, "a": {-2}, "a a": {-1}}, "b", -1.5, 2, "junk"},
	} {
		m := c.model.open(t, 2)
		got := m.Score([]byte(c.text))
		caveats := strings.Join(m.Caveats(got), "\n")
		if !(math.Abs(got.Log10Prob-c.want) < 1e-6) || got.Tokens != c.tokens || !strings.Contains(caveats, c.caveat) || c.caveat == "" && caveats != "" {
			t.Errorf("%s: %+v and %q, want %g", name, got, caveats, c.want)
		}
	}
}
