package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
)

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// cellsOf returns each column as its name and its cells, with ∅ for a missing one.
func cellsOf(table *Table) (columns []string) {
	for _, c := range table.Columns() {
		cells := c.Strings()
		for row := range cells {
			if c.Missing(row) {
				cells[row] = "∅"
			}
		}
		columns = append(columns, c.Name()+": "+strings.Join(cells, " "))
	}
	return columns
}

func TestEveryParquetTypeInATable(t *testing.T) {
	pyarrow := []string{
		"text: NA ∅ é", "u8: 255 ∅ 0", "u32: 4294967295 ∅ 0", "u64: 18446744073709551611 ∅ 9223372036854775808",
		"i64: -9223372036854775808 ∅ 9007199254740993", "flag: true ∅ false", "half: -1.5 ∅ 5.960464477539063e-08",
		"single: 0.25 ∅ -Inf", "double: NaN ∅ +Inf", "decimal: -0.05 ∅ 12345678901234567890123.4",
		"binary: //4AgA== ∅ abc", "fixed: /wA= ∅ ab", "uuid: f81d4fae-7dec-41d0-a765-00a0c91e6bf6 ∅ 00000000-0000-0000-0000-000000000000",
		"date: 1969-03-01 ∅ 2024-02-29", "clock: 12:30:45.25 ∅ 00:00:00", "local: 1969-03-01T12:30:45.25 ∅ 2024-03-01T00:00:00",
		"instant: 1969-03-01T12:30:45.25Z ∅ 2024-03-01T00:00:00Z", "category: b ∅ b", "nothing: ∅ ∅ ∅",
		"list: [1.5,null] ∅ []", "lists: [[1],[],null,[2,3]] ∅ [[]]", `map: {"1":"1969-03-01","2":null} ∅ {}`,
		"point.x: 4294967295 ∅ ∅", `point.tags: ["a","b"] ∅ []`, `points: [{"x":1,"tags":["a"]},null,{"x":2,"tags":null}] ∅ []`,
	}
	for file, want := range map[string][]string{
		"pyarrow": pyarrow, "pyarrow-plain": pyarrow,
		"int96":  {"text: NA ∅ é", "local: 1969-03-01T12:30:45.25 ∅ 2024-03-01T00:00:00"},
		"pandas": {"text: a b c"},
		"duckdb": {
			"text: a", "u64: 18446744073709551615", "narrow: -1.2", "whole: 100", "span: P14M3DT4.5S", "clock: 01:02:03.000004",
			"local: 2024-03-01T12:30:45", "uuid: f81d4fae-7dec-41d0-a765-00a0c91e6bf6", "choice: y", `json: {"a": [1, 2]}`, `map: {"k":[1,2]}`, "nest.b.c: 1",
		},
	} {
		table, err := Parse(file, readFile(t, filepath.Join("testdata", file+".parquet")))
		must(t, err)
		if diff := cmp.Diff(want, cellsOf(table)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
	}
}

func jsonRows(t *testing.T, f *File) (lines []string) {
	for group := range f.RowGroups() {
		rows := f.Rows(group, "text")
		for _, row, err := rows.Next(true); !errors.Is(err, io.EOF); _, row, err = rows.Next(true) {
			must(t, err)
			lines = append(lines, strings.TrimSuffix(string(row), "\n"))
		}
	}
	return lines
}

func TestEveryParquetTypeAsJSON(t *testing.T) {
	pyarrow := `{"text":"NA","u8":255,"u32":4294967295,"u64":18446744073709551611,"i64":-9223372036854775808,"flag":true,"half":-1.5,` +
		`"single":0.25,"double":"NaN","decimal":-0.05,"binary":"//4AgA==","fixed":"/wA=","uuid":"f81d4fae-7dec-41d0-a765-00a0c91e6bf6",` +
		`"date":"1969-03-01","clock":"12:30:45.25","local":"1969-03-01T12:30:45.25","instant":"1969-03-01T12:30:45.25Z","category":"b",` +
		`"nothing":null,"list":[1.5,null],"lists":[[1],[],null,[2,3]],"map":{"1":"1969-03-01","2":null},"point":{"x":4294967295,"tags":["a","b"]},` +
		`"points":[{"x":1,"tags":["a"]},null,{"x":2,"tags":null}]}`
	for file, want := range map[string][]string{
		"pyarrow":       {pyarrow, `"lists":null,"map":null,"point":null,"points":null}`, `"lists":[[]],"map":{},"point":{"x":null,"tags":[]},"points":[]}`},
		"pyarrow-plain": {pyarrow, `{"text":null,"u8":null,`, `"single":"-Inf","double":"Inf","decimal":12345678901234567890123.4,"binary":"YWJj"`},
		"pandas":        {`{"text":"a","__index_level_0__":7}`, `:2}`, `:4}`},
		"duckdb":        {`"choice":"y","json":{"a":[1,2]},"map":{"k":[1,2]},"nest":{"b":{"c":1}}}`},
	} {
		f, err := ParseParquet(file, readFile(t, filepath.Join("testdata", file+".parquet")))
		must(t, err)
		got := jsonRows(t, f)
		must(t, f.Close())
		for row := range want {
			if len(got) != len(want) || !strings.Contains(got[row], want[row]) {
				t.Errorf("%s: got %s, want in row %d %s", file, got, row+1, want[row])
			}
		}
	}
}

func TestListsGoOnAcrossPages(t *testing.T) {
	type row struct {
		Text  []byte  `parquet:"text"`
		Items []int32 `parquet:"items"` // a bare repeated field, as Protocol Buffers have it
	}
	var rows []row
	var want []string
	for i := range 200 {
		r := row{Text: fmt.Append(nil, i)}
		for j := range i % 90 {
			r.Items = append(r.Items, int32(i+j))
		}
		rows, want = append(rows, r), append(want, strings.ReplaceAll(fmt.Sprintf(`{"text":"%d","items":%d}`, i, r.Items), " ", ","))
	}
	var file strings.Builder
	must(t, parquet.Write(&file, rows, parquet.PageBufferSize(256), parquet.MaxRowsPerRowGroup(150)))
	f, err := ParseParquet("t", []byte(file.String()))
	must(t, err)
	if diff := cmp.Diff(want, jsonRows(t, f)); diff != "" {
		t.Error(diff)
	}
}

func TestFloat16(t *testing.T) {
	for bits, want := range map[uint16]float64{0x3c00: 1, 0x7bff: 65504, 0x0400: 0x1p-14, 0x83ff: -1023 * 0x1p-24, 0xfc00: math.Inf(-1)} {
		if got := float16(bits); got != want {
			t.Errorf("%#04x is %v, want %v", bits, got, want)
		}
	}
	if got := float16(0x7e00); !math.IsNaN(got) {
		t.Errorf("got %v, want NaN", got)
	}
}
