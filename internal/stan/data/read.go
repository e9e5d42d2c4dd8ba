package data

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// A Value is a variable as its declaration shapes it.
type Value struct {
	// Elems holds arrays outermost index first, and each matrix column by column.
	Elems []float64
	Dims  []int
	Base  types.Base
	// Fields are the members of a tuple. In an array of tuples, each member is
	// an array: its Dims start with the tuple's.
	Fields []Value
}

// Read returns the value of the variable that d declares. size evaluates the
// declaration's sizes. A variable with no elements may be absent from the file.
// Bounds and other constraints are the caller's to check.
func (set *Set) Read(d *syntax.Decl, size func(syntax.Expr) int) (Value, error) {
	v := emptyValue(d.Type, nil, size)
	switch {
	case v.hasNegativeSize():
		return Value{}, declared(d, fmt.Errorf("%s: %s would have a negative size", set.name, d.Name))
	case set.Has(d.Name):
		r := reader{scanner: scanner{set, set.spans[d.Name].start}, variable: d.Name}
		if v.Fields == nil {
			v.Elems = make([]float64, 0, strings.Count(set.raw(d.Name), ",")+1)
		}
		if err := r.value(&v, 0); err != nil {
			return Value{}, declared(d, err)
		}
		v.toColumnMajor()
	case !v.isEmpty(0):
		return Value{}, declared(d, set.missing(d.Name))
	}
	return v, nil
}

func (set *Set) missing(name string) error {
	switch near := spell.Nearest(name, set.keys); {
	case near != "":
		return fmt.Errorf("%s: no value for %s (did you mean %q? Rename it in one place or the other)", set.name, name, near)
	case set.name == "":
		return fmt.Errorf("no value for %s: no data was given", name)
	}
	return fmt.Errorf("%s: no value for %s", set.name, name)
}

// declared adds a variable's declaration to an error about its value.
func declared(d *syntax.Decl, err error) error {
	const most = 100
	line := []rune(d.SourceLine())
	if len(line) > most {
		line = append(line[:most], '…')
	}
	return fmt.Errorf("%w\n  declared at %s: %s", err, d.Pos, string(line))
}

func emptyValue(t *syntax.SizedType, outer []int, size func(syntax.Expr) int) Value {
	v := Value{Dims: slices.Clone(outer), Base: t.Type.Base}
	for _, e := range t.Sizes {
		v.Dims = append(v.Dims, size(e))
	}
	for _, member := range t.Members {
		v.Fields = append(v.Fields, emptyValue(member, v.Dims, size))
	}
	return v
}

func (v Value) hasNegativeSize() bool {
	return slices.ContainsFunc(v.Dims, func(n int) bool { return n < 0 }) || slices.ContainsFunc(v.Fields, Value.hasNegativeSize)
}

// isEmpty reports whether there are no elements under the first depth indexes.
func (v Value) isEmpty(depth int) bool { return slices.Contains(v.Dims[depth:], 0) }

// toColumnMajor reorders matrices that were read row by row.
func (v *Value) toColumnMajor() {
	for i := range v.Fields {
		v.Fields[i].toColumnMajor()
	}
	if v.Base != types.Matrix {
		return
	}
	rows, cols := v.Dims[len(v.Dims)-2], v.Dims[len(v.Dims)-1]
	out := make([]float64, len(v.Elems))
	for start := 0; start < len(out); start += rows * cols {
		for i := range rows {
			for j, x := range v.Elems[start+i*cols:][:cols] {
				out[start+j*rows+i] = x
			}
		}
	}
	v.Elems = out
}

// reader appends what it reads, so memory follows the file and not the declared sizes.
type reader struct {
	scanner
	variable string
	path     []int // to the value being read: indexes from 1, and tuple members negated
}

// element names the value being read, such as y[2,1] or t[3].2.
func (r *reader) element() string {
	var b strings.Builder
	b.WriteString(r.variable)
	for _, step := range r.path {
		if step < 0 {
			fmt.Fprintf(&b, ".%d", -step)
		} else {
			fmt.Fprintf(&b, "[%d]", step)
		}
	}
	return strings.ReplaceAll(b.String(), "][", ",")
}

