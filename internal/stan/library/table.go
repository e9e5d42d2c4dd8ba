package library

import (
	"maps"
	"slices"
	"sync"

	"github.com/bayesq/bayesq/internal/stan/types"
)

// An Impl computes a built-in function, for numbers and traced values alike.
// It reports a value outside its domain with [graph.Rejectf] or [Domain.Require], and a bad size
// or index, which is a mistake in the program, with [graph.Failf] or [Domain.Insist].
type Impl func(c *Call) Value

// A Table holds the built-in functions by name. Once filled, it is safe for
// concurrent use.
type Table struct {
	functions map[string]*overloads
	refusals  map[string]string
	wrap      func(name string, impl Impl) Impl // nil unless the table is Wrapped
}

type overloads struct {
	texts      []string
	impls      []Impl
	parse      sync.Once
	signatures []*types.Signature
}

// NewTable returns an empty Table.
func NewTable() *Table {
	return &Table{functions: map[string]*overloads{}, refusals: map[string]string{}}
}

// Define adds impl as the function name for calls that match any of the
// signatures (see [types.Signature]). A name may be defined more than once.
func (t *Table) Define(name string, impl Impl, signatures ...string) {
	o := t.functions[name]
	if o == nil {
		o = new(overloads)
		t.functions[name] = o
	}
	for _, text := range signatures {
		o.texts, o.impls = append(o.texts, text), append(o.impls, impl)
	}
}

// Wrapped returns a table that resolves a call to what wrap makes of its definition.
func (t *Table) Wrapped(wrap func(name string, impl Impl) Impl) *Table {
	return &Table{t.functions, t.refusals, wrap}
}

// Refuse records Stan functions that bayesq does not have, and why.
func (t *Table) Refuse(reason string, names ...string) {
	for _, name := range names {
		t.refusals[name] = reason
	}
}

// Refusal returns the reason why name is refused, if it is.
func (t *Table) Refusal(name string) (reason string, refused bool) {
	reason, refused = t.refusals[name]
	return reason, refused
}

// Names returns the names that are defined, sorted.
func (t *Table) Names() []string { return slices.Sorted(maps.Keys(t.functions)) }

// Refused returns the names that are refused, sorted.
func (t *Table) Refused() []string { return slices.Sorted(maps.Keys(t.refusals)) }

// Signatures returns those of the function name, or nil if there is none.
func (t *Table) Signatures(name string) []*types.Signature {
	o := t.functions[name]
	if o == nil {
		return nil
	}
	o.parse.Do(func() {
		for _, text := range o.texts {
			signature, err := types.ParseSignature(text)
			if err != nil {
				panic(name + ": " + err.Error()) // a test parses them all
			}
			o.signatures = append(o.signatures, signature)
		}
	})
	return o.signatures
}

// Resolve returns the definition of name that takes args with the fewest
// promotions, or nil if none takes them.
func (t *Table) Resolve(name string, args []types.Type) Impl {
	var best Impl
	cheapest := 0
	for i, signature := range t.Signatures(name) {
		if _, cost, ok := signature.Match(args); ok && (best == nil || cost < cheapest) {
			best, cheapest = t.functions[name].impls[i], cost
		}
	}
	if best != nil && t.wrap != nil {
		return t.wrap(name, best)
	}
	return best
}
