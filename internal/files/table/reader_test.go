package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
)

const clean = "group,y\na,1.5\nb,NA\nc,-1200\n"

// numbersOf returns column y of a table.
func numbersOf(data string) ([]float64, error) {
	t, err := Parse("t.csv", []byte(data))
	if err != nil {
		return nil, err
	}
	y, err := t.Column("y")
	if err != nil {
		return nil, err
	}
	return y.Floats()
}

func TestEveryFormGivesTheCleanTable(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	must(t, err)
	compressed := func(name string) string {
		var out bytes.Buffer
		w, err := archive.Compress(name, &out)
		must(t, err)
		_, err = io.WriteString(w, clean)
		must(t, errors.Join(err, w.Close()))
		return out.String()
	}
	group, y := Col("group", []string{"a", "b", "c"}), Nullable("y", []float64{1.5, 0, -1200}, []bool{false, true, false})

	for name, data := range map[string]string{
		"clean":                 clean,
		"Parquet":               string(written(t, group, y)),
		"pandas' row names":     string(written(t, group, y, Col("__index_level_0__", []int64{7, 2, 4}))),
		"gzip":                  compressed("t.gz"),
		"zstd":                  compressed("t.zst"),
		"UTF-16 with tabs":      utf16,
		"BOM and CRLF":          "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":       strings.TrimSpace(clean),
		"semicolons":            strings.ReplaceAll(clean, ",", ";"),
		"bars":                  strings.ReplaceAll(clean, ",", "|"),
		"Excel's hint":          "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"decimal commas":        "group;y\na;1,5\nb;\nc;-1200,0\n",
		"quoted decimal commas": "group,y\na,\"1,5\"\nb,\nc,-1200\n",
		"grouped digits":        "group;y\na;1,5\nb;#N/A\nc;-1.200,00\n",
		"grouped with commas":   "group,y\na,1.5\nb,NULL\nc,\"−1,200.0\"\n",
		"grouped with spaces":   "group;y\na;1,5\nb;\nc;-1\u00a0200\n",
		"padded and quoted":     " \"group\" , \"y\" \n a , 1.5 \n\"b\",NA\nc,-1.2e3\n",
		"other case":            strings.Replace(clean, "group,y", "Group,Y", 1),
		"title":                 "Results\n" + clean,
		"title with a comma":    "Results, final\n\n" + clean,
		"padded titles":         "Results,\nMay 2024,\n,\n" + clean,
		"titles of two cells":   "Trial;2026;\nAuthor: Ann;;\n;group;y\n1;a;1,5\n2;b;NA\n3;c;-1200\n",
		"title over semicolons": "Results, final\ngroup;y\na;1,5\nb;NA\nc;-1200\n",
		"comments":              "# model = m\n# a, b, c\ngroup,y\n# Step size = 1\na,1.5\nb,NA\nc,-1200\n# Elapsed\n",
		"NumPy's header":        "# " + clean,
		"empty rows":            "\n\ngroup,y\n\na,1.5\n,\nb,NA\n \nc,-1200\n,\n\n",
		"write.csv":             "\"\",\"group\",\"y\"\n\"1\",\"a\",1.5\n\"2\",\"b\",NA\n\"3\",\"c\",-1200\n",
		"write.table":           "group\ty\n1\ta\t1.5\n2\tb\tNA\n3\tc\t-1200\n",
		"trailing separators":   "group,y\na,1.5,\nb,NA,\nc,-1200,\n",
		"empty columns":         ",group,y,,\n,a,1.5,,\n,b,NA,,\n,c,-1200,,\n",
		"files joined":          "group,y\na,1.5\ngroup,y\nb,NA\nc,-1200\n",
	} {
		t.Run(name, func(t *testing.T) {
			y, err := numbersOf(data)
			must(t, err)
			if diff := cmp.Diff([]float64{1.5, math.NaN(), -1200}, y, cmpopts.EquateNaNs()); diff != "" {
				t.Error(diff)
			}
			table, err := Parse("t", []byte(data))
			must(t, err)
			group, err := table.Column("group")
			must(t, err)
			if !slices.Equal(group.Strings(), []string{"a", "b", "c"}) || !group.IsText() || len(table.Names()) != 2 {
				t.Errorf("groups %q, columns %q", group.Strings(), table.Names())
			}
		})
	}
}

