package lmfile

import (
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

const smallARPA = "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-2\t<unk>\t0\n0\t<s>\t-0.5\n-0.75\t</s>\t0\n-0.25\ta\t-12.5\n\n\\2-grams:\n-0.125\t<s> a\n-1\ta </s>\n\n\\end\\\n"

func rewrite(t *testing.T, text string, out io.Writer) error {
	a, err := ReadARPA("m.arpa", strings.NewReader(text))
	if err != nil {
		return err
	}
	return WriteARPA(t.Context(), out, a, 2)
}

func TestARPAOfOtherToolkitsIsRead(t *testing.T) {
	long := strings.NewReplacer("\ta", "\tfifteen-letters", " a", " fifteen-letters").Replace(smallARPA)
	other := "\ufeffMade elsewhere.\n\n" + strings.NewReplacer("\t0\n", "\r\n", "\t", "  ", "\n", "\r\n", "<unk>", "<UNK>", "=", " = ", "-0.25", "-2.5e-1").Replace(smallARPA)
	for text, want := range map[string]string{smallARPA: smallARPA, other: smallARPA, long: long} {
		var got strings.Builder
		if err := rewrite(t, text, &got); err != nil || got.String() != want {
			t.Errorf("%v; %q became %q", err, text, got.String())
		}
	}
}

func TestMalformedARPANamesTheLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`\data\`, "data", "not an ARPA file"},
		{"ngram 2=2", "ngram 3=2", `m.arpa:3: expected "ngram 2=COUNT"`},
		{"ngram 2=2", "ngram 2=999999999999", "m.arpa:15: only 2 2-grams"},
		{"ngram 1=4", "ngram 1=3", "m.arpa:9: more 1-grams"},
		{"-0.25", "0.25", `m.arpa:9: "0.25" is not a log probability`},
		{"-12.5", "NaN", `m.arpa:9: "NaN" is not a backoff`},
		{"\t</s>\t", "\ta\t", `m.arpa:9: the word "a" is listed twice`},
		{"<s> a", "<s> b", `m.arpa:12: the word "b" is not among the 1-grams`},
		{"<s> a", "a", "m.arpa:12: expected a log probability, a 2-gram"},
		{`\end\`, "", "may be truncated"},
	} {
		if err := rewrite(t, strings.Replace(smallARPA, c.old, c.new, 1), io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestLogarithmsAreWrittenToEightDecimals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		x := float32(r.NormFloat64() * math.Pow10(r.IntN(11)-9))
		text := string(appendLog(nil, x))
		if got, err := strconv.ParseFloat(text, 64); err != nil || !(math.Abs(got-float64(x)) <= 0.51e-8) && float32(got) != x {
			t.Fatalf("%v is written as %s", x, text)
		}
	}
}