// value reads the part of v under its first depth indexes.
func (r *reader) value(v *Value, depth int) error {
	switch list := r.peek() == '['; {
	case depth < len(v.Dims) && list:
		return r.list(v, depth)
	case slices.ContainsFunc(v.Dims[depth:], func(n int) bool { return n != 1 }):
		return r.errorf("%s must be a list of %d, found %s", r.element(), v.Dims[depth], r.found())
	case v.Base == types.Tuple:
		return r.tuple(v)
	case list:
		return r.boxedNumber(v)
	}
	return r.number(v) // R writes a container of one element as that element
}

func (r *reader) list(v *Value, depth int) error {
	start, want, n := r.at, v.Dims[depth], 0
	r.path = append(r.path, 0)
	last := len(r.path) - 1
	err := r.sequence(']', func() error {
		n++
		if n > want {
			return r.skipValue(0)
		}
		r.path[last] = n
		return r.value(v, depth+1)
	})
	r.path = r.path[:last]
	if err != nil || n == want || n == 0 && v.isEmpty(depth) {
		return err
	}
	r.at = start
	hint := ""
	if v.Base == types.Matrix && depth >= len(v.Dims)-2 {
		hint = fmt.Sprintf("; this matrix is a list of %d rows, each of %d", v.Dims[len(v.Dims)-2], v.Dims[len(v.Dims)-1])
	}
	return r.errorf("%s has size %d, but its declared size is %d%s", r.element(), n, want, hint)
}

func (r *reader) tuple(v *Value) error {
	wrong := func() error {
		return r.errorf(`%s is a tuple, so it must be an object with the keys "1" to "%d", once each`, r.element(), len(v.Fields))
	}
	if r.peek() != '{' {
		return wrong()
	}
	seen := make([]bool, len(v.Fields))
	err := r.object(func(key string) error {
		n, _ := strconv.Atoi(key)
		if n < 1 || n > len(seen) || seen[n-1] {
			return wrong()
		}
		seen[n-1], r.path = true, append(r.path, -n)
		defer func() { r.path = r.path[:len(r.path)-1] }()
		return r.value(&v.Fields[n-1], len(v.Dims))
	})
	if err == nil && slices.Contains(seen, false) {
		return wrong()
	}
	return err
}

// boxedNumber reads a scalar that R's jsonlite wrote as a list of one.
func (r *reader) boxedNumber(v *Value) error {
	start := r.at
	r.at++
	if r.peek() != '[' && r.peek() != ']' {
		if err := r.number(v); err != nil || r.accept(']') {
			return err
		}
	}
	r.at = start
	return r.errorf("%s must be one number, found the list %s", r.element(), r.found())
}

func (r *reader) number(v *Value) error {
	start, quoted := r.at, r.peek() == '"'
	text := r.bare()
	if quoted {
		text, _ = r.quoted() // ParseJSON has checked it
	}
	x, problem := parseNumber(text, quoted)
	if problem == "" && v.Base == types.Int {
		problem = intProblem(x)
	}
	if problem == "" {
		v.Elems = append(v.Elems, x)
		return nil
	}
	r.at = start
	if text == "" || quoted || len(text) > 40 {
		text = r.found()
	}
	return r.errorf("%s is %s, %s", r.element(), text, problem)
}

func parseNumber(text string, quoted bool) (x float64, problem string) {
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && (!quoted || math.IsNaN(x) || math.IsInf(x, 0)):
		return x, ""
	case err == nil:
		return 0, "which is text; take away the quotes"
	case text == "true":
		return 1, ""
	case text == "false":
		return 0, ""
	case text == "null" || text == "NA":
		return 0, "but Stan has no missing values; leave that observation out, or give the data as a table with missing: drop"
	}
	return 0, "but it must be a number"
}

// intProblem says why x is no int, if it is not.
func intProblem(x float64) string {
	switch {
	case x != math.Trunc(x):
		return "but it must be a whole number"
	case x < math.MinInt32 || x > math.MaxInt32:
		return "which is past the range of an int (±2147483647); declare it real"
	}
	return ""
}
