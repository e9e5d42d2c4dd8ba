package ngram

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func TestTheShortcutOfNormalizeChangesNothing(t *testing.T) {
	check := func(text string) {
		if got, want := string(normalize([]byte(text))), string(plainSpaces([]byte(norm.NFC.String(text)))); got != want {
			t.Fatalf("%+q became %+q, want %+q", text, got, want)
		}
	}
	for r := range rune(runeSetSize) {
		check(string(r))
		check(norm.NFD.String(string(r)))
	}
	random, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("aaaaaaae é我\u0301\u0323\u00a0\u1100\u1161\u11a8가\u212b👩")
	for range 20_000 {
		var text []rune
		for range random.IntN(20) {
			text = append(text, alphabet[random.IntN(len(alphabet))])
		}
		check(string(text))
	}
}

func TestNormalizingTokenizersSeeOneSpelling(t *testing.T) {
	for _, kind := range []TokenKind{Whitespace, Words, Chars} {
		tokenizer := Tokenizer{Kind: kind, Lowercase: true, Normalize: true}
		got, want := tokenizer.Tokens("\ufeffE\u0301te\u0301\u00a0a\u202fb\u3000\u1112\u1161\u11ab"), Tokenizer{Kind: kind}.Tokens("été a b 한")
		if !slices.Equal(got, want) || slices.ContainsFunc(got, func(token string) bool { return unicode.IsMark([]rune(token)[0]) }) {
			t.Errorf("%s gave %+q, want %+q", kind, got, want)
		}
	}
}

// openWithSettings opens an ARPA file that starts with a comment of settings.
func (p plainModel) openWithSettings(t *testing.T, settings string) *Model {
	path := filepath.Join(t.TempDir(), "model.arpa")
	p.write(t, path, 1)
	text, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append([]byte("# bayesq 1 "+settings+"\n"), text...), 0o600); err != nil {
		t.Fatal(err)
	}
	return open(t, path)
}

func TestOnlyAModelThatSaysSoNormalizes(t *testing.T) {
	plain := plainModel{"<unk>": {-5}, "</s>": {-1}, "été": {-1}, "déjà": {-1}}
	for settings, oovs := range map[string]int64{`{}`: 1, `{"normalize":true}`: 0} {
		if got := plain.openWithSettings(t, settings).Score([]byte("e\u0301te\u0301\u00a0déjà")); got.OOVs != oovs {
			t.Errorf("under %s the score is %+v", settings, got)
		}
	}
	m := plain.openWithSettings(t, `{"normalize":true,"lowercase":true}`)
	if got, want := m.Correct("e\u0301te\u0301\u00a0De\u0301ja  ÉTÉ\n", Typos{2, 2.5}), "e\u0301te\u0301\u00a0Déjà  ÉTÉ\n"; got != want {
		t.Errorf("the correction is %+q, want %+q", got, want)
	}
}
