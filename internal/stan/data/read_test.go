package data

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/syntax"
)

func parse(t testing.TB, source string) *syntax.Program {
	t.Helper()
	p, err := syntax.Parse("m.stan", source, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// readValues reads the data block, whose sizes are numbers or earlier variables.
func readValues(p *syntax.Program, content []byte) (map[string]Value, error) {
	set, err := ParseJSON("d.json", content)
	if err != nil {
		return nil, err
	}
	values := map[string]Value{}
	size := func(e syntax.Expr) int {
		if n, ok := literal(e); ok {
			return int(n)
		}
		return int(values[variableName(e)].Elems[0])
	}
	for _, d := range p.Decls(syntax.Data) {
		if values[d.Name], err = set.Read(d, size); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// readAll shows each value of the data block.
func readAll(p *syntax.Program, content []byte) (string, error) {
	values, err := readValues(p, content)
	var shown []string
	for _, d := range p.Decls(syntax.Data) {
		shown = append(shown, d.Name+"="+show(values[d.Name]))
	}
	return strings.Join(shown, " "), err
}

func show(v Value) string {
	if v.Fields == nil {
		return fmt.Sprint(v.Elems)
	}
	var members []string
	for _, field := range v.Fields {
		members = append(members, fmt.Sprint(field.Dims)+show(field))
	}
	return "(" + strings.Join(members, " ") + ")"
}

var readCases = []struct{ decls, json, want string }{
	{"int a; int b; int c;", `{"a": 2.0, "b": 1e+06, "c": true, "unused": {"x": ["\"", null]}}`, "a=[2] b=[1e+06] c=[1]"},
	{"vector[5] x;", `{"x": [NaN, "NaN", Inf, "-Infinity", -inf]}`, "x=[NaN NaN +Inf -Inf -Inf]"},
	{"vector[1] x; matrix[2, 1] m; int n;", `{"x": 3, "m": [1, 2], "n": [4]}`, "x=[3] m=[1 2] n=[4]"},
	{"matrix[3, 0] a; matrix[2, 0] b; array[0] vector[2] c;", `{"a": [], "b": [[], []]}`, "a=[] b=[] c=[]"},
	{"array[2] matrix[2, 3] m;", `{"m": [[[1,2,3],[4,5,6]], [[7,8,9],[10,11,12]]]}`, "m=[1 4 2 5 3 6 7 10 8 11 9 12]"},
	{"array[2, 2] int a;", "\uFEFF{\r\n\"a\": [[1, 2], [3, 4]]}\r\n", "a=[1 2 3 4]"},
	{"array[2] tuple(int, vector[2]) t;", `{"t": [{"1": 1, "2": [2, 3]}, {"2": [5, 6], "1": 4}]}`, "t=([2][1 4] [2 2][2 3 5 6])"},
	{"", "", ""},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		if got, err := readAll(parse(t, "data {"+c.decls+"}"), []byte(c.json)); err != nil || got != c.want {
			t.Errorf("%s from %s: got %s, %v; want %s", c.decls, c.json, got, err, c.want)
		}
	}
}

func TestReadErrors(t *testing.T) {
	for _, c := range []struct{ decls, json, want string }{
		{"real sigma;", `{"Sigma": 1}`, `no value for sigma (did you mean "Sigma"?`},
		{"int n;", `{"n": 3e9}`, "n is 3e9, which is past the range of an int"},
		{"array[2, 2] int a;", "{\"a\": [[1, 2],\n [3, 4.5]]}", "d.json:2: a[2,2] is 4.5, but it must be a whole number\n  declared at m.stan:1:23: data {array[2, 2] int a;}"},
		{"int n;", `{"n": NaN}`, "whole number"},
		{"vector[2] y;", `{"y": [1, null]}`, "y[2] is null, but Stan has no missing values"},
		{"vector[2] y;", `{"y": [1, "2"]}`, "take away the quotes"},
		{"vector[2] y;", `{"y": [1, 1e999]}`, "y[2] is 1e999"},
		{"vector[2] y;", `{"y": [1, 2, 3]}`, "y has size 3, but its declared size is 2"},
		{"vector[2] y;", `{"y": []}`, "y has size 0"},
		{"vector[2] y;", `{"y": 1}`, "y must be a list of 2"},
		{"vector[2] y;", `{"y": [[1, 2], 3]}`, "y[1] must be one number"},
		{"matrix[2, 3] m;", `{"m": [[1, 2], [3, 4], [5, 6]]}`, "m[1] has size 2, but its declared size is 3; this matrix is a list of 2 rows"},
		{"matrix[2000000000, 2000000000] m;", `{"m": [[1]]}`, "m[1] has size 1"},
		{"int N; vector[N] y;", `{"N": -1, "y": []}`, "negative size"},
		{"tuple(int, int) t;", `{"t": {"1": 1}}`, `keys "1" to "2"`},
		{"array[1] tuple(int, int) t;", `{"t": [{"1": 1, "2": 0.5}]}`, "t[1].2 is 0.5"},
		{"", `{"a": 1, "a": 2}`, `"a" is given twice`},
		{"", `{"a": [1, 2,]}`, "no comma before"},
		{"", "{\n\"a\": 1,\n\n}", ":2: JSON allows no comma before"},
		{"", `{'a': 1}`, "double quotes"},
		{"", `{"a": [1, 2`, "cut short"},
		{"", `{"a": 1} {"a": 2}`, "expected the end of the file"},
		{"", `[{"a": 1}]`, "expected one JSON object"},
		{"", `{"a": ` + strings.Repeat("[", 1e6), "nests more than"},
	} {
		if _, err := readAll(parse(t, "data {"+c.decls+"}"), []byte(c.json)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s from %.50s: got %v, want %q", c.decls, c.json, err, c.want)
		}
	}
}

// FuzzRead holds that a value that is read has exactly its declared number of elements.
func FuzzRead(f *testing.F) {
	var decls []*syntax.Decl
	for _, c := range readCases {
		f.Add([]byte(c.json))
		decls = append(decls, parse(f, "data {"+c.decls+"}").Decls(syntax.Data)...)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		set, err := ParseJSON("d.json", content)
		if err != nil {
			return
		}
		for _, d := range decls {
			v, err := set.Read(d, func(e syntax.Expr) int { n, _ := literal(e); return int(n) })
			if err == nil && !filled(v) {
				t.Errorf("%s: got %+v", d.Name, v)
			}
		}
	})
}

func filled(v Value) bool {
	n := 1
	for _, d := range v.Dims {
		n *= d
	}
	for _, field := range v.Fields {
		if !filled(field) {
			return false
		}
	}
	return v.Fields != nil || len(v.Elems) == n
}
