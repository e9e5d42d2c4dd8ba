package bo

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/base/spell"
)

// IsActive reports whether a value of a Point is one, and not the NaN of a parameter whose conditions do not hold.
func IsActive(v float64) bool { return !math.IsNaN(v) }

// A condition holds if another parameter is active and has one of some values.
type condition struct {
	parent int
	values []float64
}

// conditions has those of each parameter of a space, all of which must hold for it to be active.
type conditions [][]condition

func (s Space) index(name string) int {
	return slices.IndexFunc(s, func(p Param) bool { return p.Name == name })
}

func (s Space) names() (names []string) {
	for _, p := range s {
		names = append(names, p.Name)
	}
	return names
}

// conditions resolves the parameters' When.
func (s Space) conditions() (conditions, error) {
	all := make(conditions, len(s))
	for j, p := range s {
		for _, name := range slices.Sorted(maps.Keys(p.When)) {
			c, err := s.condition(name, p.When[name])
			if err != nil {
				return nil, fmt.Errorf("%s depends on %s, but %w", p.Name, name, err)
			}
			all[j] = append(all[j], c)
		}
	}
	if order := all.order(); len(order) < len(s) {
		stuck := slices.IndexFunc(s, func(p Param) bool { return !slices.Contains(order, s.index(p.Name)) })
		return nil, fmt.Errorf("the conditions of %s go round in a circle", s[stuck].Name)
	}
	return all, nil
}

func (s Space) condition(name string, values []string) (condition, error) {
	c := condition{parent: s.index(name)}
	switch {
	case c.parent < 0:
		return c, fmt.Errorf("there is no such parameter%s", spell.Hint(name, s.names()))
	case s[c.parent].continuous():
		return c, fmt.Errorf("%s is a float, which takes no one value often; depend on a choice, a flag or an int", name)
	case len(values) == 0:
		return c, fmt.Errorf("no value of %s is listed", name)
	}
	for _, text := range values {
		v, err := s[c.parent].Parse(text)
		if err != nil {
			return c, err
		}
		c.values = append(c.values, v)
	}
	return c, nil
}

// order lists the parameters so that each follows those that it depends on. It leaves out any that hang on a circle.
func (cs conditions) order() (order []int) {
	placed := make([]bool, len(cs))
	for before := -1; len(order) > before; {
		before = len(order)
		for j, own := range cs {
			if !placed[j] && !slices.ContainsFunc(own, func(c condition) bool { return !placed[c.parent] }) {
				placed[j], order = true, append(order, j)
			}
		}
	}
	return order
}

// hold reports whether parameter j is active at x, whose parents must be NaN already where they are inactive.
func (cs conditions) hold(j int, x Point) bool {
	return !slices.ContainsFunc(cs[j], func(c condition) bool { return !slices.Contains(c.values, x[c.parent]) })
}

// Resolve makes a point of the values that value returns. It asks only for the parameters that are active, given
// the values so far, and sets the others to NaN.
func (s Space) Resolve(value func(param int) (float64, error)) (Point, error) {
	if _, err := s.conditions(); err != nil {
		return nil, err
	}
	return newDomain(s).resolve(value)
}

func (d *domain) resolve(value func(param int) (float64, error)) (x Point, err error) {
	x = make(Point, len(d.space))
	for _, j := range d.order {
		x[j] = math.NaN()
		if d.conditions.hold(j, x) {
			if x[j], err = value(j); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}
