package study

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/pkg/bo"
)

// Values returns the text of each parameter that is active at a point.
func (s *Study) Values(point bo.Point) map[string]string { return valuesOf(s.Space, point) }

func valuesOf(space bo.Space, point bo.Point) map[string]string {
	values := make(map[string]string)
	for j, p := range space {
		if bo.IsActive(point[j]) {
			values[p.Name] = p.Format(point[j])
		}
	}
	return values
}

// pointOf is the inverse of Values, for a trial that may have run before the space was changed. A parameter
// that it lacks has its default, or else no value. A choice that is no longer offered is added to Space.
func (s *Study) pointOf(values map[string]string) (bo.Point, error) {
	return s.Space.Resolve(func(j int) (float64, error) {
		p := &s.Space[j]
		text, ok := values[p.Name]
		if !ok {
			text, ok = s.Spec.defaultOf(j)
		}
		if !ok {
			return math.NaN(), nil
		}
		v, err := parseCarried(*p, text)
		if err != nil && p.Type == bo.Choice {
			p.Values = append(slices.Clip(p.Values), text)
			return float64(len(p.Values) - 1), nil
		}
		return v, err
	})
}

// parseCarried is Parse that takes a number outside the range too.
func parseCarried(p bo.Param, text string) (float64, error) {
	v, err := p.Parse(text)
	if err == nil || p.Type != bo.Float && p.Type != bo.Int {
		return v, err
	}
	v, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) || p.Type == bo.Int && v != math.Trunc(v) {
		return 0, fmt.Errorf("%s is of type %s, got %q", p.Name, p.Type, text)
	}
	return v, nil
}

// Describe returns a point as in lr=0.01 act=relu.
func (s *Study) Describe(point bo.Point) string {
	var pairs []string
	for j, p := range s.Space {
		if bo.IsActive(point[j]) {
			pairs = append(pairs, p.Name+"="+p.Format(point[j]))
		}
	}
	return strings.Join(pairs, " ")
}

// Params returns a point as the members of a JSON object. A choice such as 32 or true keeps its type.
func (s *Study) Params(point bo.Point) map[string]json.RawMessage {
	params := make(map[string]json.RawMessage)
	for name, text := range s.Values(point) {
		params[name] = []byte(text)
		if !isJSONNumber(text) && text != "true" && text != "false" && text != "null" {
			params[name], _ = json.Marshal(text) // a string always encodes
		}
	}
	return params
}

func isJSONNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && json.Valid([]byte(text))
}

// ParamsJSON returns a point as a JSON object.
func (s *Study) ParamsJSON(point bo.Point) string {
	text, _ := json.Marshal(s.Params(point)) // every member is valid JSON
	return string(text)
}

// DescribeValues returns a trial's objectives as in loss=0.25 latency=12.
func (s *Study) DescribeValues(t Trial) string {
	var pairs []string
	for m, v := range s.Objectives(t) {
		if !math.IsNaN(v) {
			pairs = append(pairs, fmt.Sprintf("%s=%.6g", s.Spec.ObjectiveNames()[m], v))
		}
	}
	return strings.Join(pairs, " ")
}
