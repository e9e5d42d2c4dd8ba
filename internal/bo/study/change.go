package study

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/pkg/bo"
)

// ObstacleTo returns why the study's trials cannot be kept under the parameters of another job, or "" if they can.
// They can if that job says of each what it ran with: no value of a trial is lost, and none is made up.
func (s *Study) ObstacleTo(next *Spec) string {
	if !isExtension(s.Spec.Command, next.Command, s.addedBy(next)) {
		return fmt.Sprintf("command was %s and is now %s; it may only gain the placeholders of new parameters, each with the default that earlier trials used",
			listed(s.Spec.Command), listed(next.Command))
	}
	changed := &Study{Spec: next, Space: slices.Clone(next.Space())}
	for j, p := range s.Space {
		k := slices.Index(paramNames(changed.Space), p.Name)
		if k < 0 {
			return fmt.Sprintf("it has the parameter %s, which may be narrowed but not removed", p.Name)
		}
		if changed.Space[k].Type != p.Type {
			return fmt.Sprintf("%s was of type %s, and is now %s", p.Name, p.Type, changed.Space[k].Type)
		}
		was, had := s.Spec.defaultOf(j)
		if now, has := next.defaultOf(k); had && (!has || now != was) {
			return fmt.Sprintf("%s must keep its default, %s, which stands for what earlier trials used", p.Name, was)
		}
	}
	for _, t := range s.Trials {
		before := s.Values(t.Point)
		point, err := changed.pointOf(before)
		if err != nil {
			return fmt.Sprintf("trial %d: %v", t.Number, err)
		}
		for k, p := range changed.Space {
			_, had := before[p.Name]
			if had && !bo.IsActive(point[k]) {
				return fmt.Sprintf("trial %d ran with %s=%s, which its when now rules out", t.Number, p.Name, before[p.Name])
			}
		}
		// Resolve asks for the parameters that are active.
		_, err = changed.Space.Resolve(func(k int) (float64, error) {
			if name := changed.Space[k].Name; math.IsNaN(point[k]) && s.lacks(t, name) {
				return 0, fmt.Errorf("trial %d ran without %s; give that a default, the value that earlier trials used", t.Number, name)
			}
			return point[k], nil
		})
		if err != nil {
			return err.Error()
		}
	}
	return ""
}

func listed(command []string) string { return "[" + strings.Join(command, ", ") + "]" }

// addedBy returns the parameters that another job adds with a default, and the text that each default gives a placeholder.
func (s *Study) addedBy(next *Spec) map[string]string {
	added := make(map[string]string)
	for k, p := range next.Space() {
		text, has := next.defaultOf(k)
		if !has || slices.Contains(paramNames(s.Space), p.Name) {
			continue
		}
		if on, _ := p.Parse(text); p.Type == bo.Flag && on == 1 { // a checked job's defaults parse
			text = "--" + p.Name
		}
		added[p.Name] = text
	}
	return added
}

// isExtension reports whether two commands differ only by the placeholders of added parameters. Each either stands
// where its default stood, or comes in an argument of its own, perhaps after an option.
func isExtension(before, after []string, added map[string]string) bool {
	if len(after) == 0 {
		return len(before) == 0
	}
	isNew := func(arg string) bool {
		return slices.ContainsFunc(placeholders(arg), func(name string) bool {
			_, ok := added[name]
			return ok
		})
	}
	withDefaults := braces.ReplaceAllStringFunc(after[0], func(match string) string {
		if text, ok := added[strings.Trim(match, "{}")]; ok {
			return text
		}
		return match
	})
	if len(before) > 0 && before[0] == withDefaults && isExtension(before[1:], after[1:], added) {
		return true
	}
	if isNew(after[0]) {
		return isExtension(before, after[1:], added)
	}
	takesNext := len(after) > 1 && strings.HasPrefix(after[0], "-") && !strings.Contains(after[0], "=") && !strings.HasPrefix(after[1], "-")
	return takesNext && isNew(after[1]) && isExtension(before, after[2:], added)
}

// lacks reports whether a trial has no value for a parameter by design, and not by a gap in a table of history.
func (s *Study) lacks(t Trial, name string) bool {
	return t.Worker != historyWorker || !slices.Contains(paramNames(s.Space), name)
}

// Under returns the study as it is under another job, to which there is no obstacle.
func (s *Study) Under(next *Spec) (*Study, error) {
	var records []Record
	for _, t := range s.Trials {
		records = append(records, Record{Number: t.Number, Values: s.Values(t.Point), Result: t.Result})
	}
	return New(next, records)
}
