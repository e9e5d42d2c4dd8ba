package bo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// Type is the kind of value that a parameter takes.
type Type string

// The types of parameter.
const (
	Float  Type = "float"
	Int    Type = "int"
	Choice Type = "choice"
	// Flag is off or on: 0 or 1 in a Point, and false or true as text.
	Flag Type = "flag"
)

// maxExactInt is the largest magnitude up to which a float64 holds every integer.
const maxExactInt = 1 << 53

// A Param is one setting to search over.
type Param struct {
	Name string
	Type Type

	// Low and High bound a Float or an Int, both included.
	Low, High float64
	// Log searches evenly over orders of magnitude.
	Log bool
	// Step, unless zero, allows only Low, Low+Step, Low+2*Step and so on.
	Step float64

	// Values lists the alternatives of a Choice.
	Values []string
	// Ordered says that neighbours in Values are alike, as in small, medium, large.
	Ordered bool

	// When makes the parameter conditional. It is active only where each parameter named here is, and has one of the listed values.
	When map[string][]string
}

// A Space is the list of parameters of a study.
type Space []Param

// A Point has a value for each parameter of a Space, in the same order.
// The value of a Choice is an index into its Values, and that of an inactive parameter is NaN.
type Point []float64

// Validate reports the first reason why the space cannot be searched.
func (s Space) Validate() error {
	if len(s) == 0 {
		return errors.New("there are no parameters to search over")
	}
	if len(s) > limits.SearchParams {
		return fmt.Errorf("there are %d parameters, and the limit is %d", len(s), limits.SearchParams)
	}
	choices := 0
	for i, p := range s {
		if err := p.Validate(); err != nil {
			return err
		}
		if slices.ContainsFunc(s[:i], func(q Param) bool { return q.Name == p.Name }) {
			return fmt.Errorf("there are two parameters named %s", p.Name)
		}
		if p.categorical() {
			choices += len(p.Values)
		}
	}
	if choices > limits.SearchChoices {
		return fmt.Errorf("the unordered choices have %d values in all, and the limit is %d", choices, limits.SearchChoices)
	}
	_, err := s.conditions()
	return err
}

// Validate reports the first reason why the parameter cannot be searched.
func (p Param) Validate() error {
	switch {
	case p.Name == "":
		return errors.New("a parameter has no name")
	case p.Type == Choice:
		return p.validateChoice()
	case p.Type == Flag && (p.Low != 0 || p.High != 0 || p.Log || p.Step != 0 || len(p.Values) > 0 || p.Ordered):
		return fmt.Errorf("%s is a flag, which is off or on, so it takes no range and no values", p.Name)
	case p.Type == Flag:
		return nil
	case p.Type == Float || p.Type == Int:
		return p.validateNumber()
	}
	return fmt.Errorf("%s has type %q; the types are float, int, choice and flag", p.Name, p.Type)
}

func (p Param) validateChoice() error {
	if len(p.Values) == 0 {
		return fmt.Errorf("%s is a choice with no values; list them, as in values: [relu, gelu]", p.Name)
	}
	if p.Low != 0 || p.High != 0 || p.Log || p.Step != 0 {
		return fmt.Errorf("%s is a choice, so it takes values and not low, high, log or step", p.Name)
	}
	seen := make(map[string]bool)
	for _, v := range p.Values {
		if seen[v] {
			return fmt.Errorf("%s lists the value %q twice", p.Name, v)
		}
		seen[v] = true
	}
	return nil
}

func (p Param) validateNumber() error {
	whole := func(v float64) bool { return v == math.Trunc(v) && math.Abs(v) < maxExactInt }
	switch {
	case len(p.Values) > 0 || p.Ordered:
		return fmt.Errorf("%s is a number, so it takes low and high; for a list of values use type: choice", p.Name)
	case !isFinite(p.High-p.Low) || !isFinite(p.Step):
		return fmt.Errorf("%s needs a finite range, got %g to %g", p.Name, p.Low, p.High)
	case p.Low >= p.High:
		return fmt.Errorf("%s has an empty range: low (%g) must be below high (%g)", p.Name, p.Low, p.High)
	case p.Type == Int && (!whole(p.Low) || !whole(p.High) || !whole(p.Step)):
		return fmt.Errorf("%s is an int, so low, high and step must be whole numbers below 2^53; or use type: float", p.Name)
	case p.Log && p.Low <= 0 && p.Type == Int:
		return fmt.Errorf("%s has a log scale, so low must be above 0, got %g; try low: 1", p.Name, p.Low)
	case p.Log && p.Low <= 0:
		return fmt.Errorf("%s has a log scale, so low must be above 0, got %g; try low: 1e-6", p.Name, p.Low)
	case p.Log && p.Step != 0:
		return fmt.Errorf("%s has both a log scale and a step; keep one, or list the values as an ordered choice", p.Name)
	case p.Step < 0 || p.Step > (p.High-p.Low)*(1+gridTolerance):
		return fmt.Errorf("%s has step %g, which must be above 0 and at most high - low (%g)", p.Name, p.Step, p.High-p.Low)
	}
	if from, to := p.extent(); from >= to || !isFinite(to-from) {
		return fmt.Errorf("%s has a range or a step too fine to compute with; widen it", p.Name)
	}
	return nil
}

// Format returns a value of p as a command would take it, or "" if p is inactive.
func (p Param) Format(v float64) string {
	switch {
	case !IsActive(v):
		return ""
	case p.Type == Flag:
		return strconv.FormatBool(v != 0)
	case p.Type == Choice:
		return p.Values[int(v)]
	}
	if p.Type == Int || v == math.Trunc(v) && math.Abs(v) < maxExactInt {
		return strconv.FormatInt(int64(v), 10)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// Parse is the inverse of Format. It refuses a value that p does not allow.
func (p Param) Parse(text string) (float64, error) {
	if p.Type == Choice {
		return p.parseChoice(text)
	}
	if p.Type == Flag {
		return p.parseFlag(text)
	}
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a number, got %q", p.Name, text)
	}
	if err := p.check(v); err != nil {
		return 0, err
	}
	return p.snap(v), nil
}

func (p Param) parseFlag(text string) (float64, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1", "1.0":
		return 1, nil
	case "false", "no", "off", "0", "0.0":
		return 0, nil
	}
	return 0, fmt.Errorf("%s must be true or false, got %q", p.Name, text)
}

// parseChoice also accepts a spelling that spreadsheets change, such as 1.0 for 1 or TRUE for true,
// provided that it fits a single value.
func (p Param) parseChoice(text string) (float64, error) {
	if i := slices.Index(p.Values, text); i >= 0 {
		return float64(i), nil
	}
	alike := func(value string) bool {
		a, errA := strconv.ParseFloat(value, 64)
		b, errB := strconv.ParseFloat(text, 64)
		return strings.EqualFold(value, text) || errA == nil && errB == nil && a == b
	}
	if i := slices.IndexFunc(p.Values, alike); i >= 0 && !slices.ContainsFunc(p.Values[i+1:], alike) {
		return float64(i), nil
	}
	return 0, fmt.Errorf("%s must be one of %s, got %q", p.Name, strings.Join(p.Values, ", "), text)
}

// check reports why p does not allow the value v.
func (p Param) check(v float64) error {
	low, high, step := p.grid()
	if !(v >= low && v <= high) {
		return fmt.Errorf("%s must be between %g and %g, got %g", p.Name, low, high, v)
	}
	if step > 0 && math.Abs(p.snap(v)-v) > gridTolerance*step {
		return fmt.Errorf("%s goes from %g in steps of %g, got %g", p.Name, low, step, v)
	}
	return nil
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
