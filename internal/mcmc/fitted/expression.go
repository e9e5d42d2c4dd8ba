package fitted

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/machine"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// An expression is Stan code over the stored variables and the data.
type expression struct {
	text     string
	tree     syntax.Expr
	slots    []types.Type
	operands []operand // the variables that the text mentions
	inputs   []int     // the columns of those that are stored
}

// An operand is a constant, or if it has no Elems a stretch of the inputs.
type operand struct {
	eval.Array
	slot, from, to int
}

var (
	word    = regexp.MustCompile(`[A-Za-z]\w*`)
	element = regexp.MustCompile(`\w+\[[^\[\]]*\]`)
)

func (f *Fit) compile(ctx context.Context, text string) (*expression, error) {
	code := element.ReplaceAllStringFunc(text, func(label string) string {
		// A label that is also Stan code, such as a[3] for the group named 3, is read as code.
		if i := slices.IndexFunc(f.Columns, func(c draws.Column) bool { return c.Label == label }); i >= 0 && indexesOf(label) == nil {
			return f.Columns[i].Name
		}
		return label
	})
	tree, err := syntax.ParseExpr("expression", code)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	scope, stored := f.scope()
	e := &expression{text: strings.TrimSpace(text)}
	if e.tree, err = check.Expr(tree, scope, standard.Table()); err != nil {
		return nil, badinput.Wrap(err)
	}
	if err := refuseChain(e.tree); err != nil {
		return nil, err
	}
	if t := e.tree.Info().Type; !t.IsNumeric() {
		return nil, badinput.Errorf("%s is a %s; an expression must give numbers", text, t)
	}
	mentioned := word.FindAllString(code, -1)
	for slot, v := range scope {
		e.slots = append(e.slots, v.Type)
		if !slices.Contains(mentioned, v.Name) {
			continue
		}
		o := operand{slot: slot, from: len(e.inputs)}
		if columns := stored[v.Name]; columns == nil {
			o.Array, err = f.constant(ctx, v.Name)
		} else {
			o.Dims, columns, err = f.arrange(columns)
			e.inputs = append(e.inputs, columns...)
		}
		if err != nil {
			return nil, err
		}
		o.to = len(e.inputs)
		e.operands = append(e.operands, o)
	}
	return e, nil
}

// scope returns the variables that an expression may use, and the columns of those that are stored.
func (f *Fit) scope() (scope []check.Var, stored map[string][]int) {
	declared := map[string]types.Type{}
	for _, block := range syntax.OutputBlocks {
		for _, d := range f.program.Decls(block) {
			declared[d.Name] = d.Type.Type
		}
	}
	for _, d := range f.constants() {
		if d.Type.Type.IsNumeric() {
			scope = append(scope, check.Var{Name: d.Name, Type: d.Type.Type})
		}
	}
	stored = map[string][]int{}
	for i, c := range f.Columns[:f.stored] {
		name := c.Variable()
		t, ok := declared[name]
		if !ok {
			t = guessType(len(indexesOf(c.Name)))
		}
		if stored[name] == nil && t.IsNumeric() {
			scope = append(scope, check.Var{Name: name, Type: t})
		}
		stored[name] = append(stored[name], i)
	}
	return scope, stored
}

// guessType returns the type of a variable that has so many indexes, and no declaration.
func guessType(rank int) types.Type {
	return types.Type{Base: []types.Base{types.Real, types.Vector, types.Matrix}[min(rank, 2)], Dims: max(rank-2, 0)}
}

func indexesOf(column string) []int { return draws.Column{Name: column}.Indexes() }

// arrange returns the sizes of a stored variable, and its columns in the order of an [eval.Array].
func (f *Fit) arrange(columns []int) (dims, arranged []int, err error) {
	name, index := f.Columns[columns[0]].Variable(), map[string]int{}
	dims = indexesOf(f.Columns[columns[0]].Name)
	for _, i := range columns {
		index[f.Columns[i].Name] = i
		indexes := indexesOf(f.Columns[i].Name)
		for d := range min(len(dims), len(indexes)) {
			dims[d] = max(dims[d], indexes[d], 1)
		}
	}
	for place := range max(library.Size(dims), 1) {
		wanted := name + eval.Array{Dims: dims}.Subscript(place)
		i, ok := index[wanted]
		if !ok {
			return nil, nil, badinput.Errorf("the draws lack %s; all of %s must be stored", wanted, name)
		}
		arranged = append(arranged, i)
	}
	return dims, arranged, nil
}

