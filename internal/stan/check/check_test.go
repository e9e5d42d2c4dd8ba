package check

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// programs returns the cases in a file, each padded so that it keeps its line numbers.
func programs(t testing.TB, name string) []string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	cases, line := strings.Split(string(text), "\n---"), 0
	for i, c := range cases {
		cases[i] = strings.Repeat("\n", line) + c
		line += strings.Count(c, "\n") + 1
	}
	return cases
}

func compile(name, text string) (*syntax.Program, error) {
	p, err := syntax.Parse(name, text, nil)
	if err != nil {
		return nil, err
	}
	return p, Program(p, standard.Table())
}

func TestErrors(t *testing.T) {
	for _, text := range programs(t, "errors.stan") {
		before, want, _ := strings.Cut(text, "// want: ")
		want, _, _ = strings.Cut(want, "\n")
		want, line := strings.TrimSpace(want), 1+strings.Count(before, "\n")
		_, err := compile("errors.stan", text)
		if got, ok := errors.AsType[*syntax.Error](err); !ok || got.Pos.Line() != line || !strings.Contains(got.Msg, want) {
			t.Errorf("errors.stan:%d: want %q, got %v", line, want, err)
		}
	}
}

func TestValidPrograms(t *testing.T) {
	for name, warnings := range map[string]int{"modern.stan": 0, "old.stan": 1} {
		for i, text := range programs(t, name) {
			if p, err := compile(name, text); err != nil {
				t.Error(err)
			} else if len(p.Warnings) != warnings {
				t.Errorf("%s, case %d: want %d warnings, got %v", name, i+1, warnings, p.Warnings)
			}
		}
	}
}

func TestExpr(t *testing.T) {
	vars := []Var{{"n", types.Type{Base: types.Int, Dims: 1}}, {"m", types.Type{Base: types.Matrix, Dims: 1}}}
	for text, want := range map[string]string{
		"m[1]":                      "matrix",
		"m[1, 2]":                   "row_vector",
		"m[1, :, 2]":                "vector",
		"m[n, 2, n]":                "array[] row_vector",
		"m[:, 2, 3]":                "array[] real",
		"m[1, 2, 3] > 0":            "int",
		"n[1] / 2":                  "int",
		"n[1] ^ 2":                  "real",
		"abs(n)":                    "array[] int",
		"fabs(n)":                   "array[] real",
		"if_else(1, 2, 3)":          "real",
		"{(1, 2.0), (1.5, 2)}":      "array[] tuple(real, real)",
		"n[1] ? n : {1.5}":          "array[] real",
		"m[1, 1] / m[2] * m[1, 1]'": "real",
	} {
		e, err := syntax.ParseExpr("e", text)
		if err == nil {
			e, err = Expr(e, vars, standard.Table())
		}
		if err != nil {
			t.Error(err)
		} else if got := typeOf(e).String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestLongChains(t *testing.T) {
	sum := func(terms int) string { return "model { target += 1" + strings.Repeat(" + 1", terms-1) + "; }" }
	if _, err := compile("m", sum(limits.StanExprHeight)); err != nil {
		t.Error(err)
	}
	if _, err := compile("m", sum(limits.StanExprHeight+1)); err == nil || !strings.Contains(err.Error(), "use a loop") {
		t.Errorf("got %v, want advice to use a loop", err)
	}
}

// FuzzCompile holds that any text is accepted or gets an error with a place, and never panics.
func FuzzCompile(f *testing.F) {
	for _, name := range []string{"errors.stan", "modern.stan", "old.stan"} {
		for _, text := range programs(f, name) {
			f.Add(strings.TrimSpace(text))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := compile("f", text); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("an error with no place: %v", err)
		}
	})
}
