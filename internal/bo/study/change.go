package study

import (
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/pkg/bo"
)

// ObstacleTo returns why the study's trials cannot be kept under the parameters of another job, or "" if they can.
// They can if that job says of each what it ran with: no value of a trial is lost, and none is made up.
func (s *Study) ObstacleTo(next *Spec) string {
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
