package eval

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

func load(source string, printed *strings.Builder) (*Model, error) {
	return loadWith(Options{}, source, printed)
}

func loadWith(options Options, source string, printed *strings.Builder) (*Model, error) {
	program, err := syntax.Parse("m.stan", source, nil)
	if err == nil {
		err = check.Program(program, standard.Table())
	}
	if err != nil {
		return nil, err
	}
	set, err := data.ParseJSON("", nil)
	if err != nil {
		return nil, err
	}
	options.Jacobian, options.Rand = true, rand.New(rand.NewPCG(1, 1))
	if printed != nil {
		options.Print = printed
	}
	return NewModel(program, standard.Table(), set, options)
}

func mustLoad(t *testing.T, source string) *Model {
	t.Helper()
	m, err := load(source, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return m
}

func mustPlan(t *testing.T, m *Model) *OutputPlan {
	t.Helper()
	plan, err := m.PlanOutputs(graph.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func cases(t *testing.T, path string) []txtar.File {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return txtar.Parse(content).Files
}

// comments returns the text after each marker in source.
func comments(source, marker string) (found []string) {
	for line := range strings.Lines(source) {
		if _, text, ok := strings.Cut(line, marker); ok {
			found = append(found, strings.TrimSpace(text))
		}
	}
	return found
}

// Each program prints what its "// prints:" comments say, and fails as an "// error:" comment says.
func TestStatements(t *testing.T) {
	for _, c := range cases(t, "testdata/statements.txtar") {
		t.Run(c.Name, func(t *testing.T) {
			var printed strings.Builder
			_, err := load(string(c.Data), &printed)
			if want := comments(string(c.Data), "// error:"); want == nil && err != nil {
				t.Fatal(err)
			} else if want != nil && (err == nil || !strings.Contains(firstLine(err), want[0])) {
				t.Errorf("got error %v, want %q", err, want[0])
			}
			want := strings.Join(comments(string(c.Data), "// prints:"), "\n")
			if got := strings.TrimSpace(printed.String()); got != want {
				t.Errorf("printed\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func near(a, b, tolerance float64) bool {
	return a == b || math.Abs(a-b) <= tolerance*max(1, min(math.Abs(a), math.Abs(b)))
}

// comparePaths holds a model's compiled density to the plain evaluator at random
// points. It returns whether the model could be compiled, and how many points it accepted.
func comparePaths(t *testing.T, source string, points int) (compiled bool, accepted int) {
	t.Helper()
	m := mustLoad(t, source)
	fast, _, _, err := m.TraceDensity(graph.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	slow, _, _, _ := m.TraceDensity(graph.Options{Slow: true})
	machines := []graph.Machine{fast.NewMachine(), slow.NewMachine()}
	r := rand.New(rand.NewPCG(3, 4))
	for range points {
		x := randomInput(m, r)
		var results [2][]float64
		for i, machine := range machines {
			if lp, err := machine.Forward(x); err == nil && isFinite(lp) {
				results[i] = make([]float64, m.Dim)
				machine.Reverse(results[i], nil)
				results[i] = append(results[i], lp)
			}
		}
		same := len(results[0]) == len(results[1])
		for i := 0; same && i < len(results[0]); i++ {
			same = near(results[0][i], results[1][i], 1e-9)
		}
		if !same {
			t.Fatalf("at %v the gradient and density are\n%v, but plainly\n%v\n%s", x, results[0], results[1], source)
		}
		if results[0] != nil {
			accepted++
		}
	}
	return !fast.Slow(), accepted
}

func randomInput(m *Model, r *rand.Rand) []float64 {
	var x []float64
	for range m.Dim {
		x = append(x, r.NormFloat64())
	}
	for _, ints := range m.Ints {
		x = append(x, float64(ints.Lo+r.IntN(ints.Hi-ints.Lo+1)))
	}
	return x
}

func TestControlFlowOnParameters(t *testing.T) {
	for _, c := range cases(t, "testdata/branches.txtar") {
		t.Run(c.Name, func(t *testing.T) {
			compiled, accepted := comparePaths(t, string(c.Data), 60)
			if !compiled {
				t.Error("it was not traced")
			}
			if accepted < 10 {
				t.Errorf("only %d points were accepted", accepted)
			}
		})
	}
}

func TestFatalErrorIsToldFromRejection(t *testing.T) {
	m := mustLoad(t, `parameters { real x; } model { if (x > 2) fatal_error("no ", x); if (x < -2) reject("again"); }`)
	for _, slow := range []bool{false, true} {
		p, _, _, _ := m.TraceDensity(graph.Options{Slow: slow})
		machine := p.NewMachine()
		for x, want := range map[float64][2]bool{0: {false, false}, -3: {true, false}, 3: {true, true}} {
			if _, err := machine.Forward([]float64{x}); (err != nil) != want[0] || errors.Is(err, graph.ErrFatal) != want[1] {
				t.Errorf("slow %v, x %v: error %v", slow, x, err)
			} else if want[1] && !strings.Contains(firstLine(err), "no 3") {
				t.Errorf("slow %v: the message is %v", slow, err)
			}
		}
	}
}

func TestExplainNamesLineElementAndValue(t *testing.T) {
	for source, want := range map[string]string{
		"parameters { real s; }\nmodel { 1 ~ normal(0, [1, s]); }":      "[2] is -1",
		"parameters { real s; }\nmodel { ({0, 3}) ~ poisson(s + 1); }":  "element 2 is poisson_lpmf(3,0)",
		"parameters { vector[1] v; }\nmodel { target += cbrt(v + 1); }": "in v[1] is +Inf",
	} {
		if err := mustLoad(t, source).Explain([]float64{-1}, nil); err == nil || !strings.Contains(firstLine(err), want) || !strings.HasPrefix(err.Error(), "m.stan:") {
			t.Errorf("%s\ngot %v, want %q", source, err, want)
		}
	}
}

func TestColumnsRunFirstIndexFastest(t *testing.T) {
	const source = `parameters { real x; }
		transformed parameters { array[2] row_vector[2] a = {[11, 12] + x, [21, 22] + x}; }
		generated quantities { array[1] tuple(int, matrix[2, 2]) t = {(7, [[1, 2], [3, 4]])}; real u = uniform_rng(5, 5 + 1e-9); }`
	for _, source := range []string{source, strings.Replace(source, "uniform_rng(5, 5 + 1e-9)", "5", 1)} {
		m := mustLoad(t, source)
		got := make([]float64, len(m.Columns))
		if err := mustPlan(t, m).NewOutput(nil).Draw(got, []float64{100}, rand.New(rand.NewPCG(1, 1))); err != nil {
			t.Fatal(err)
		}
		names := strings.Fields("x a[1,1] a[2,1] a[1,2] a[2,2] t[1].1 t[1].2[1,1] t[1].2[2,1] t[1].2[1,2] t[1].2[2,2] u")
		for i, want := range []float64{100, 111, 121, 112, 122, 7, 1, 3, 2, 4, 5} {
			if m.Columns[i].Name != names[i] || !near(got[i], want, 1e-8) {
				t.Errorf("column %d is %s = %v, want %s = %v", i, m.Columns[i].Name, got[i], names[i], want)
			}
		}
	}
}

func TestTracedRandomNumbersAreIndependent(t *testing.T) {
	m := mustLoad(t, `parameters { real mu; } generated quantities {
		array[3] real y;
		for (i in 1:2) y[i] = normal_rng(mu, 1);
		y[3] = y[1] > mu ? normal_rng({mu}, 1)[1] : normal_rng(mu, mu);
	}`)
	plan := mustPlan(t, m)
	if plan.blocks != len(syntax.OutputBlocks) {
		t.Fatal("the generated quantities were not traced")
	}
	const draws = 4000
	output, r, row := plan.NewOutput(nil), rand.New(rand.NewPCG(1, 2)), make([]float64, 4)
	var moments [3][3]float64
	for range draws {
		if err := output.Draw(row, []float64{1}, r); err != nil {
			t.Fatal(err)
		}
		for i, a := range row[1:] {
			for j, b := range row[1:] {
				moments[i][j] += (a - 1) * (b - 1) / draws
			}
		}
	}
	for i := range moments {
		for j, got := range moments[i] {
			if want := graph.Bool(i == j).Float(); !(math.Abs(got-want) <= 0.09) {
				t.Errorf("covariance %d,%d is %v, want %v", i, j, got, want)
			}
		}
	}
	rejected := 0
	for range 50 {
		if err := output.Draw(row, []float64{-1}, r); err != nil && strings.Contains(err.Error(), "normal_rng") && math.IsNaN(row[3]) {
			rejected++
		}
	}
	if rejected == 0 {
		t.Error("a negative scale was never rejected")
	}
}

func TestTransformedDataCanBeHandedOn(t *testing.T) {
	const source = `transformed data {
			int n = 2; array[n] tuple(int, vector[2]) t = {(7, [1, 2]'), (8, [3, not_a_number()]')}; vector[0] none;
			n = 5; real u = uniform_rng(0, 1); print("computed");
		}
		parameters { real<lower=n> x; } generated quantities { real sum_all = t[2].1 + t[2].2[1] + size(t) + size(none) + u + x; }`
	first := mustLoad(t, source)
	encoded, err := first.TransformedData()
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	second, err := loadWith(Options{TransformedData: encoded}, source, &printed)
	if err != nil || printed.Len() > 0 {
		t.Fatal(err, printed.String())
	}
	var rows [2][2]float64
	for i, m := range []*Model{first, second} {
		if err := m.PlainOutputs().NewOutput(nil).Draw(rows[i][:], []float64{0}, nil); err != nil {
			t.Fatal(err)
		}
	}
	if rows[0] != rows[1] || math.Floor(rows[1][1]) != 19 {
		t.Errorf("the draws are %v", rows)
	}
}
