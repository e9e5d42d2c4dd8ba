package syntax

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// grouped writes e with parentheses around each operation.
func grouped(e Expr) string {
	switch e := e.(type) {
	case *Variable:
		return e.Name
	case *Number:
		return fmt.Sprintf("%s:%v", e.Type, e.Value)
	case *Unary:
		return "(" + e.Op + grouped(e.X) + ")"
	case *Binary:
		return "(" + grouped(e.X) + " " + e.Op + " " + grouped(e.Y) + ")"
	case *Conditional:
		return "(" + grouped(e.Cond) + " ? " + grouped(e.Then) + " : " + grouped(e.Else) + ")"
	case *Member:
		return fmt.Sprintf("%s#%d", grouped(e.X), e.Index)
	}
	return fmt.Sprintf("%T", e)
}

func TestPrecedence(t *testing.T) {
	for text, want := range map[string]string{
		"a - b - c":           "((a - b) - c)",
		"a + b * c":           "(a + (b * c))",
		"a * b .* c ./ d":     "(((a * b) .* c) ./ d)",
		`a * b \ c`:           `(a * (b \ c))`,
		"a * b %/% c":         "(a * (b %/% c))",
		"-a ^ b":              "(-(a ^ b))",
		"a ^ -b * c":          "((a ^ (-b)) * c)",
		"a ^ b .^ c":          "(a ^ (b .^ c))",
		"-a' * b":             "((-('a)) * b)",
		"a || b && c == d<-e": "(a || (b && (c == (d < (-e)))))",
		"a ? b : c ? d : e":   "(a ? b : (c ? d : e))",
		"t.1.2 * .5":          "(t#0#1 * real:0.5)",
		"1_000 + 1e3 + 2.":    "((int:1000 + real:1000) + real:2)",
	} {
		e, err := ParseExpr("e", text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := grouped(e); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestErrorPointsAtItsPlace(t *testing.T) {
	_, err := Parse("m.stan", "\uFEFFmodel {\r\n\t/* é */ x = );\r\n}", nil)
	want := `m.stan:2:14: expected an expression, found ")"
     /* é */ x = );
                 ^`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestInclude(t *testing.T) {
	files := map[string]string{
		"a":    "real a;\n#include <b>",
		"b":    "real b;",
		"bad":  "\nreal 1;",
		"loop": "#include loop",
		"fork": strings.Repeat("#include none\n", limits.StanIncludes),
		"none": "",
	}
	include := func(path string) (string, string, error) {
		if text, ok := files[path]; ok {
			return path, text, nil
		}
		return "", "", fs.ErrNotExist
	}
	p, err := Parse("m", "data {\n  #include \"a\" // two variables\n}", include)
	if err != nil {
		t.Fatal(err)
	}
	if decls := p.Decls(Data); len(decls) != 2 || decls[1].Position().String() != "b:1:6" || len(p.Warnings) > 0 {
		t.Errorf("got declarations %v and warnings %v", decls, p.Warnings)
	}
	// A brace may start an array or a block, so what follows it is scanned twice.
	p, err = Parse("m", "model { {\n#include a\n} }", include)
	if err != nil || strings.Count(p.Text(), "real a;") != 1 || strings.Count(p.Text(), "real b;") != 1 {
		t.Errorf("an include at the start of a block is not spliced once: %v", err)
	}
	for path, want := range map[string]string{
		"bad":    "bad:2:6: expected a name",
		"loop":   "loop:1:1: loop includes itself",
		"absent": `m:2:1: cannot include "absent": file does not exist`,
		"fork":   "includes",
	} {
		if _, err := Parse("m", "data {\n#include "+path+"\n}", include); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const deep = 100_000
	for _, c := range []struct{ start, repeated, want string }{
		{"model { x = ", "(", "nests"},
		{"model { x = ", "-", "nests"},
		{"model { x = ", "f(", "nests"},
		{"model { x = ", "a[", "nests"},
		{"model { x = ", "a ^ ", "nests"},
		{"model { x = ", "a ? b : ", "nests"},
		{"model { ", "{", "nests"},
		{"model { ", "if (a) ", "nests"},
		{"data { ", "tuple(", "nests"},
		{"", strings.Repeat(" ", 50), "larger than"},
	} {
		_, err := Parse("m", c.start+strings.Repeat(c.repeated, deep), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 500 {
			t.Errorf("%s%s...: got %.600v, want a short error with %q", c.start, c.repeated, err, c.want)
		}
	}
}
