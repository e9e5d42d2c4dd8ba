package ngram

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// ccnetMarks holds the punctuation that CCNet replaces, by what it becomes.
var ccnetMarks = func() map[rune]string {
	marks := map[rune]string{}
	for plain, others := range map[string]string{
		",": "，、", ".": "。", `"`: "„”“«»」「《》", "'": "´’", ":": "∶：", "?": "？", "!": "！", "(": "（", ")": "）", ";": "；",
		"-": "–━►", " - ": "—", ". ": "．", "~": "～", "...": "…", "<": "\u3008", ">": "\u3009", "[": "【", "]": "】", "%": "％",
	} {
		for _, mark := range others {
			marks[mark] = plain
		}
	}
	return marks
}()

// normalizeAsCCNet prepares text as it was for CCNet's models (Wenzek et al. 2020): in lower case, without accents,
// with 0 for every digit and plain punctuation. Control characters are dropped, line breaks among them.
func normalizeAsCCNet(text []byte) []byte {
	text = bytes.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f })
	if bytes.ContainsRune(text, 'Σ') { // whose small form depends on what follows it
		text = cases.Lower(language.Und).Bytes(text)
	}
	out := make([]byte, 0, len(text)+16)
	for _, r := range string(norm.NFD.Bytes(text)) {
		switch {
		case r < ' ' || 0x7f <= r && r < 0xa0:
		case 'a' <= r && r <= 'z' || r == ' ':
			out = append(out, byte(r))
		case unicode.IsDigit(r):
			out = append(out, '0')
		case r < utf8.RuneSelf:
			out = append(out, byte(unicode.ToLower(r)))
		case ccnetMarks[r] != "":
			out = append(out, ccnetMarks[r]...)
		case !unicode.Is(unicode.Mn, r):
			out = utf8.AppendRune(out, unicode.ToLower(r))
		}
	}
	return out
}
