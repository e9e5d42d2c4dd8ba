package study

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/bo"
)

var paramName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// Check implements spec.Spec.
func (b *Spec) Check(j *spec.Job) error {
	for _, check := range []func(*spec.Job) error{b.checkSizes, b.checkParams, b.checkFunction, b.checkCommand, b.checkEnv, b.checkPattern, b.checkGoals, b.checkInitial} {
		if err := check(j); err != nil {
			return err
		}
	}
	return nil
}

func (b *Spec) checkSizes(j *spec.Job) error {
	switch {
	case b.Trials > limits.SearchTrials:
		return j.Errorf("trials", "trials may be at most %d, got %d", limits.SearchTrials, b.Trials)
	case b.Parallel > limits.SearchParallel:
		return j.Errorf("parallel", "parallel may be at most %d, got %d", limits.SearchParallel, b.Parallel)
	}
	return nil
}

func (b *Spec) checkParams(j *spec.Job) error {
	if len(b.Params) == 0 {
		if b.Function != "" {
			return nil
		}
		return j.Errorf("params", "there is nothing to search over; add params, such as x: {type: float, low: 0, high: 1}, or give --param x=float:0:1")
	}
	space := b.Space()
	for i, p := range space {
		key, given := "params."+p.Name, b.Params[i].Value
		switch {
		case !paramName.MatchString(p.Name):
			return j.Errorf(key, "%q cannot name a parameter; start with a letter, and use only letters, digits, _, - and .", p.Name)
		case p.Name == TrialPlaceholder || p.Name == TrialDirPlaceholder:
			return j.Errorf(key, "bayesq fills in {%s} itself; give the parameter another name", p.Name)
		case p.Type != bo.Choice && p.Type != bo.Flag && len(p.Values) == 0 && (given.Low == nil || given.High == nil):
			return j.Errorf(key, "%s needs both low and high", p.Name)
		}
		if err := p.Validate(); err != nil {
			return j.Errorf(key, "%w", err)
		}
		if given.Default != nil && p.Type != bo.Choice {
			if _, err := parseCarried(p, *given.Default); err != nil {
				return j.Errorf(key+".default", "%w", err)
			}
		}
	}
	if err := space.Validate(); err != nil {
		return j.Errorf("params", "%w", err)
	}
	return nil
}

func (b *Spec) checkFunction(j *spec.Job) error {
	if b.Function == "" {
		return nil
	}
	if len(b.Command) > 0 {
		return j.Errorf("function", "give either command or function, not both")
	}
	f, ok := testfunc.Lookup(b.Function)
	if !ok {
		var names []string
		for _, f := range testfunc.All() {
			names = append(names, f.Name)
		}
		return j.Errorf("function", "function must be one of %s, got %q%s", strings.Join(names, ", "), b.Function, spell.Hint(b.Function, names))
	}
	// Given parameters stand for the function's own, in order, so that their ranges can differ.
	fits := func(given, own bo.Param) bool {
		return slices.Equal(given.Values, own.Values) && given.When == nil && (given.Name == own.Name || !slices.Contains(paramNames(f.Space), given.Name))
	}
	if !slices.EqualFunc(b.Space(), f.Space, fits) {
		return j.Errorf("params", "%s takes %s, in that order; leave out params to search its usual ranges", f.Name, strings.Join(paramNames(f.Space), ", "))
	}
	return nil
}

func (b *Spec) checkCommand(j *spec.Job) error {
	if len(b.Command) == 1 && strings.Contains(b.Command[0], " ") && strings.Contains(b.Command[0], "{") {
		return j.Errorf("command", `command runs without a shell, so write it as a list: [python3, train.py, "--lr={lr}"]`)
	}
	if len(b.Command) > 0 && len(b.FixedCommand()) == 0 {
		return j.Errorf("command.0", "the command's first word names the program, and cannot hold a placeholder")
	}
	for i, arg := range b.Command {
		if err := checkPlaceholders(arg, b.placeholderNames()); err != nil {
			return j.Errorf(fmt.Sprint("command.", i), "%w", err)
		}
	}
	return nil
}

func (b *Spec) checkPattern(j *spec.Job) error {
	pattern, err := regexp.Compile(b.ValuePattern)
	if err != nil {
		return j.Errorf("value_pattern", "value_pattern: %w", err)
	}
	if pattern.NumSubexp() > 1 {
		return j.Errorf("value_pattern", "value_pattern has %d groups in parentheses; keep one, around the value, and write the others as (?:...)", pattern.NumSubexp())
	}
	return nil
}

// checkGoals checks the objectives and the constraints.
func (b *Spec) checkGoals(j *spec.Job) error {
	space := b.Space()
	for i, text := range b.Constraints {
		if _, err := bo.ParseConstraint(text, space); err != nil {
			return j.Errorf(fmt.Sprint("constraints.", i), "%w", err)
		}
	}
	for _, o := range b.Objectives {
		if o.Name == "" || slices.Contains(paramNames(space), o.Name) {
			return j.Errorf("objectives", "%q cannot name an objective, which needs a name that no parameter has", o.Name)
		}
		if directions := []string{"minimize", "maximize"}; !slices.Contains(directions, o.Value) {
			return j.Errorf("objectives", "the objective %s must be minimize or maximize, got %q%s", o.Name, o.Value, spell.Hint(o.Value, directions))
		}
	}
	switch needs := b.Needs(); {
	case len(b.Objectives) > 0 && b.Direction == "maximize":
		return j.Errorf("direction", "each of the objectives has a direction of its own; leave out direction")
	case len(b.Objectives) > 1 && b.Target != nil:
		return j.Errorf("target", "target is for one objective; with several, leave it out")
	case len(needs) > 0 && b.Function != "":
		return j.Errorf("function", "%s gives one value, and no %s%s", b.Function, needs[0], spell.Hint(needs[0], paramNames(space)))
	}
	unconstrained := b.Options()
	unconstrained.Constraints = nil
	if _, err := bo.NewStudy(space, unconstrained); err != nil {
		return j.Errorf("objectives", "%w", err)
	}
	if _, err := bo.NewStudy(space, b.Options()); err != nil {
		return j.Errorf("constraints", "%w", err)
	}
	return nil
}

func (b *Spec) checkInitial(j *spec.Job) error {
	seen := make(map[string]int)
	for i := range b.Initial {
		key := fmt.Sprint("initial.", i)
		point, err := b.InitialPoint(i)
		if err != nil {
			return j.Errorf(key, "initial point %d: %w", i+1, err)
		}
		for _, text := range b.Constraints {
			if c, _ := bo.ParseConstraint(text, b.Space()); c.Metrics() == nil && !c.Holds(point, nil) {
				return j.Errorf(key, "initial point %d does not meet the constraint %s", i+1, text)
			}
		}
		if first, ok := seen[fmt.Sprint(point)]; ok {
			return j.Errorf(key, "initial point %d repeats point %d; remove one", i+1, first)
		}
		seen[fmt.Sprint(point)] = i + 1
	}
	return nil
}