func TestAMarkThatReadsTwoWaysFollowsTheOtherNumbers(t *testing.T) {
	for data, want := range map[string]float64{
		"x,y\na,7\nb,2.400\n":               2.4,
		"x;y\n0.5;7\n1;2.400\n":             2.4,
		"x;y\na;7\nb;2,400\n":               2.4,
		"x\ty\n0,5\t7\n1\t2,400\n":          2.4,
		"x,y\n10.100.100.100,7\nb,2.400\n":  2.4,
		"x\ty\na\t1.234.567\nb\t2.400\n":    2400,
		"x;y\na;1.035,7\nb;2.400\n":         2400,
		"x;y\na;1,234,567\nb;2,400\n":       2400,
		"x,y\na,\"1,035.7\"\nb,\"2,400\"\n": 2400,
	} {
		if y, err := numbersOf(data); err != nil || y[1] != want {
			t.Errorf("%q gave %v, %v, want %v last", data, y, err, want)
		}
	}
}

func TestDataThatAddsUpByChanceIsNoTotal(t *testing.T) {
	for _, data := range []string{
		"y\n1\n0\n2\n1\n4\n", "y\n1\n-1\n1\n-1\n1\n-1\n1\n1\n", "y\n0\n0\n0\n0\n0\n1\n1\n",
		"x,y\n1,1\n1,2\n2,2\n4,3\n8,5\n16,6\n", "y\n1\n2\n4\n8\n16\n32\n64\n128\n256\n512\n1024\n",
	} {
		if _, err := numbersOf(data); err != nil {
			t.Errorf("%q gave %v", data, err)
		}
	}
}

func TestOneColumn(t *testing.T) {
	for _, data := range []string{
		"y\n1.5\n2\n", "y\n1,5\n2\n", "y\n1,5\n2,0\n", "Heights, in m\n\ny\n1.5\n2\n", "# note\ny\n1.5\n2\n\n\n",
		"\"\",\"y\"\n\"1\",1.5\n\"2\",2\n", "\"y\"\n\"1\",1.5\n\"2\",2\n", "y,\n1.5,\n2,\n", "PAR1,y\n0,1.5\n0,2\n",
	} {
		if y, err := numbersOf(data); err != nil || !slices.Equal(y, []float64{1.5, 2}) {
			t.Errorf("%q gave %v, %v", data, y, err)
		}
	}
}

func TestTextKeepsItsQuotesAndRows(t *testing.T) {
	table, err := Parse("t.tsv", []byte("text\tlabel\n\"Hi\" she said\ta\n5\" nails, 3\tb\n#tag\ta\n\"two\n\"\"lines\"\"\"\tb\n"))
	must(t, err)
	want := []string{`"Hi" she said`, `5" nails, 3`, "#tag", "two\n\"lines\""}
	if diff := cmp.Diff(want, table.Columns()[0].Strings()); diff != "" {
		t.Error(diff)
	}
}

