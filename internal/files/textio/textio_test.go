package textio

import (
	"io"
	"strings"
	"testing"
)

func TestMarksSelectTheEncodingAndAreDropped(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"plain":         {"a中\r\n", "a中\r\n"},
		"empty":         {"", ""},
		"not UTF-8":     {"caf\xe9", "caf\xe9"},
		"UTF-8 mark":    {"\xef\xbb\xbfa中", "a中"},
		"little-endian": {"\xff\xfea\x00\x2d\x4e", "a中"},
		"big-endian":    {"\xfe\xff\x00a\x4e\x2d", "a中"},
		"cut short":     {"\xff\xfea\x00\x2d", "a\uFFFD"},
	} {
		if got := string(Decode([]byte(c.in))); got != c.want {
			t.Errorf("%s: Decode gave %q, want %q", name, got, c.want)
		}
		if got, err := io.ReadAll(NewReader(strings.NewReader(c.in))); err != nil || string(got) != c.want {
			t.Errorf("%s: NewReader gave %q, %v, want %q", name, got, err, c.want)
		}
	}
}
