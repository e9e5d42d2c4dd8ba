package textio

import (
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLinesEndInCROnlyWhereMostDo(t *testing.T) {
	for in, want := range map[string]string{
		"a\rb\r\rc":            "a\nb\n\nc",
		"a\rb\rc\r\nd\r":       "a\nb\nc\r\nd\n",
		"\xff\xfea\x00\r\x00":  "a\n",
		"a\rb\nc\n":            "a\rb\nc\n",
		"a\r\r\nb\r\r\n":       "a\r\r\nb\r\r\n",
		"one line, no ending ": "one line, no ending ",
		"":                     "",
	} {
		r, err := NewLineReader(iotest.OneByteReader(strings.NewReader(in)))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(iotest.OneByteReader(r)); err != nil || string(got) != want {
			t.Errorf("%q became %q, %v, want %q", in, got, err, want)
		}
	}
}

func TestJSONMayHoldPythonsNumbers(t *testing.T) {
	var got map[string]string
	want := map[string]string{"a": "NaN", "b": "-Infinity", "c": `" NaN \`, "d": "Infinity"}
	if err := UnmarshalJSON([]byte("\ufeff"+`{"a": NaN, "b":-Infinity, "c": "\" NaN \\", "d": Infinity}`), &got); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if err := UnmarshalJSON([]byte(`{"a": nan, "b": "\`), &got); err == nil {
		t.Error("damaged JSON was read")
	}
}