func TestMessagesNameThePlaceAndCause(t *testing.T) {
	for data, want := range map[string]string{
		"":                           "t.csv: the file is empty",
		"1,2\n3,4\n":                 "t.csv:1: the first row holds numbers",
		"x,yy\n1,2\n":                `no column "y"; the columns are "x", "yy"`,
		"y,y\n1,2\n":                 `t.csv:1: two columns are named "y"`,
		"x,y\n1,2\n\n3,abc\n":        `t.csv:4: "abc" in column "y" is not a number`,
		"x,y\n1,2\n3\n4,5\n":         "t.csv:3: this row has only 1 of the header's 2 cells",
		"x,y\n1,2,5\n2,3,5\n":        "t.csv:2: this row has 3 cells but the header has 2",
		"x,y\n1,\"1,200\"\n":         `t.csv:2: "1,200" in column "y" could have a decimal mark or a thousands separator`,
		"x;y\n0,5;1.200\n":           `t.csv:2: "1.200" in column "y" could have`,
		"x,y\n1,2\n\"a,2\nb,3\n":     "t.csv:3: a cell starts with a quote that is not closed",
		"x,y\n1,2\n\"a,2\nb\" c,3\n": "t.csv:3: a cell starts with a quote that is not closed",
		"x,y\n1,2\ncaf\xe9,3\n":      "t.csv:3: this is not UTF-8 text",
		"g;x;y\na;1,5;2\nb;2,25;1\nc;3;4\nSomma;6,75;7\n":                  "t.csv:5: this row holds the totals",
		"g,x,y\na,1,2\nb,2,1\nc,3,4\n,6,7\nAverage,2,2.3\nSource: lab,,\n": "t.csv:5: this row holds the totals",
		"y, kg\r\n1,9\r\n2,95\r\n":                                         "t.csv:1: this could be one column",
		"x,y\na,1\nb,2\nTotal,3\n":                                         "t.csv:4: this row of totals",
		"PK\x03\x04":                                                       "save the sheet as CSV",
		"PAR1\x15 cut short":                                               "truncated or damaged",
		"x;y\na;987\nb;1.200\n":                                            `t.csv:3: "1.200" in column "y" could have`,
		"y\n0.5\n1.234.567\n1.200\n":                                       `t.csv:4: "1.200" in column "y" could have`,
	} {
		if _, err := numbersOf(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestColumnNames(t *testing.T) {
	table, err := Parse("t.csv", []byte("sigma,Sigma,county\n1,2,3\n"))
	must(t, err)
	if c, ok := table.Lookup("Sigma"); !ok || c.Text(0) != "2" {
		t.Error("the exact name did not win")
	}
	if _, ok := table.Lookup("SIGMA"); ok {
		t.Error("an ambiguous name was matched")
	}
	if _, err := table.Column("country"); err == nil || !strings.Contains(err.Error(), `did you mean "county"?`) {
		t.Errorf("got %v, want a suggestion", err)
	}
}

func TestBatchesCoverEveryRowOnce(t *testing.T) {
	var want []string
	csv := "skip,n\n"
	for i := range 500 {
		want = append(want, fmt.Sprint(i))
		csv += fmt.Sprintf("x,%d\n", i)
	}
	parquet := string(written(t, Col("skip", want), Col("n", want)))
	for data, lastPlace := range map[string]string{csv: "t:501: here", parquet: "t, row 500: here"} {
		r, err := NewReader("t", iotest.HalfReader(strings.NewReader(data)))
		must(t, err)
		must(t, r.Select("N"))
		var got []string
		var last *Table
		for batch, err := r.Next(300); !errors.Is(err, io.EOF); batch, err = r.Next(300) {
			must(t, err)
			got, last = append(got, batch.Columns()[0].Strings()...), batch
		}
		if !slices.Equal(got, want) || last.Len() > 20 {
			t.Errorf("got %d rows, %d in the last batch", len(got), last.Len())
		}
		if got := last.Errorf(last.Len()-1, "here").Error(); got != lastPlace {
			t.Errorf("got %q, want %q", got, lastPlace)
		}
	}
}

func TestParquetFromAnotherWriter(t *testing.T) {
	_, dir := duckDB(t, nil, `COPY (SELECT -1.25 AS small, -2.5::DECIMAL(30,3) AS wide, 4000000000::UINTEGER AS unsigned,
		(-3)::TINYINT AS tiny, true AS flag, DATE '2024-02-29' AS day, [1, 2] AS list, NULL::DOUBLE AS gap, 'a' AS word, 0.5::DOUBLE AS half
		FROM range(3000)) TO 'duck.parquet' (ROW_GROUP_SIZE 2048)`)
	table, err := Parse("t", readFile(t, filepath.Join(dir, "duck.parquet")))
	must(t, err)
	var got []string
	for _, c := range table.Columns() {
		got = append(got, c.Name()+"="+c.Text(2999))
	}
	want := "small=-1.25 wide=-2.5 unsigned=4000000000 tiny=-3 flag=true day=2024-02-29 list=[1,2] gap= word=a half=0.5"
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
		t.Error(diff)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestInputPastTheLimitsIsRefused(t *testing.T) {
	for name, tail := range map[string]io.Reader{"a long row": endless('x'), "a wide row": io.LimitReader(endless(','), 2*limits.TableColumns)} {
		r, err := NewReader("t", io.MultiReader(strings.NewReader("a,b\n1,2\n3,4\n"), tail))
		if err == nil {
			_, err = r.ReadAll()
		}
		if err == nil || !strings.Contains(err.Error(), "t:4: this row") || !strings.Contains(err.Error(), "the limit") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSpreadsheetText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "-2+3": "'-2+3", "+cmd": "'+cmd", "\t=1": "'\t=1",
		"-1.5": "-1.5", "a=b": "a=b", "": "",
	} {
		if got := SpreadsheetText(text); got != want {
			t.Errorf("SpreadsheetText(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, "#\n", "# \n1\n", "a;b\n\"", ",\n,a\n", "x\r\"1\",2\r"} {
		f.Add([]byte(seed))
	}
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{",", ";", "\t", "\n", "\n", "\r", `"`, " ", "#", "# ", "a", "b", "1", "2,5", "NA", "Total"}
	for range 300 {
		var seed []byte
		for range rng.IntN(25) {
			seed = append(seed, pieces[rng.IntN(len(pieces))]...)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Parse("t", data)
		if err != nil {
			return
		}
		for _, c := range table.Columns() {
			if values, err := c.Floats(); err == nil && len(values) != table.Len() {
				t.Errorf("column %q has %d of %d rows", c.Name(), len(values), table.Len())
			}
		}
	})
}
