package eval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A writer writes a random program, whose branches and indexes depend on parameters.
type writer struct {
	*rand.Rand
	loops      int
	inFunction bool
	// dynamic adds what a trace cannot unroll, and whiles counts those loops.
	dynamic bool
	whiles  int
	random  bool // it may call _rng functions, and not add to the target
}

func (w *writer) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) index() string {
	if w.loops > 0 && w.IntN(2) == 0 {
		return fmt.Sprint("i", w.IntN(w.loops))
	}
	if w.dynamic && w.IntN(4) == 0 {
		return w.oneOf("1 + (s > 0)", "(k * 7) % 5 + 1", "(k + 6) %/% 2", "max(k - 2, 1)", "size(w)")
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
	if w.dynamic {
		choices = append(choices, "fold("+x+", w)", "sum(sin(w[1:"+w.index()+"]))", "m["+w.index()+", 2]", "fmax("+x+", -"+y+")",
			"normal_lpdf(sin("+x+") | 0.5, 1 + inv_logit("+y+"))", "log1p(square("+x+"))",
			"bell("+x+", "+w.index()+")", "sin(distance(m["+w.index()+"], m[2] * "+x+"))", "gap(stack[2, "+w.index()+"], m["+w.index()+"])", "tanh(sum(stack[1 + (s > 0)] * m[1]'))")
	}
	if w.random && !w.inFunction {
		choices = append(choices, "normal_rng("+x+", 1)", "w[categorical_logit_rng(v)]")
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

func (w *writer) dynamicStatement(depth int) string {
	switch kind := w.IntN(6); {
	case kind < 2 && depth > 0:
		counter := fmt.Sprint("n", w.whiles)
		w.whiles++
		body := w.statements(depth-1) + "if (" + w.condition() + ") " + w.oneOf("break;", "continue;") + "\n" + w.statement(0)
		if kind == 0 {
			return fmt.Sprintf("for (%s in 1:40) {\nif (%[1]s > 2 + 3 * inv_logit(s)) break;\n%s}", counter, body)
		}
		return fmt.Sprintf("{ int %s = 0; while (%[1]s < 4 && (%s)) {\n%[1]s += 1;\n%[3]s} }", counter, w.condition(), body)
	case kind == 2:
		return fmt.Sprintf("{ vector[%s] u; for (j in 1:rows(u)) u[j] = sin(j * s); for (x in u) s += x / 8; }", w.index())
	case kind == 3:
		return fmt.Sprintf("m[%s][2] = sin(%s);", w.index(), w.scalar(1))
	}
	return fmt.Sprintf("w[%s] = sin(%s);", w.index(), w.scalar(1))
}

func (w *writer) statement(depth int) string {
	if w.dynamic && w.IntN(3) == 0 {
		return w.dynamicStatement(depth)
	}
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
	case kind == 6 && !w.inFunction && !w.random:
		return w.oneOf(w.scalar(1), w.vector(1)) + " ~ " + w.oneOf("normal(s, exp(a))", "student_t(4, w, 2)") + ";"
	case kind == 7:
		return w.oneOf("w = sin("+w.vector(2)+");", "w[2:3] = w[1:2];", `if (v[1] > 1.5 && a > 0) reject("no");`)
	case kind == 8:
		return fmt.Sprintf("w[%d] = sin(%s);", 1+w.IntN(6), w.scalar(2))
	}
	return "s = 0.5 * s + 0.2 * sin(" + w.scalar(2) + ");" // damped, as chaos would magnify rounding
}

const (
	randomLocals = "real s = a;\nvector[6] w = v;\nmatrix[6, 2] m = append_col(v, -v);\narray[2] matrix[6, 2] stack = {m, sin(m + 1)};\n"
	randomInputs = "parameters { real a; vector[6] v; int<lower=1, upper=5> k; }\n"
)

func (w *writer) functions() string {
	w.inFunction = true
	defer func() { w.inFunction = false }()
	return "functions {\nreal fold(real x, vector v) { return abs(x) < 0.4 ? x : sin(v[2]) * fold(x / -3, v); }\n" +
		"real gap(row_vector a, row_vector b) { return tanh(dot_self(a - b) + a[1]); }\n" +
		"real bell(real x, int k) { return exp(normal_lpdf(sin(x) | k %/% 2, k)); }\n" +
		"real f(real a, vector v, int k) {\n" + randomLocals + w.statements(2) + "return s + w[3];\n} }\n"
}

func TestRandomProgramsMatchThePlainEvaluator(t *testing.T) {
	const programs, points = 300, 6
	accepted := 0
	for seed := range uint64(programs) {
		w := &writer{Rand: rand.New(rand.NewPCG(seed, 0)), dynamic: seed%2 == 1}
		source := w.functions() + randomInputs + "model {\n" + randomLocals + w.statements(3) + "target += s + sum(w) + sum(m);\n}\n"
		compiled, n := comparePaths(t, source, points)
		if !compiled {
			t.Errorf("seed %d was not traced:\n%s", seed, source)
		}
		accepted += n
	}
	if accepted < programs*points/2 {
		t.Errorf("only %d points were accepted", accepted)
	}
}

func TestScriptsDrawWhatThePlainEvaluatorDraws(t *testing.T) {
	for seed := range uint64(150) {
		w := &writer{Rand: rand.New(rand.NewPCG(seed, 1)), dynamic: true, random: true}
		source := w.functions() + randomInputs + "generated quantities {\n" + randomLocals + "for (once in 1:1) {\n" + w.statements(3) + "} }\n"
		var rows [2][]float64
		var errs [2]error
		for i, plain := range []bool{false, true} {
			m, err := loadWith(Options{Plain: plain}, source, nil)
			if err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
			r := rand.New(rand.NewPCG(seed, 2))
			rows[i] = make([]float64, len(m.Columns))
			errs[i] = m.PlainOutputs().NewOutput(nil).Draw(rows[i], randomInput(m, r), r)
		}
		same := func(a, b float64) bool { return near(a, b, 1e-12) || math.IsNaN(a) && math.IsNaN(b) }
		if !slices.EqualFunc(rows[0], rows[1], same) || fmt.Sprint(errs[0]) != fmt.Sprint(errs[1]) {
			t.Fatalf("the draw is\n%v %v, but plainly\n%v %v\n%s", rows[0], errs[0], rows[1], errs[1], source)
		}
	}
}

// Whatever a script cannot compute, it must fail as the plain evaluator does, in the same words.
func TestScriptsFailInTheSameWords(t *testing.T) {
	for _, statement := range []string{
		"x = v[i]", "x = v[i - 4]", "v[i] = 1", "x = m[1, i]", "m[i][1] = 0", "x = a[1, 2, i]", "i2 = i * 2000000000", "i2 = i %/% (i - 4)",
		"i2 = i % (i - 4)", "i2 = 2147483647 + i", "x = normal_lpdf(1 | 0, -i)", "x = normal_lpdf(x | 0, i)", "x = log1m(i)", "x = none(i)",
		"x = endless(i)", "x = gamma_lpdf(i - 4 | 1, 2)", "x = (-i) ^ 0.5", "x = uniform_rng(i, 0)", "x = m[i2, 1]",
		"x = spread(-i)", "i2 = twice(i * 400000000)", "x = sum(m[i])", "x = sum(a[1, i])", "x = sum(m[i2])", "x = dot_product(m[1], to_vector(m))", "v = m[i]'", "x = sum(m[1]) + v[i]", "x = sum(m[1] * v[i])",
		"x = sum(e)", "x = max(e)", "x = mean(e)", "x = log_sum_exp(e)", "x = sum(n)", "x = max(n)", "x = max(v)", "x = min(v + i)", "x = rank(n, 1)",
		"x = sum(u)", "x = max(u)", "x = log_sum_exp(u)", "x = log_sum_exp(-u)", "x = sd(u)", "x = sum(softmax(-u))", "x = normal_lpdf(u | 0, i)", "x = norm2(u)",
	} {
		source := `functions { real none(int i) { while (1) if (i > 9) return 1; else break; } real endless(int i) { return endless(i); }
			real spread(real s) { return normal_lpdf(1 | 0, s); } int twice(int i) { return 2 * i; } }
			transformed data { vector[3] v; matrix[2, 3] m; array[1] matrix[2, 3] a; real x; int i2;
			vector[0] e; array[2] int n = {2147483647, 1}; vector[2] u = [positive_infinity(), 1]'; for (i in 4:4) {
			` + statement + "; print(x); } }"
		var results [2]string
		for i, plain := range []bool{false, true} {
			var printed strings.Builder
			_, err := loadWith(Options{Plain: plain}, source, &printed)
			results[i] = fmt.Sprint(printed.String(), err)
		}
		if results[0] != results[1] || strings.Contains(results[0], "m.stan:1:16") {
			t.Errorf("%s gives\n%s\nbut plainly\n%s", statement, results[0], results[1])
		}
	}
}
