package study

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/bo/testfunc"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/bo"
)

// Spec holds the keys of a search for the best settings of a command, by Bayesian optimization.
// With neither Command nor Function, its trials are run by hand, through ask and tell.
type Spec struct {
	Command         []string             `key:"command,noflag,changes" help:"The program and its arguments, run without a shell. {NAME} is a parameter's value; {trial} and {trial_dir} are filled in too. A resumed study may only gain the placeholders of parameters that it adds."`
	Function        string               `key:"function" help:"A built-in test function, such as branin, in place of a command."`
	Params          spec.Ordered[Param]  `key:"params,noflag,changes" help:"The parameters to search over, by name. A resumed study may change their ranges and values, and add one that has a default."`
	Files           []string             `key:"files,path,changes" help:"Files and folders beside the job, such as [train.py, lib], to send to the workers. The command runs among them."`
	CoresPerTrial   int                  `key:"cores_per_trial,changes" min:"1" max:"100000" help:"Cores that each trial has to itself."`
	MemoryPerTrial  string               `key:"memory_per_trial,changes" help:"Memory that each trial has to itself, such as 4G."`
	GPUsPerTrial    int                  `key:"gpus_per_trial,changes" min:"0" max:"1000" help:"GPUs that each trial has to itself."`
	Env             map[string]string    `key:"env,changes" help:"Extra environment for the command, such as {OMP_NUM_THREADS: 1}. Values may hold placeholders, and are never stored or shown. Resuming with another value needs ignore_changes."`
	IgnoreChanges   []string             `key:"ignore_changes,changes" help:"Files or folders of the study, and names in env, that may change or differ between workers without changing the values."`
	ValuePattern    string               `key:"value_pattern" help:"A regular expression for the value, such as val_loss=(\\S+); the last match wins. Without it, the value is the last line printed."`
	Direction       string               `key:"direction" default:"minimize" enum:"minimize,maximize" help:"Whether low or high values are good."`
	Objectives      spec.Ordered[string] `key:"objectives" help:"Up to four members of the trials' JSON to optimize at once, each with minimize or maximize."`
	Constraints     []string             `key:"constraints,changes" help:"Bounds on metrics, such as latency <= 20, or on parameters alone, such as heads * 8 <= width."`
	EarlyStopping   bool                 `key:"early_stopping,changes" help:"End poor trials early. Each JSON line with step and value, or each match of value_pattern, is a trial's progress."`
	Noisy           *bool                `key:"noisy,changes" shown:"learnt from the trials" help:"Whether the same settings give different values, so that a point may be worth repeating."`
	Trials          int                  `key:"trials,grows" default:"50" min:"1" help:"How many trials to run. Failed ones count; those of history do not."`
	Seed            int64                `key:"seed" help:"Makes a study repeat exactly, at parallel 1."`
	Parallel        int                  `key:"parallel,changes" default:"1" min:"1" help:"Trials in flight."`
	Acquisition     string               `key:"acquisition" default:"ei" enum:"ei,ucb,pi,random" help:"Expected improvement, the confidence bound, probability of improvement, or random search."`
	Kappa           float64              `key:"kappa" default:"2" above:"0" max:"1000" help:"Standard deviations in the confidence bound; more explores more."`
	Hyperparameters string               `key:"hyperparameters" default:"map" enum:"map,mcmc" help:"Use the surrogate's likeliest hyperparameters, or average over their posterior."`
	Initial         []map[string]string  `key:"initial,changes" help:"Points to try first, such as [{lr: 0.001, depth: 4}]."`
	History         string               `key:"history,path" help:"A table of trials already run: a column for each parameter, and value."`
	Timeout         time.Duration        `key:"timeout,changes" help:"The time that one trial may take, such as 30m."`
	Target          *float64             `key:"target,changes" help:"Start no more trials once a value is this good."`
	MaxTime         time.Duration        `key:"max_time,changes" help:"Start no more trials once the study has run this long."`

	// Secrets has the values that are Hidden in Env, if they are known.
	Secrets map[string]string
}

// A Param is the range of one parameter of a search.
type Param struct {
	Type    string              `key:"type,required" enum:"float,int,choice,flag" help:"One of float, int, choice and flag. A flag gives --NAME or nothing."`
	Low     *float64            `key:"low" help:"The least value of a float or an int."`
	High    *float64            `key:"high" help:"The greatest value of a float or an int."`
	Log     bool                `key:"log" help:"Search evenly over orders of magnitude."`
	Step    float64             `key:"step" above:"0" help:"Allow only low, low + step, and so on."`
	Values  []string            `key:"values" help:"The alternatives of a choice."`
	Ordered bool                `key:"ordered" help:"Neighbouring values of this choice are alike."`
	When    map[string][]string `key:"when" help:"Use the parameter only with these values of others, such as {optimizer: [sgd]}."`
	Default *string             `key:"default" help:"The value that trials used before the parameter was added, and that initial and history may leave out."`
}

// The placeholders that every command may use, beside its parameters.
const (
	TrialPlaceholder    = "trial"
	TrialDirPlaceholder = "trial_dir"
)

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
		p := bo.Param{Name: entry.Name, Type: bo.Type(v.Type), Log: v.Log, Step: v.Step, Values: v.Values, Ordered: v.Ordered, When: v.When}
		if v.Low != nil && v.High != nil {
			p.Low, p.High = *v.Low, *v.High
		}
		space = append(space, p)
	}
	return space
}

// Options returns the settings of the search.
func (b *Spec) Options() bo.Options {
	options := bo.Options{
		Maximize: b.Direction == "maximize", Acquisition: bo.Acquisition(b.Acquisition), Kappa: b.Kappa,
		SampleHyperparameters: b.Hyperparameters == "mcmc", Seed: uint64(b.Seed),
		Constraints: b.Constraints, EarlyStopping: b.EarlyStopping, Noisy: b.Noisy,
	}
	for _, o := range b.Objectives {
		options.Objectives = append(options.Objectives, bo.Objective{Name: o.Name, Maximize: o.Value == "maximize"})
	}
	if len(b.Objectives) > 0 {
		options.Maximize = options.Objectives[0].Maximize
	}
	return options
}

// ObjectiveNames returns the name of each value that a trial gives.
func (b *Spec) ObjectiveNames() (names []string) {
	for _, o := range b.Objectives {
		names = append(names, o.Name)
	}
	if names == nil {
		return []string{trial.ValueName}
	}
	return names
}

// Needs returns the metrics that a complete trial must have: the objectives after the first, and what the constraints name.
func (b *Spec) Needs() []string {
	names := b.ObjectiveNames()
	for _, text := range b.Constraints {
		if c, err := bo.ParseConstraint(text, b.Space()); err == nil { // a checked job has no other
			names = append(names, slices.DeleteFunc(c.Metrics(), func(name string) bool { return slices.Contains(names, name) })...)
		}
	}
	return names[1:]
}

// defaultOf returns the default of parameter j, if it has one.
func (b *Spec) defaultOf(j int) (string, bool) {
	if j >= len(b.Params) || b.Params[j].Value.Default == nil {
		return "", false
	}
	return *b.Params[j].Value.Default, true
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
	return space.Resolve(func(j int) (float64, error) {
		text, ok := b.Initial[i][space[j].Name]
		if !ok {
			text, ok = b.defaultOf(j)
		}
		if !ok {
			return 0, fmt.Errorf("%s is missing; give every parameter a value", space[j].Name)
		}
		return space[j].Parse(text)
	})
}

func paramNames(space bo.Space) []string {
	names := make([]string, len(space))
	for i, p := range space {
		names[i] = p.Name
	}
	return names
}