// refuseChain catches "0 < x < 1", which Stan reads as "(0 < x) < 1".
func refuseChain(e syntax.Expr) error {
	orders := func(e syntax.Expr) bool {
		b, ok := e.(*syntax.Binary)
		return ok && slices.Contains([]string{"<", "<=", ">", ">="}, b.Op)
	}
	switch e := e.(type) {
	case *syntax.Unary:
		return refuseChain(e.X)
	case *syntax.Binary:
		if orders(e) && orders(e.X) {
			return badinput.Wrap(syntax.Errorf(e.Pos, "comparisons do not chain; write a < x && x < b"))
		}
		if err := refuseChain(e.X); err != nil {
			return err
		}
		return refuseChain(e.Y)
	}
	return nil
}

// evaluator returns the expression as a function of its inputs, for one goroutine.
func (e *expression) evaluator(ctx context.Context) func(inputs []float64) (eval.Array, error) {
	evaluator := eval.NewEvaluator(e.tree, standard.Table(), e.slots, graph.Limits{Cancel: ctx.Done(), Budget: graph.NewBudget(machine.DefaultMemory())})
	for _, o := range e.operands {
		if o.from == o.to {
			evaluator.Set(o.slot, o.Array)
		}
	}
	return func(inputs []float64) (eval.Array, error) {
		for _, o := range e.operands {
			if o.from < o.to {
				evaluator.Set(o.slot, eval.Array{Dims: o.Dims, Elems: inputs[o.from:o.to]})
			}
		}
		return evaluator.Eval()
	}
}

// derive returns a column for each element of the expression. The first draw sets its size.
func (f *Fit) derive(ctx context.Context, e *expression) (*draws.Set, error) {
	rows, err := f.Rows(ctx, e.inputs, 0, 1, 1)
	if err != nil {
		return nil, err
	}
	first, err := e.evaluator(ctx)(rows[0].Values)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	d, name := draws.Derivation{Inputs: e.inputs}, e.text
	if len(first.Dims) > 0 {
		name = "(" + name + ")"
	}
	for i := range first.Elems {
		d.Outputs = append(d.Outputs, draws.Column{Name: name + first.Subscript(i), Role: draws.Generated})
	}
	var gaps atomic.Int64
	d.NewWorker = func() func([]float64, draws.Draw) error {
		evaluate := e.evaluator(ctx)
		return func(dst []float64, draw draws.Draw) error {
			if slices.ContainsFunc(draw.Values, math.IsNaN) {
				gaps.Add(1)
			}
			value, err := evaluate(draw.Values)
			copy(dst, value.Elems)
			if err == nil && len(value.Elems) != len(dst) {
				err = fmt.Errorf("%s has %d elements, but had %d at first", e.text, len(value.Elems), len(dst))
			}
			return atDraw(draw, err)
		}
	}
	set, err := f.Derive(ctx, d)
	if n := gaps.Load(); n > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("In %d draws a variable of %s holds NaN, for which comparisons are false.", n, e.text))
	}
	return set, err
}

// Extend joins the draws of a Stan expression to the fit's, and returns the names of the new columns.
// Closing the fit frees them.
func (f *Fit) Extend(ctx context.Context, text string) (names []string, err error) {
	e, err := f.compile(ctx, text)
	if err != nil {
		return nil, err
	}
	if f.Where(func(c draws.Column) bool { return c.Name == e.text }) != nil {
		return []string{e.text}, nil
	}
	derived, err := f.derive(ctx, e)
	if err != nil {
		return nil, err
	}
	f.Set = f.Join(derived)
	for _, c := range derived.Columns {
		names = append(names, c.Name)
	}
	return names, nil
}

// Probability returns the share of the draws in which a condition holds, and its Monte Carlo standard error.
func (f *Fit) Probability(ctx context.Context, condition string) (p, mcse float64, err error) {
	if f.Approximation.IsMode() {
		return 0, 0, errOnePoint
	}
	e, err := f.compile(ctx, condition)
	if err != nil {
		return 0, 0, err
	}
	notCondition := badinput.Errorf("%s is not true or false; compare it with something, as in 'mu > 0', or describe it with mcmc summary --expr", e.text)
	if !e.tree.Info().Type.Is(types.Int) {
		return 0, 0, notCondition
	}
	set, err := f.derive(ctx, e)
	if err != nil {
		return 0, 0, err
	}
	defer set.Close()
	values, err := set.Read(ctx, 0)
	if err != nil {
		return 0, 0, err
	}
	if slices.ContainsFunc(values[0], func(x float64) bool { return x != 0 && x != 1 }) {
		return 0, 0, notCondition
	}
	rows, err := f.summarize(ctx, set)
	if err != nil {
		return 0, 0, err
	}
	if rows[0].Constant {
		f.Warnings = append(f.Warnings, fmt.Sprintf("All %d draws agree, so the error cannot be estimated. The other outcome may still have a chance of about %.1g.", f.Len(), min(1, 3/float64(f.Len()))))
	}
	return rows[0].Mean, rows[0].MCSE, nil
}
