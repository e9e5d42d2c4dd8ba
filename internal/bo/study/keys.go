package study

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/bo"
)

// Spec holds the keys of a search for the best settings of a command, by Bayesian optimization.
// With neither Command nor Function, its trials are run by hand, through ask and tell.
type Spec struct {
	Command         []string            `key:"command,noflag" help:"The program and its arguments, run without a shell. {NAME} is a parameter's value; {trial} and {trial_dir} are filled in too."`
	Function        string              `key:"function" help:"A built-in test function, such as branin, in place of a command."`
	Params          spec.Ordered[Param] `key:"params,noflag" help:"The parameters to search over, by name."`
	Files           []string            `key:"files,path,changes" help:"Files and folders beside the job, such as [train.py, lib], to send to the workers. The command runs among them."`
	CoresPerTrial   int                 `key:"cores_per_trial,changes" min:"1" max:"100000" help:"Cores that each trial has to itself."`
	MemoryPerTrial  string              `key:"memory_per_trial,changes" help:"Memory that each trial has to itself, such as 4G."`
	GPUsPerTrial    int                 `key:"gpus_per_trial,changes" min:"0" max:"1000" help:"GPUs that each trial has to itself."`
	Env             map[string]string   `key:"env,changes" help:"Extra environment for the command, such as {OMP_NUM_THREADS: 1}. Values may hold placeholders, and are never stored or shown. Resuming with another value needs ignore_changes."`
	IgnoreChanges   []string            `key:"ignore_changes,changes" help:"Files that the command names, and names in env, that may change or differ between workers without changing the values."`
	ValuePattern    string              `key:"value_pattern" help:"A regular expression for the value, such as val_loss=(\\S+); the last match wins. Without it, the value is the last line printed."`
	Direction       string              `key:"direction" default:"minimize" enum:"minimize,maximize" help:"Whether low or high values are good."`
	Trials          int                 `key:"trials,grows" default:"50" min:"1" help:"How many trials to run. Failed ones count; those of history do not."`
	Seed            int64               `key:"seed" help:"Makes a study repeat exactly, at parallel 1."`
	Parallel        int                 `key:"parallel,changes" default:"1" min:"1" help:"Trials in flight."`
	Acquisition     string              `key:"acquisition" default:"ei" enum:"ei,ucb,pi,random" help:"Expected improvement, the confidence bound, probability of improvement, or random search."`
	Kappa           float64             `key:"kappa" default:"2" above:"0" max:"1000" help:"Standard deviations in the confidence bound; more explores more."`
	Hyperparameters string              `key:"hyperparameters" default:"map" enum:"map,mcmc" help:"Use the surrogate's likeliest hyperparameters, or average over their posterior."`
	Initial         []map[string]string `key:"initial" help:"Points to try first, such as [{lr: 0.001, depth: 4}]."`
	History         string              `key:"history,path" help:"A table of trials already run: a column for each parameter, and value."`
	Timeout         time.Duration       `key:"timeout,changes" help:"The time that one trial may take, such as 30m."`
	Target          *float64            `key:"target,changes" help:"Start no more trials once a value is this good."`
	MaxTime         time.Duration       `key:"max_time,changes" help:"Start no more trials once the study has run this long."`

	// Secrets has the values that are Hidden in Env, if they are known.
	Secrets map[string]string
}

// A Param is the range of one parameter of a search.
type Param struct {
	Type    string   `key:"type,required" enum:"float,int,choice" help:"One of float, int and choice."`
	Low     *float64 `key:"low" help:"The least value of a float or an int."`
	High    *float64 `key:"high" help:"The greatest value of a float or an int."`
	Log     bool     `key:"log" help:"Search evenly over orders of magnitude."`
	Step    float64  `key:"step" above:"0" help:"Allow only low, low + step, and so on."`
	Values  []string `key:"values" help:"The alternatives of a choice."`
	Ordered bool     `key:"ordered" help:"Neighbouring values of this choice are alike."`
}

// The placeholders that every command may use, beside its parameters.
const (
	TrialPlaceholder    = "trial"
	TrialDirPlaceholder = "trial_dir"
)

var paramName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// Kind implements spec.Spec.
func (*Spec) Kind() string { return "bo" }

// Space returns the parameters, which a built-in function need not spell out.
func (b *Spec) Space() bo.Space {
	if f, ok := testfunc.Lookup(b.Function); ok && len(b.Params) == 0 {
		return f.Space
	}
	var space bo.Space
	for _, entry := range b.Params {
		v := entry.Value
		p := bo.Param{Name: entry.Name, Type: bo.Type(v.Type), Log: v.Log, Step: v.Step, Values: v.Values, Ordered: v.Ordered}
		if v.Low != nil && v.High != nil {
			p.Low, p.High = *v.Low, *v.High
		}
		space = append(space, p)
	}
	return space
}

// Options returns the settings of the search.
func (b *Spec) Options() bo.Options {
	return bo.Options{
		Maximize: b.Direction == "maximize", Acquisition: bo.Acquisition(b.Acquisition), Kappa: b.Kappa,
		SampleHyperparameters: b.Hyperparameters == "mcmc", Seed: uint64(b.Seed),
	}
}

// Manual reports whether the trials are run by hand.
func (b *Spec) Manual() bool { return len(b.Command) == 0 && b.Function == "" }

// InitialPoint returns entry i of Initial as a point of the space.
func (b *Spec) InitialPoint(i int) (bo.Point, error) {
	space := b.Space()
	for _, name := range slices.Sorted(maps.Keys(b.Initial[i])) {
		if !slices.Contains(paramNames(space), name) {
			return nil, fmt.Errorf("%s is not a parameter%s", name, spell.Hint(name, paramNames(space)))
		}
	}
	point := make(bo.Point, len(space))
	for k, p := range space {
		text, ok := b.Initial[i][p.Name]
		if !ok {
			return nil, fmt.Errorf("%s is missing; give every parameter a value", p.Name)
		}
		var err error
		if point[k], err = p.Parse(text); err != nil {
			return nil, err
		}
	}
	return point, nil
}

func paramNames(space bo.Space) []string {
	names := make([]string, len(space))
	for i, p := range space {
		names[i] = p.Name
	}
	return names
}

// Check implements spec.Spec.
func (b *Spec) Check(j *spec.Job) error {
	for _, check := range []func(*spec.Job) error{b.checkSizes, b.checkParams, b.checkFunction, b.checkCommand, b.checkEnv, b.checkPattern, b.checkInitial} {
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
		case p.Type != bo.Choice && len(p.Values) == 0 && (given.Low == nil || given.High == nil):
			return j.Errorf(key, "%s needs both low and high", p.Name)
		}
		if err := p.Validate(); err != nil {
			return j.Errorf(key, "%w", err)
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
		return slices.Equal(given.Values, own.Values) && (given.Name == own.Name || !slices.Contains(paramNames(f.Space), given.Name))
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

func (b *Spec) checkInitial(j *spec.Job) error {
	seen := make(map[string]int)
	for i := range b.Initial {
		key := fmt.Sprint("initial.", i)
		point, err := b.InitialPoint(i)
		if err != nil {
			return j.Errorf(key, "initial point %d: %w", i+1, err)
		}
		if first, ok := seen[fmt.Sprint(point)]; ok {
			return j.Errorf(key, "initial point %d repeats point %d; remove one", i+1, first)
		}
		seen[fmt.Sprint(point)] = i + 1
	}
	return nil
}
