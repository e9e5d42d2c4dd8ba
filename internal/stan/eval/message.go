package eval

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A template is a message with its numbers taken out, which in a trace come later.
type template struct {
	texts   []string // one before each number, and one at the end
	numbers []graph.Real
	isInt   []bool
}

func (c *compiler) message(s *syntax.Message) stmt {
	args := make([]valueExpr, len(s.Args))
	for i, arg := range s.Args {
		if _, isText := arg.(*syntax.StringLit); !isText {
			args[i] = c.value(arg)
		}
	}
	return func(f *frame) {
		t := template{texts: []string{""}}
		for i, arg := range args {
			if arg == nil {
				t.text(s.Args[i].(*syntax.StringLit).Value)
			} else {
				t.value(arg(f))
			}
		}
		switch s.Kind {
		case syntax.Print:
			t.print(f)
		case syntax.FatalError:
			f.needNoneGathered()
			f.g.Effect(f.g.Vec(t.numbers), func(numbers []float64) error {
				return graph.Fatal(syntax.Errorf(s.Pos, "%s", t.fill(numbers)))
			})
			fallthrough
		default:
			rejectAt(s.Pos, "%s", t.fill(t.concrete(f.g)))
		}
	}
}

// concrete returns the template's numbers, with NaN for those that a trace cannot tell.
func (t *template) concrete(g *graph.Graph) []float64 {
	numbers := make([]float64, len(t.numbers))
	for i, r := range t.numbers {
		numbers[i] = math.NaN()
		if g.Concrete(r) {
			numbers[i] = g.Value(r)
		}
	}
	return numbers
}

// print prints now, or in a trace at every evaluation that reaches it.
func (t *template) print(f *frame) {
	out := f.print
	if out == nil {
		return
	}
	f.needNoneGathered()
	f.g.Effect(f.g.Vec(t.numbers), func(numbers []float64) error {
		_, _ = fmt.Fprintln(out, t.fill(numbers)) // a closed terminal is no reason to stop sampling
		return nil
	})
}

func (t *template) text(s string) { t.texts[len(t.texts)-1] += s }

func (t *template) value(v library.Value) {
	list := func(open string, n int, item func(int) library.Value, end string) {
		t.text(open)
		for i := range n {
			if i > 0 {
				t.text(",")
			}
			t.value(item(i))
		}
		t.text(end)
	}
	switch {
	case v.IsScalar():
		t.numbers, t.isInt, t.texts = append(t.numbers, only(v.Vec)), append(t.isInt, v.Base == types.Int), append(t.texts, "")
	case len(v.Dims) == 0:
		list("(", len(v.Fields), func(i int) library.Value { return v.Fields[i] }, ")")
	case v.Base == types.Matrix && len(v.Dims) == 2:
		list("[", v.Rows(), func(i int) library.Value { return library.Vector(v.Row(i)) }, "]")
	default:
		list("[", v.Dims[0], v.Item, "]")
	}
}

func (t *template) fill(numbers []float64) string {
	var b strings.Builder
	for i, x := range numbers {
		b.WriteString(t.texts[i])
		if t.isInt[i] {
			b.WriteString(strconv.FormatFloat(x, 'f', -1, 64))
		} else {
			b.WriteString(strconv.FormatFloat(x, 'g', 6, 64))
		}
	}
	return b.String() + t.texts[len(numbers)]
}

// blame returns a function that tells, for a term that is not finite, which
// element of a vectorised density is at fault and with which arguments.
func (c *compiler) blame(e syntax.Expr) func(f *frame) string {
	call, isCall := e.(*syntax.Call)
	if !isCall || call.Callee.User != nil {
		return func(*frame) string { return "" }
	}
	table, functions := c.table, c.functions
	return func(f *frame) string {
		// Only a failed start gets here, so the arguments are compiled on demand.
		c := &compiler{table: table, functions: functions}
		args, scalarTypes, width := make([]library.Value, len(call.Args)), make([]types.Type, len(call.Args)), 1
		for i, arg := range call.Args {
			t := arg.Info().Type
			if !t.IsNumeric() || t.Rank() > 1 {
				return ""
			}
			args[i], scalarTypes[i] = c.value(arg)(f), types.Of(types.Real)
			if t.Base == types.Int {
				scalarTypes[i].Base = types.Int
			}
			width = max(width, args[i].Len())
		}
		impl := table.Resolve(call.Callee.Name, scalarTypes)
		for i := 0; impl != nil && i < width; i++ {
			one, t := &library.Call{G: f.g}, template{texts: []string{""}}
			for j, arg := range args {
				one.Args = append(one.Args, library.Value{Vec: arg.At(min(i, arg.Len()-1)), Base: scalarTypes[j].Base})
			}
			if !isFinite(impl(one).Float()) {
				t.value(library.Tuple(one.Args...))
				return fmt.Sprintf(": element %d is %s%s", i+1, call.Callee.Name, t.fill(f.g.Vec(t.numbers).Floats()))
			}
		}
		return ""
	}
}
