// Package study is a search as a run folder keeps it: its job, its table of trials, and its result.
package study

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/pkg/bo"
)

// historyWorker stands as the worker of the trials that come from the job's history.
const historyWorker = "history"

// A Trial is one row of a study.
type Trial struct {
	Number int
	Point  bo.Point
	trial.Result
}

// A Study is a job's trials, and the search that has seen them.
type Study struct {
	Spec  *Spec
	Space bo.Space
	// Trials is in the order of their numbers. It changes only through the methods.
	Trials []Trial

	search *bo.Study
}

// New returns a study that begins with the given trials.
func New(spec *Spec, trials []Trial) (*Study, error) {
	s := &Study{Spec: spec, Space: spec.Space()}
	var err error
	if s.search, err = bo.NewStudy(s.Space, spec.Options()); err != nil {
		return nil, err
	}
	for i, t := range trials {
		if err := s.add(cmp.Or(t.Number, i+1), t.Point); err != nil {
			return nil, err
		}
		if err := s.record(i, t.Result); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Study) add(number int, point bo.Point) error {
	added, err := s.search.Add(point)
	if err == nil {
		s.note(number, added.Point)
	}
	return err
}

func (s *Study) note(number int, point bo.Point) {
	s.Trials = append(s.Trials, Trial{Number: number, Point: point, Result: trial.Result{State: trial.Running}})
}

// A Proposal is a trial's point, and the fit from which the next is sought. Recording it before the trial
// starts is what lets a resumed study go on as if it had never stopped.
type Proposal struct {
	Point bo.Point `json:"point"`
	Fit   bo.Fit   `json:"fit"`
}

// Propose starts the next trial, at an initial point while one is left, and else where the search says.
// It returns bo.ErrExhausted if every point has been tried.
func (s *Study) Propose() (Proposal, error) {
	number := len(s.Trials) + 1
	for i := s.Spent(); i < len(s.Spec.Initial); i++ {
		point, err := s.Spec.InitialPoint(i)
		if err != nil {
			return Proposal{}, err
		}
		if !slices.ContainsFunc(s.Trials, func(t Trial) bool { return slices.Equal(t.Point, point) }) {
			return Proposal{Point: point}, s.add(number, point)
		}
	}
	asked, err := s.search.Ask()
	if err != nil {
		return Proposal{}, err
	}
	s.note(number, asked.Point)
	return Proposal{asked.Point, s.search.Fit()}, nil
}

// Replay starts the next trial as an earlier call of Propose did.
func (s *Study) Replay(p Proposal) error {
	s.search.SetFit(p.Fit)
	return s.add(len(s.Trials)+1, p.Point)
}

// Find returns the index in Trials of the trial with the given number.
func (s *Study) Find(number int) (int, error) {
	i, found := slices.BinarySearchFunc(s.Trials, number, func(t Trial, number int) int { return t.Number - number })
	switch {
	case found:
		return i, nil
	case len(s.Trials) == 0:
		return 0, errors.New("the study has no trials yet")
	}
	return 0, fmt.Errorf("there is no trial %d; the last is %d", number, s.Trials[len(s.Trials)-1].Number)
}

// Finish gives a running trial its result.
func (s *Study) Finish(number int, result trial.Result) error {
	i, err := s.Find(number)
	if err != nil {
		return err
	}
	if state := s.Trials[i].State; state != trial.Running {
		return fmt.Errorf("trial %d is already recorded as %s, and its first result stands", number, state)
	}
	return s.record(i, result)
}

func (s *Study) record(i int, result trial.Result) error {
	s.Trials[i].Result = result
	switch result.State {
	case trial.Running:
		return nil
	case trial.Complete:
		return s.search.Tell(i+1, result.Value)
	}
	return s.search.Fail(i + 1)
}

// Reopen takes back the result of a trial, which is then running again.
func (s *Study) Reopen(number int) error {
	i, err := s.Find(number)
	if err != nil {
		return err
	}
	s.Trials[i].Result = trial.Result{State: trial.Running}
	return s.search.Reopen(i + 1)
}

// Own returns the trials that are not from history.
func (s *Study) Own() []Trial {
	first := slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Worker != historyWorker })
	if first < 0 {
		return nil
	}
	return s.Trials[first:]
}

// Spent returns how many trials count towards the job's budget.
func (s *Study) Spent() int { return len(s.Own()) }

// Best returns the trial with the best value, or false if none is complete.
func (s *Study) Best() (Trial, bool) {
	best, ok := s.search.Best()
	if !ok {
		return Trial{}, false
	}
	return s.Trials[best.Number-1], true
}

// ReachedTarget reports whether a value is as good as the job's target.
func (s *Study) ReachedTarget() bool {
	best, ok := s.Best()
	if !ok || s.Spec.Target == nil {
		return false
	}
	if s.Spec.Options().Maximize {
		return best.Value >= *s.Spec.Target
	}
	return best.Value <= *s.Spec.Target
}

// Surrogate fits a model to the complete trials, or reports false if they are too few.
func (s *Study) Surrogate() (*bo.Surrogate, bool) { return s.search.Surrogate() }

// Values returns the text of each parameter of a point.
func (s *Study) Values(point bo.Point) map[string]string {
	values := make(map[string]string)
	for j, p := range s.Space {
		values[p.Name] = p.Format(point[j])
	}
	return values
}

// Describe returns a point as in lr=0.01 act=relu.
func (s *Study) Describe(point bo.Point) string {
	var pairs []string
	for j, p := range s.Space {
		pairs = append(pairs, p.Name+"="+p.Format(point[j]))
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

// invocation returns the command of a trial and its extra environment, with "." as the trial's folder.
func (s *Study) invocation(t Trial) (argv []string, env map[string]string) {
	values := map[string]string{TrialPlaceholder: strconv.Itoa(t.Number), TrialDirPlaceholder: "."}
	maps.Copy(values, s.Values(t.Point))
	argv, env = s.Spec.Fill(values)
	if len(s.Spec.Unplaced()) > 0 {
		env["BAYESQ_PARAMS"] = s.ParamsJSON(t.Point)
	}
	return argv, env
}

// CommandLine returns the command of a trial, or nil if the job has none.
func (s *Study) CommandLine(t Trial) []string {
	argv, _ := s.invocation(t)
	return argv
}

// ShellCommand returns the command of a trial for a user to paste, or "" if the job has none.
// It takes the hidden values of env from the shell, which names any that is not set.
func (s *Study) ShellCommand(t Trial) string {
	argv, env := s.invocation(t)
	if argv == nil {
		return ""
	}
	var inherited []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if s.Spec.Env[name] != Hidden {
			continue
		}
		delete(env, name)
		if shellVariable.MatchString(name) {
			inherited = append(inherited, fmt.Sprintf(`%s="${%[1]s?}" `, name))
		}
	}
	return strings.Join(inherited, "") + shell.Command(argv, env)
}

var shellVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ParamsJSON returns a point as a JSON object.
func (s *Study) ParamsJSON(point bo.Point) string {
	text, _ := json.Marshal(s.Params(point)) // every member is valid JSON
	return string(text)
}
