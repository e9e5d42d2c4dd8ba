package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/files/archive"
)

// wantCells checks tables against their columns, as cellsOf has them, between bars.
func wantCells(t *testing.T, cases map[string]string) {
	t.Helper()
	for data, want := range cases {
		table, err := Parse("t", []byte(data))
		if err != nil {
			t.Errorf("%q: %v", data, err)
		} else if got := strings.Join(cellsOf(table), " | "); got != want {
			t.Errorf("%q gave %q, want %q", data, got, want)
		}
	}
}

func wantRefused(t *testing.T, cases map[string]string) {
	t.Helper()
	for data, want := range cases {
		if _, err := Parse("t", []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestAnEmptyLineInOneColumnIsAGap(t *testing.T) {
	wantCells(t, map[string]string{
		"y\n1.5\n\n\n2\n\n":        "y: 1.5 ∅ ∅ 2",
		"y\r\r1\r2\r":              "y: ∅ 1 2",
		"y\n1\n\"\"\n2\n\"\"\n":    "y: 1 ∅ 2 ∅",
		"y,\n1,\n,\n2,\n,\n":       "y: 1 ∅ 2",
		"y\n\nyes\nNA\nno\n":       "y: ∅ yes ∅ no",
		"x,y\n1,2\n\n,\n3,4\n":     "x: 1 3 | y: 2 4",
		",y\n1,5\n\n2,\n3,6\n":     "y: 5 ∅ 6",
		"x,y\n1,2\n\ufeffx,y\n3,4": "x: 1 3 | y: 2 4",
	})
}

func TestOnlyARowThatSumsUpBeyondChanceIsRefused(t *testing.T) {
	wantCells(t, map[string]string{
		"y\n1\n0\n2\n1\n1\n1\n6\n":          "y: 1 0 2 1 1 1 6",
		"y\n3\n5\n2\n4\n6\n20\n1\n":         "y: 3 5 2 4 6 20 1",
		"g,y\na,1\nb,2\nc,1\nd,1\ne,2\nf,7": "g: a b c d e f | y: 1 2 1 1 2 7",
		"g,y\ngood,9\nbad,1\naverage,7\n":   "g: good bad average | y: 9 1 7",
	})
	wantRefused(t, map[string]string{
		"y\n31\n52\n27\n44\n60\n214\n":                                           "t:7: this row holds the totals",
		"y\n" + strings.Repeat("1\n0\n", 25) + "25":                              "t:52: this row holds the totals",
		"g,n\nTotal,30\na,10\nb,20\n":                                            "t:2: the rows labelled like \"Total\" hold totals",
		"g,h,n\na,x,10\na,y,5\na,All,15\nb,x,7\nb,y,2\nb,All,9\n":                "t:4: the rows labelled like",
		"g,n\na,10\na,5\na Total,15\nb,7\nb,2\nb Total,9\nGrand Total,24\nc,0\n": "t:4: the rows labelled like",
		"y,g\n1,a\n2,b\n3,Total\n":                                               "t:4: this row holds the totals",
		"g,y\na,1\nb,2\nc,4\nAverage:,2.3\n":                                     "t:5: this row holds the averages",
		"text,y\nhi,1\nho,2\n#tag one, two,3\nha,4\n":                            "t:4: this row has 3 cells",
	})
}

func TestStrayQuotesInTSV(t *testing.T) {
	wantCells(t, map[string]string{
		"l\tt\na\t\"win\nb\tnow\n":                                `l: a b | t: "win now`,
		"l\tt\na\t\"win\nb\tsay \"hi\" now\nc\t\"go\n":            `l: a b c | t: "win say "hi" now "go`,
		"l\tt\na\t5\" nail\nb\t\"win\nc\tnow\nd\t15\"\n":          `l: a b c d | t: 5" nail "win now 15"`,
		"s\tt\n\"a\tb\"\n":                                        `s: "a | t: b"`,
		"l\tt\na\t\"two\nlines\"\nb\t\"if x:\n\treturn\"\nc\td\n": "l: a b c | t: two\nlines if x:\n\treturn d",
	})
	wantRefused(t, map[string]string{
		"l\tt\na\t\"win\nb\tnow\nc\t15\"\n": "t:2: from the quote here to the one on line 4",
		"l\tt\na\t\"win\nb\tnow\nc\n":       "t:4: this row has only 1",
	})
}

func TestUnquotedTSVKeepsEveryRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	texts := []string{"plain", `"opens`, `closes"`, `a "b" c`, `"a" b`, `""a`, `"`}
	for range 500 {
		data, want := "id\ttext\n0\t5\" nail\n", []string{`5" nail`}
		for row := range 12 {
			want = append(want, texts[rng.IntN(len(texts))])
			data += fmt.Sprintf("r%d\t%s\n", row, want[row+1])
		}
		table, err := Parse("t", []byte(data))
		must(t, err)
		if diff := cmp.Diff(want, table.Columns()[1].Strings()); diff != "" {
			t.Fatalf("%q:\n%s", data, diff)
		}
	}
}

func TestJSONLines(t *testing.T) {
	const lines = `{"g": "NA", "y": NaN, "m": null}` + "\n\n" + `{"y": 18446744073709551611, "m": {"k": true}, "l": [1, 2]}` + "\n" + `{"g": "}\"", "l": 3}` + "\n"
	const want = `g: NA ∅ }" | y: NaN 18446744073709551611 ∅ | m.k: ∅ true ∅ | l: ∅ [1, 2] [3]`
	var packed bytes.Buffer
	w, err := archive.Compress("t.gz", &packed)
	must(t, err)
	_, err = io.WriteString(w, lines)
	must(t, errors.Join(err, w.Close()))
	wantCells(t, map[string]string{
		lines: want, packed.String(): want, "\ufeff" + strings.ReplaceAll(lines, "\n", "\r"): want,
		"[\n {\n  \"y\": 1\n },\n {\"y\": 2}\n]\n": "y: 1 2",
	})
	wantRefused(t, map[string]string{
		lines + "{\"g\": 1\n": "t:5: not a JSON object", lines + "text\n": "t:5: not a JSON object",
		`[{"y": 1},`: "not closed", "{\"g\": \"caf\xe9\"}": "t:1: this is not UTF-8",
	})

	t.Run("a field that appears late is a column", func(t *testing.T) {
		rows := sampleBytes / 50
		data := strings.Repeat(`{"text": "`+strings.Repeat("x", 90)+`"}`+"\n", rows) + `{"late": 1}`
		table, err := Parse("t", []byte(data))
		must(t, err)
		if late, ok := table.Lookup("late"); !ok || !late.Missing(0) || late.Text(rows) != "1" {
			t.Errorf("the columns are %q", table.Names())
		}
		stream, err := NewReader("t", iotest.HalfReader(strings.NewReader(data)))
		must(t, err)
		table, err = stream.ReadAll()
		must(t, err)
		if table.Len() != rows+1 {
			t.Errorf("a stream gave %d of %d rows", table.Len(), rows+1)
		}
	})
}
