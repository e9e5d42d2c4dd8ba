package jsonl

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestFieldsComeInOrderByDottedName(t *testing.T) {
	record := `{"z": NaN, "a" : {"b":{"c":-Infinity}, "": {}, "d":null},"s":"NaN \"}\\", "\u00e9":"\u00e9", "l":[1, {"x":"]"}], "n":18446744073709551615}` + "\r\n"
	var got []string
	err := Fields([]byte(record), func(name string, v Value) { got = append(got, name+"="+v.Text()) })
	want := []string{"z=NaN", "a.b.c=-Infinity", "a.d=", `s=NaN "}\`, "é=é", `l=[1, {"x":"]"}]`, "n=18446744073709551615"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestItems(t *testing.T) {
	var got []string
	for item := range Value(`[ 1.5,"a,b" ,null,[2,3],NaN]`).Items() {
		got = append(got, item.Text())
	}
	if want := []string{"1.5", "a,b", "", "[2,3]", "NaN"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIsNoObjectIsRefused(t *testing.T) {
	for _, record := range []string{"", "[1]", `{"a":1`, `{"a":nan}`, `{"a":NaN1}`, `{"a":1}{"a":2}`, `{"a":"\`} {
		if Fields([]byte(record), func(string, Value) {}) == nil {
			t.Errorf("%q was read", record)
		}
	}
}

func TestWhatIsValidIsSoToEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		record := []byte(`{"plain enough text": ["a\"\\\/\b\u00e9\uD83d, é", 1e3, ""], "n": {"m": "\n"}}`)
		for range r.IntN(3) {
			record[r.IntN(len(record))] = []byte{'"', '\\', 'u', byte(r.IntN(256))}[r.IntN(4)]
		}
		record = record[:len(record)-r.IntN(len(record))*(r.IntN(4)/3)]
		if isValid(record) != json.Valid(record) {
			t.Fatalf("%q is valid: %t", record, isValid(record))
		}
	}
}

func FuzzFieldsTakesWhatEncodingJSONTakes(f *testing.F) {
	f.Add([]byte(`{"a":[{}],"b":{"c":"\\"},"d":1e3}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		var object map[string]json.RawMessage
		err := Fields(record, func(_ string, v Value) { v.Text() })
		if json.Unmarshal(record, &object) == nil && object != nil && err != nil {
			t.Error(err)
		}
	})
}

func FuzzTextIsThatOfTheStandardDecoder(f *testing.F) {
	for _, text := range []string{`a\"\\\/\b\f\n\r\t`, `\\`, `\u00e9\ud83d\ude00`, `\ud83d\u0041\ude00\ud83d`, `\\\"\\u0041`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want, got string
		if !utf8.ValidString(text) || json.Unmarshal([]byte(`"`+text+`"`), &want) != nil {
			return
		}
		err := Fields([]byte(`{"a": "`+text+`", "b": "c"}`), func(name string, value Value) { got += value.Text() })
		if err != nil || got != want+"c" {
			t.Errorf("%s gave %q and %v, want %q", text, got, err, want)
		}
	})
}
