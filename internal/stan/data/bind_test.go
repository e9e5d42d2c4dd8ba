package data

import (
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	groupModel = `data { int N; int J; array[N] int<lower=1, upper=J> county; vector[N] y; }
		parameters { vector[J] a; }`
	ordinalModel = `data { int N; int K; array[N] int<lower=1, upper=K> y; } parameters { ordered[K - 1] c; }
		model { for (n in 1:N) target += ordered_logistic_lpmf(y[n] | 0, c); }`
	groupTable = "County,y,note\nPine,1.5,\nAnoka,NA,x\nCook,2,\nPine,-3,\n"
)

// files makes Files from names and contents in turn.
func files(pairs ...string) (list []File) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, File{pair[0], []byte(pair[1])})
	}
	return list
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // to memory
	_ = w.Close()
	return packed.String()
}

func parquetOfEveryType(t *testing.T) string {
	content, err := os.ReadFile("../../files/table/testdata/pyarrow.parquet")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

type bindCase struct {
	name, model string
	files       []File
	options     Options
	want        string
}

func (c bindCase) run(t *testing.T) (string, error) {
	t.Helper()
	if !strings.HasPrefix(c.model, "data") {
		c.model = "data {" + c.model + "}"
	}
	p := parse(t, c.model)
	bound, err := Bind(p, c.files, c.options)
	if err != nil {
		return "", err
	}
	return readAll(p, bound.JSON)
}

var drop = Options{DropMissing: true}

func TestBind(t *testing.T) {
	for _, c := range []bindCase{
		{"text becomes codes after gaps are dropped", groupModel, files("d.csv", groupTable), drop,
			"N=[3] J=[2] county=[2 1 2] y=[1.5 2 -3]"},
		{"a number among names is a name", groupModel, files("d.csv", "county,y\nb,1\n1860,2\na,3\n"), Options{},
			"N=[3] J=[3] county=[3 1 2] y=[1 2 3]"},
		{"TRUE and FALSE are numbers", "int N; array[N] int y;", files("d.csv", "y\nTRUE\nFALSE\n"), Options{}, "N=[2] y=[1 0]"},
		{"numeric codes set their bound", groupModel, files("d.tsv", "county\ty\n3\t1\n1\t2\n"), Options{},
			"N=[2] J=[3] county=[3 1] y=[1 2]"},
		{"columns make a matrix", "int N; int K; matrix[N, K] X; array[N] row_vector[2] Z;", files("d.csv", "a,b\n1,2\n3,Inf\n"),
			Options{Columns: map[string][]string{"X": {"b", "a"}, "Z": {"a", "b"}}}, "N=[2] K=[2] X=[2 +Inf 1 3] Z=[1 2 3 +Inf]"},
		{"two variables share their codes", "int N; int T; array[N] int<upper=T> home, away;", files("d.csv", "home,away\nb,c\na,b\n"), Options{},
			"N=[2] T=[3] home=[2 1] away=[3 2]"},
		{"a binary outcome is coded from 0", "int N; array[N] int<lower=0, upper=1> y;", files("d.csv", "y\nyes\nno\n"), Options{},
			"N=[2] y=[1 0]"},
		{"a column n is not the size N", "int N; array[N] int n;", files("d.csv", "n\n5\n5\n"), Options{},
			"N=[2] n=[5 5]"},
		{"scalars come from JSON or a constant column", "int N; vector[N] y; real s; real t;", files("d.csv", "y,s\n1,7\n2,7\n", "p.json", "{\"t\":\n 0.5}"), Options{},
			"N=[2] y=[1 2] s=[7] t=[0.5]"},
		{"a table of groups is put in the order of the codes", "int N; int J; array[N] int<upper=J> county; vector[N] y; vector[J] u;",
			files("g.csv", "county,u\nPine,10\nAnoka,20\nCook,30\n", "d.csv", groupTable), drop,
			"N=[3] J=[2] county=[2 1 2] y=[1.5 2 -3] u=[30 10]"},
		{"so is one whose groups are numbers", "int N; int J; array[N] int<lower=1, upper=J> county; vector[J] u;",
			files("g.csv", "county,u\n2,20\n1,10\n", "d.csv", "county\n1\n2\n2\n"), Options{}, "N=[3] J=[2] county=[1 2 2] u=[10 20]"},
		{"new data keeps the earlier codes", groupModel, files("d.csv", "county,y\nPine,1\n"), Options{Earlier: Labels{Levels: map[string][]string{"J": {"Cook", "Pine"}}}},
			"N=[1] J=[2] county=[2] y=[1]"},
		{"JSON Lines is a table, whose lists make a matrix", "int N; int K; matrix[N, K] X; array[N] int g;",
			files("pipe", `{"X": [1, 2], "g": "NA"}`+"\r"+`{"g": "DE", "X": [3, 4]}`), Options{}, "N=[2] K=[2] X=[1 3 2 4] g=[2 1]"},
		{"so is a list of records", "int N; vector[N] y;", files("d.json", `[{"y": 1}, {"y": NaN}, {"y": 3}]`), drop, "N=[2] y=[1 3]"},
		{"so is one record, by its file's name", "int N; vector[N] y;", files("d.jsonl", `{"y": 1}`), Options{}, "N=[1] y=[1]"},
		{"compressed JSON is not a table", "int N; vector[N] y;", files("d.json.gz", gzipped(`{"N": 2, "y": [1, 2]}`)), Options{}, "N=[2] y=[1 2]"},
		{"Parquet's unsigned ints, decimals, dates and times", "int N; array[N] int u8, date, local, flag, text; vector[N] u32, half;",
			files("t", parquetOfEveryType(t)), drop, "N=[2] u8=[255 0] date=[1 2] local=[1 2] flag=[1 0] text=[1 2] u32=[4.294967295e+09 0] half=[-1.5 5.960464477539063e-08]"},
		{"an accent is the same, composed or not", groupModel, files("d.csv", "county,y\nJose\u0301,1\nJosé,2\nAl,3\n"), Options{},
			"N=[3] J=[2] county=[2 2 1] y=[1 2 3]"},
		{"dates are coded in order of time", groupModel, files("d.csv", "county,y\n3/14/2024,1\n3/2/2024,2\n12/1/2023,3\n"), Options{},
			"N=[3] J=[3] county=[3 2 1] y=[1 2 3]"},
		{"and so are months", groupModel, files("d.csv", "county,y\nApr,1\nJan,2\nFeb,3\n"), Options{}, "N=[3] J=[3] county=[3 1 2] y=[1 2 3]"},
		{"amounts may name groups", groupModel, files("d.csv", "county,y\n5%,1\n0%,2\n"), Options{}, "N=[2] J=[2] county=[2 1] y=[1 2]"},
		{"grades say their order", ordinalModel, files("d.csv", "y\nB\nA\nC\n"), Options{}, "N=[3] K=[3] y=[2 1 3]"},
		{"JSON files merge", "int a; int b;", files("a.json", `{"a": 1}`, "b", ` {"a": 1, "b": 2}`), Options{}, "a=[1] b=[2]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, err := c.run(t); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestBindErrors(t *testing.T) {
	columns := func(variable string, names ...string) Options {
		return Options{Columns: map[string][]string{variable: names}}
	}
	for _, c := range []bindCase{
		{"gap", groupModel, files("d.csv", groupTable), Options{}, `d.csv:3: column "y" has no value; fill it in, or set missing: drop`},
		{"only gaps", groupModel, files("d.csv", "county,y\na,NA\nb,NaN\n"), drop, "every row has a gap"},
		{"no column", groupModel, files("d.csv", "countyy,y\na,1\n"), Options{}, `no column "county" (did you mean "countyy"?)`},
		{"wrong column", groupModel, files("d.csv", groupTable), columns("y", "log_y"), `no column "log_y"`},
		{"wrong variable", groupModel, files("d.csv", groupTable), columns("conty", "County"), `no variable "conty" (did you mean "county"?)`},
		{"two columns for a vector", groupModel, files("d.csv", groupTable), columns("y", "y", "note"), "takes one column, got 2"},
		{"size given otherwise", groupModel, files("d.csv", groupTable, "n.json", `{"N": 4}`), drop, "N must be 3, because d.csv has 3 rows that are used; but it is 4, because n.json gives it"},
		{"given twice", groupModel, files("d.csv", groupTable, "y.json", `{"y": [1]}`), drop, "y is given twice"},
		{"out of bounds", "int N; vector<lower=0>[N] y;", files("d.csv", groupTable), drop, `d.csv:5: y[3] is -3 in column "y", but it must be at least 0`},
		{"a word among numbers", groupModel, files("d.csv", "county,y\n1,1\n?,2\n2,3\n"), Options{}, `d.csv:3: "?" in column "county" is not a number`},
		{"fraction", "int N; array[N] int y;", files("d.csv", groupTable), drop, "d.csv:2: y[1] is 1.5"},
		{"text as reals", "int N; vector[N] county;", files("d.csv", groupTable), drop, "text binds to an array of ints"},
		{"one answer of two", "int N; array[N] int<lower=0, upper=1> y;", files("d.csv", "y\nyes\nyes\n"), Options{}, "1 different values"},
		{"scalar varies", "real y;", files("d.csv", groupTable), Options{}, `d.csv:4: y is one number, but column "y" holds both 1.5 and 2`},
		{"a number of trials is not guessed", "int N; int n; array[N] int<lower=1, upper=n> y;", files("d.csv", "y\n1\n2\n"), Options{}, "no value for n"},
		{"new group", groupModel, files("d.csv", "county,y\nLake,1\n"), Options{Earlier: Labels{Levels: map[string][]string{"J": {"Cook"}}}}, `d.csv:2: "Lake" in column "county" was not in the data`},
		{"group with no row", "int N; int J; array[N] int<upper=J> county; vector[N] y; vector[J] u;", files("d.csv", groupTable, "g.csv", "name,u\nPine,1\n"), drop, `no complete row for the group "Cook"`},
		{"groups with no names", "int N; int J; array[N] int<upper=J> county; vector[J] u;", files("d.csv", groupTable, "g.csv", "u\n1\n2\n3\n"), drop, "which row is which group"},
		{"a numbered group is dropped", "int N; int J; array[N] int<lower=1, upper=J> county; vector[J] u;",
			files("g.csv", "county,u\n1,NA\n2,20\n3,30\n", "d.csv", "county\n1\n2\n2\n1\n"), drop, `g.csv:3: column "county" has "2" where group 1 was due`},
		{"misaligned by dropping", "int N; vector[N] x, y;", files("x.csv", "x\n1\nNA\n", "y.csv", "y\nNA\n2\n"), drop, "misalign"},
		{"counts with commas are not names", "int N; array[N] int y;", files("d.tsv", "y\tg\n1,200\ta\n3,400\tb\n15\tc\n"), Options{}, `d.tsv:2: "1,200" in column "y" could have`},
		{"nor are sums of money", "int N; array[N] int y;", files("d.csv", "y\n$12\n$7\n"), Options{}, `d.csv:2: "$12" in column "y" is not a number`},
		{"day or month first", groupModel, files("d.csv", "county,y\n01/02/2024,1\n02/01/2024,2\n"), Options{}, "could be the earlier"},
		{"words as an ordered outcome", ordinalModel, files("d.csv", "y\nlow\nmedium\nhigh\n"), Options{}, "do not say their order"},
		{"lists for a vector", "int N; vector[N] y;", files("d.jsonl", `{"y": [1, 2]}`), Options{}, `column "y" holds lists`},
		{"ragged lists", "int N; matrix[N, 2] y;", files("d.jsonl", "{\"y\": [1, 2]}\n{\"y\": [1]}"), Options{}, "d.jsonl:2: the list in column"},
		{"an id past 32 bits", "int N; array[N] int u64;", files("t", parquetOfEveryType(t)), drop, "u64[1] is 18446744073709551611"},
		{"R dump", "int N;", files("d.data.R", "N <- one"), Options{}, "R's dump format"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := c.run(t); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestLabels(t *testing.T) {
	p := parse(t, `data { int N, J, K; array[N] int<lower=1, upper=J> county; matrix[N, K] X; }
		parameters { matrix[J, K] b; vector[N] e; }`)
	bound, err := Bind(p, files("d.csv", groupTable), Options{Columns: map[string][]string{"X": {"y"}}, DropMissing: true})
	if err != nil {
		t.Fatal(err)
	}
	l := bound.Labels
	got := []string{l.Column("b[2,1]"), l.Column("e[2]"), l.Column("lp__"), l.Code("county", 1), l.Code("N", 3)}
	if want := []string{"b[Pine,y]", "e[2]", "lp__", "Cook", "3"}; !slices.Equal(got, want) || bound.Dropped != 1 {
		t.Errorf("got %q with %d rows dropped, want %q with 1", got, bound.Dropped, want)
	}
}

func TestGroupsThatLookAlikeAreNoted(t *testing.T) {
	for _, twin := range []string{"josé", "José."} {
		bound, err := Bind(parse(t, groupModel), files("d.csv", "county,y\nJosé,1\n"+twin+",2\n"), Options{})
		if err != nil || !strings.Contains(strings.Join(bound.Warnings, "\n"), `column "county" has both`) {
			t.Errorf("%q: got %+v, %v", twin, bound, err)
		}
	}
}

// FuzzBind holds that whatever a table binds to reads back under the same declarations.
func FuzzBind(f *testing.F) {
	f.Add([]byte(groupTable))
	f.Add([]byte("county;y;N\n2;1,5;2\n1;Inf;2\n"))
	p := parse(f, groupModel)
	f.Fuzz(func(t *testing.T, content []byte) {
		bound, err := Bind(p, []File{{"d.csv", content}}, drop)
		if err != nil || slices.Equal(bound.JSON, content) {
			return
		}
		if _, err := readAll(p, bound.JSON); err != nil {
			t.Errorf("%s: %v", bound.JSON, err)
		}
	})
}

func BenchmarkMillionRows(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	content := []byte("county,y\n")
	for range 1_000_000 {
		content = fmt.Appendf(content, "county %d,%v\n", rng.IntN(1000), rng.NormFloat64())
	}
	p, list := parse(b, groupModel), []File{{"d.csv", content}}
	bound, err := Bind(p, list, Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Run("bind", func(b *testing.B) {
		for b.Loop() {
			if _, err = Bind(p, list, Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, err = readValues(p, bound.JSON); err != nil {
				b.Fatal(err)
			}
		}
	})
}
