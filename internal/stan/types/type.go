// Package types describes the types of Stan values, without their sizes, and
// the signatures of the library's functions.
package types

import (
	"slices"
	"strings"
)

// Base is a type with its array dimensions taken off.
type Base uint8

// The base types. Function is the type of a function's name passed to a
// higher-order function.
const (
	Void Base = iota
	Int
	Real
	Vector
	RowVector
	Matrix
	Tuple
	Function
)

var baseNames = [...]string{"void", "int", "real", "vector", "row_vector", "matrix", "tuple", "function"}

func (b Base) String() string { return baseNames[b] }

// BaseNamed returns the base type that Stan spells as name.
func BaseNamed(name string) (Base, bool) {
	i := slices.Index(baseNames[:Function], name)
	return Base(max(i, 0)), i >= 0
}

// Rank is the number of indexes that lead from b to a scalar.
func (b Base) Rank() int {
	switch b {
	case Vector, RowVector:
		return 1
	case Matrix:
		return 2
	}
	return 0
}

// Type is an unsized Stan type. The zero Type is void.
type Type struct {
	Base Base
	Dims int // array depth
	// Members holds a tuple's members, or a function's parameters followed by its result.
	Members []Type
}

// Of returns b as a Type that is not an array.
func Of(b Base) Type { return Type{Base: b} }

// Is reports whether t is b itself, and not an array of it.
func (t Type) Is(b Base) bool { return t.Base == b && t.Dims == 0 }

// IsScalar reports whether t is int or real.
func (t Type) IsScalar() bool { return t.Is(Int) || t.Is(Real) }

// IsNumeric reports whether t is made of ints or reals, with no tuple in it.
func (t Type) IsNumeric() bool { return t.Base >= Int && t.Base <= Matrix }

// Rank is the number of indexes that t takes.
func (t Type) Rank() int { return t.Dims + t.Base.Rank() }

// Array returns t with n more array dimensions; n may be negative.
func (t Type) Array(n int) Type {
	t.Dims += n
	return t
}

// HasReals reports whether any part of t is not an int.
func (t Type) HasReals() bool {
	if t.Base == Tuple {
		return slices.ContainsFunc(t.Members, Type.HasReals)
	}
	return t.Base >= Real && t.Base <= Matrix
}

// HasInts reports whether any part of t is an int.
func (t Type) HasInts() bool {
	return t.Base == Int || t.Base == Tuple && slices.ContainsFunc(t.Members, Type.HasInts)
}

// Equal reports whether t and u are the same type.
func (t Type) Equal(u Type) bool {
	return t.Base == u.Base && t.Dims == u.Dims && slices.EqualFunc(t.Members, u.Members, Type.Equal)
}

// String spells t as a function's parameter is declared.
func (t Type) String() string {
	s := t.Base.String()
	switch t.Base {
	case Tuple:
		s += List(t.Members)
	case Function:
		last := len(t.Members) - 1
		s += List(t.Members[:last]) + " " + t.Members[last].String()
	}
	if t.Dims > 0 {
		return "array[" + strings.Repeat(",", t.Dims-1) + "] " + s
	}
	return s
}

// List spells types as an argument list, in parentheses.
func List(list []Type) string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// Promote reports whether a value of type from may stand for one of type to,
// and how many of its ints become reals on the way.
func Promote(from, to Type) (cost int, ok bool) {
	switch {
	case from.Dims != to.Dims:
		return 0, false
	case from.Base == Int && to.Base == Real:
		return 1, true
	case from.Base == Tuple && to.Base == Tuple:
		return PromoteAll(from.Members, to.Members)
	}
	return 0, from.Equal(to)
}

// PromoteAll is Promote over two lists, summing the costs.
func PromoteAll(from, to []Type) (cost int, ok bool) {
	if len(from) != len(to) {
		return 0, false
	}
	for i := range from {
		c, ok := Promote(from[i], to[i])
		if !ok {
			return 0, false
		}
		cost += c
	}
	return cost, true
}

// Common returns the narrowest type to which both a and b promote.
func Common(a, b Type) (Type, bool) {
	if a.Base == Tuple && b.Base == Tuple && a.Dims == b.Dims && len(a.Members) == len(b.Members) {
		members := make([]Type, len(a.Members))
		for i := range members {
			var ok bool
			if members[i], ok = Common(a.Members[i], b.Members[i]); !ok {
				return Type{}, false
			}
		}
		return Type{Base: Tuple, Dims: a.Dims, Members: members}, true
	}
	if _, ok := Promote(a, b); ok {
		return b, true
	}
	_, ok := Promote(b, a)
	return a, ok
}
