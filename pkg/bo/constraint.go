package bo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

const (
	// maxConstraintBytes bounds how deep the parser can recurse.
	maxConstraintBytes = 1000
	// slack is the relative difference that rounding may make between the sides of a constraint, as in 0.1 + 0.2 <= 0.3.
	slack = 1e-12
)

// A Constraint compares two sums, such as "latency <= 20" or "heads * 8 <= width". It may use + - * / % ^ and parentheses.
// A name that is no parameter's is that of a metric or an objective, and may be put in backquotes.
// A constraint does not apply where one of its parameters is inactive.
type Constraint struct {
	text string
	// The constraint is left <= right, or else as operator says: <, == or !=.
	left, right expression
	operator    string
	params      map[string]numeric
	metrics     []string
}

// A numeric is a parameter as a number: a choice among numbers has their values, and a flag is 0 or 1.
type numeric struct {
	index   int
	choices []float64
}

// ParseConstraint reads a constraint on the parameters of a space, on metrics, or on both.
func ParseConstraint(text string, space Space) (*Constraint, error) {
	c, err := parseConstraint(text, space)
	if err != nil {
		return nil, fmt.Errorf("the constraint %.100q: %w", text, err)
	}
	return c, nil
}

func parseConstraint(text string, space Space) (*Constraint, error) {
	if len(text) > maxConstraintBytes {
		return nil, fmt.Errorf("it may have %d characters", maxConstraintBytes)
	}
	p := &expressionParser{rest: text, known: space.names()}
	c := &Constraint{text: text, left: p.sum(), params: make(map[string]numeric)}
	if c.operator = p.take("<=", ">=", "<", ">", "==", "!="); c.operator == "" {
		p.expected("one of <=, >=, <, >, == and !=")
	}
	c.right = p.sum()
	if p.rest != "" {
		p.expected("its end")
	}
	if p.err != nil {
		return nil, fmt.Errorf("%w; write one comparison, such as latency <= 20", p.err)
	}
	if c.operator[0] == '>' {
		c.left, c.right, c.operator = c.right, c.left, "<"+c.operator[1:]
	}
	for _, name := range p.names {
		var err error
		if j := space.index(name); j < 0 {
			c.metrics = append(c.metrics, name)
		} else if c.params[name], err = space.numeric(j); err != nil {
			return nil, err
		}
	}
	switch {
	case len(p.names) == 0:
		return nil, errors.New("it names no parameter or metric")
	case c.operator[0] != '<' && len(c.metrics) > 0:
		return nil, fmt.Errorf("%s is no parameter, and a metric can only be bounded, by <= or >=", c.metrics[0])
	}
	return c, nil
}

func (s Space) numeric(j int) (numeric, error) {
	n := numeric{index: j}
	for _, text := range s[j].Values {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil && s[j].Type == Choice {
			return n, fmt.Errorf("%s has the value %q, which is no number; to use a parameter with some choices only, give it a when", s[j].Name, text)
		}
		n.choices = append(n.choices, v)
	}
	return n, nil
}

func (n numeric) at(x Point) float64 {
	v := x[n.index]
	if n.choices == nil || !IsActive(v) {
		return v
	}
	if int(v) >= len(n.choices) {
		return math.NaN()
	}
	return n.choices[int(v)]
}

func (c *Constraint) String() string { return c.text }

// Metrics returns the names that are no parameter's. If there are none, no proposal violates the constraint.
func (c *Constraint) Metrics() []string { return slices.Clone(c.metrics) }

func (c *Constraint) applies(x Point) bool {
	for _, p := range c.params {
		if !IsActive(x[p.index]) {
			return false
		}
	}
	return true
}

// sides evaluates the constraint. A side is NaN if a metric is missing.
func (c *Constraint) sides(x Point, metrics map[string]float64) (left, right float64) {
	value := func(name string) float64 {
		if p, ok := c.params[name]; ok {
			return p.at(x)
		}
		if v, ok := metrics[name]; ok {
			return v
		}
		return math.NaN()
	}
	return c.left(value), c.right(value)
}

// Holds reports whether a point and its metrics meet the constraint. They do not if a metric is missing.
func (c *Constraint) Holds(x Point, metrics map[string]float64) bool {
	if !c.applies(x) {
		return true
	}
	left, right := c.sides(x, metrics)
	equal := left == right || isFinite(left-right) && math.Abs(left-right) <= slack*max(math.Abs(left), math.Abs(right))
	switch c.operator {
	case "==":
		return equal
	case "!=":
		return !equal && !math.IsNaN(left-right)
	case "<":
		return left < right && !equal
	}
	return left < right || equal
}

// excess returns by how much the left side is above the right one, or NaN if that is not known.
func (c *Constraint) excess(x Point, metrics map[string]float64) float64 {
	left, right := c.sides(x, metrics)
	return left - right
}
