package eval

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A writer writes a random program, whose branches and indexes depend on parameters.
type writer struct {
	*rand.Rand
	loops      int
	inFunction bool
}

func (w *writer) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) index() string {
	if w.loops > 0 && w.IntN(2) == 0 {
		return fmt.Sprint("i", w.IntN(w.loops))
	}
	return w.oneOf("1", "2", "6", "k", "k + 1")
}

func (w *writer) scalar(depth int) string {
	if depth == 0 {
		return w.oneOf("a", "s", "0.7", "v["+w.index()+"]", "w["+w.index()+"]")
	}
	x, y := w.scalar(depth-1), w.scalar(w.IntN(depth))
	choices := []string{
		"(" + x + " + " + y + ")", "(" + x + " - " + y + ")", "(sin(" + x + ") * " + y + ")", "(" + x + " / (2 + inv_logit(" + y + ")))",
		"log_sum_exp(" + x + ", " + y + ")", "(" + x + " > 0.31 ? log(" + x + ") : " + y + ")",
		"tanh(dot_product(v, " + w.vector(depth-1) + "))", "log_sum_exp(" + w.vector(depth-1) + ")",
	}
	if !w.inFunction {
		choices = append(choices, "f("+x+", v, k)")
	}
	return w.oneOf(choices...)
}

func (w *writer) vector(depth int) string {
	if depth == 0 {
		return w.oneOf("v", "w", "w[{6, 5, k, 1, 1, 2}]", "linspaced_vector(6, -1, 2)")
	}
	x := w.vector(depth - 1)
	return w.oneOf("("+x+" + "+w.scalar(depth-1)+")", "(inv_logit("+x+") .* v)", "append_row("+x+"[4:], v[:3])", "cumulative_sum(softmax("+x+"))")
}

func (w *writer) condition() string {
	test := w.oneOf(w.scalar(1)+" > 0.123", "k == "+w.index(), w.index()+" < 3")
	return w.oneOf(test, test, "!("+test+") || a < -0.2", test+" && v[2] > a")
}

func (w *writer) statements(depth int) string {
	var b strings.Builder
	for range 1 + w.IntN(3) {
		b.WriteString(w.statement(depth) + "\n")
	}
	return b.String()
}

func (w *writer) statement(depth int) string {
	switch kind := w.IntN(11); {
	case kind < 2 && depth > 0:
		return "if (" + w.condition() + ") {\n" + w.statements(depth-1) + "} else {\n" + w.statements(depth-1) + "}"
	case kind < 4 && depth > 0:
		header := fmt.Sprintf("for (i%d in %s:%s) {\n", w.loops, w.oneOf("1", "1", "k"), w.oneOf("1", "3", "6", "k + 1"))
		w.loops++
		defer func() { w.loops-- }()
		return header + w.statements(depth-1) + "}"
	case kind == 4 && w.loops > 0:
		return "if (" + w.condition() + ") " + w.oneOf("break;", "continue;")
	case kind == 5 && w.inFunction:
		return "if (" + w.condition() + ") return " + w.scalar(1) + ";"
	case kind == 6 && !w.inFunction:
		return w.oneOf(w.scalar(1), w.vector(1)) + " ~ " + w.oneOf("normal(s, exp(a))", "student_t(4, w, 2)") + ";"
	case kind == 7:
		return w.oneOf("w = sin("+w.vector(2)+");", "w[2:3] = w[1:2];", `if (v[1] > 1.5 && a > 0) reject("no");`)
	case kind == 8:
		return fmt.Sprintf("w[%d] = sin(%s);", 1+w.IntN(6), w.scalar(2))
	}
	return "s = 0.5 * s + 0.2 * sin(" + w.scalar(2) + ");" // damped, as chaos would magnify rounding
}

func randomProgram(seed uint64) string {
	const locals = "real s = a;\nvector[6] w = v;\n"
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 0)), inFunction: true}
	function := "functions { real f(real a, vector v, int k) {\n" + locals + w.statements(2) + "return s + w[3];\n} }\n"
	w.inFunction = false
	return function + "parameters { real a; vector[6] v; int<lower=1, upper=5> k; }\n" +
		"model {\n" + locals + w.statements(3) + "target += s + sum(w);\n}\n"
}

func TestRandomProgramsMatchThePlainEvaluator(t *testing.T) {
	const programs, points = 200, 6
	accepted := 0
	for seed := range uint64(programs) {
		compiled, n := comparePaths(t, randomProgram(seed), points)
		if accepted += n; !compiled {
			t.Errorf("seed %d took the slow path:\n%s", seed, randomProgram(seed))
		}
	}
	if accepted < programs*points/2 {
		t.Errorf("only %d points were accepted", accepted)
	}
}
