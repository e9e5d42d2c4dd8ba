package study

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/pkg/bo"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadJob(t *testing.T, keys string) (*spec.Job, error) {
	path := filepath.Join(t.TempDir(), "job.yaml")
	must(t, os.WriteFile(path, []byte("kind: bo\nseed: 1\n"+keys), 0o666))
	return spec.Load([]spec.Spec{new(Spec)}, path)
}

// begin returns a study with no trials, and its run folder.
func begin(t *testing.T, keys string) (*Study, *run.Folder) {
	t.Helper()
	j, err := loadJob(t, keys)
	must(t, err)
	s, err := New(j.Spec.(*Spec), nil)
	must(t, err)
	folder, err := run.At(t.Context(), filepath.Join(t.TempDir(), "run"))
	must(t, err)
	must(t, folder.WriteJob(t.Context(), j))
	return s, folder
}

// propose starts a trial, and returns it.
func propose(t *testing.T, s *Study) Trial {
	t.Helper()
	_, err := s.Propose()
	must(t, err)
	return s.Trials[len(s.Trials)-1]
}

func wantStoredWhole(t *testing.T, s *Study, folder *run.Folder) {
	t.Helper()
	must(t, s.Write(t.Context(), folder))
	read, err := Read(t.Context(), folder)
	must(t, err)
	if diff := cmp.Diff(s.Trials, read.Trials, cmpopts.EquateEmpty(), cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
}

const mixed = `params:
  lr: {type: float, low: 1e-5, high: 1, log: true}
  depth: {type: int, low: 1, high: 9}
  batch: {type: choice, values: [16, 32]}
  penalty: {type: choice, values: [l1, "007", None]}
`

func TestTheTableKeepsEveryTrialWhole(t *testing.T) {
	s, folder := begin(t, mixed)
	at := time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, result := range []trial.Result{
		{State: trial.Complete, Value: 0.1, Metrics: map[string]string{"epochs": "12", "note": "a, b"}, Started: at, Finished: at.Add(time.Second), Worker: "w", Commit: "abc"},
		{State: trial.Failed, Error: "no memory"},
		{State: trial.TimedOut},
		{State: trial.Complete, Value: -1e300},
	} {
		must(t, s.Finish(propose(t, s).Number, result))
	}
	propose(t, s)
	wantStoredWhole(t, s, folder)
	if result := s.Result(); result.Trials != 4 || result.Failed != 2 || result.Best.Trial != 4 {
		t.Errorf("got %+v", result)
	}
	if err := s.Finish(1, trial.Result{State: trial.Failed}); err == nil {
		t.Error("a trial took a second result")
	}
	must(t, s.Replace(4, trial.Result{State: trial.Running}))
	if best, _ := s.Best(); best.Number != 1 {
		t.Errorf("once trial 4 is taken back, the best is %d", best.Number)
	}
}

func TestReplayedProposalsLeadToTheSameNextOne(t *testing.T) {
	original, _ := begin(t, mixed)
	replayed, _ := begin(t, mixed)
	for number := 1; number <= 14; number++ {
		proposal, err := original.Propose()
		must(t, err)
		must(t, replayed.Replay(proposal, nil))
		result := trial.Result{State: trial.Complete, Value: trial.Number(proposal.Values["lr"]) + trial.Number(proposal.Values["depth"])}
		must(t, original.Finish(number, result))
		must(t, replayed.Finish(number, result))
	}
	if diff := cmp.Diff(propose(t, original), propose(t, replayed)); diff != "" {
		t.Error(diff)
	}
}

// describeHistory returns a line for each trial of a history, then its warnings or its error.
func describeHistory(s *Study, table string) string {
	var lines, warnings []string
	trials, err := ParseHistory("h.csv", []byte(table), s.Spec, func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) })
	if err != nil {
		return err.Error()
	}
	read, _ := New(s.Spec, trials)
	for _, t := range read.Trials {
		lines = append(lines, fmt.Sprint(t.State, " ", t.Value, " ", s.Describe(t.Point)))
	}
	return strings.Join(append(lines, warnings...), "\n")
}

func TestHistory(t *testing.T) {
	s, _ := begin(t, mixed)
	for table, want := range map[string]string{
		"lr,depth,batch,penalty,value\n0.1,2.0,32.0,007,5\n1,3,16,,\n":                   "complete 5 lr=0.1 depth=2 batch=32 penalty=007\nfailed 0 lr=1 depth=3 batch=16 penalty=None",
		"value_loss,params_lr,params_depth,params_batch,params_penalty\n5,0.1,2,32,l1\n": "complete 5 lr=0.1",
		"lr,depth,batch,penalty,value\n0.1,2,32,l1,5\n2,2,32,l1,5\n":                     "left out 1 of the 2 rows",
		"lr,depth,batch,penalty,value,state\n0.1,2,32,l1,5,DONE\n":                       "h.csv:2: state must be",
		"lr,depth,batch,penalty,value_loss,value_accuracy\n0.1,2,32,l1,5,6\n":            `no column "value"`,
	} {
		if got := describeHistory(s, table); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", table, got, want)
		}
	}
}

const conditional = `params:
  opt: {type: choice, values: [sgd, adam]}
  momentum: {type: float, low: 0, high: 1, when: {opt: [sgd]}}
  nesterov: {type: flag, when: {opt: [sgd]}}
`

func TestTheTablesKeepGapsObjectivesAndCurves(t *testing.T) {
	s, folder := begin(t, conditional+"objectives: {loss: minimize, ms: minimize}\nconstraints: [gb < 2]\n")
	curve := []bo.Progress{{Step: 0.5, Value: 3}, {Step: 1, Value: 2}}
	for _, result := range []trial.Result{
		{State: trial.Complete, Value: 2, Metrics: map[string]string{"ms": "7", "gb": "1"}, Curve: curve},
		{State: trial.Complete, Value: 1, Metrics: map[string]string{"ms": "1", "gb": "3"}},
		{State: trial.Stopped, Curve: curve},
		{State: trial.Forgotten},
	} {
		must(t, s.Finish(propose(t, s).Number, result))
	}
	wantStoredWhole(t, s, folder)
	if front := s.Front(); len(front) != 1 || front[0].Number != 1 {
		t.Errorf("the front is %+v", front)
	}
}

func TestOptunasHistoriesAreReadWhole(t *testing.T) {
	const rows = "0,0.5,9,0.9,True,sgd,1,COMPLETE\n1,0.2,8,,,adam,3,COMPLETE\n"
	const want = "complete 0.5 opt=sgd momentum=0.9 nesterov=true\ncomplete 0.2 opt=adam"
	table := "number,values_0,values_1,params_momentum,params_nesterov,params_opt,user_attrs_gb,state\n" + rows
	s, _ := begin(t, conditional+"objectives: {loss: minimize, ms: minimize}\nconstraints: [gb < 2]\n")
	if got := describeHistory(s, table); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s, _ = begin(t, strings.ReplaceAll(conditional, ", when: {opt: [sgd]}", ""))
	if got := describeHistory(s, strings.Replace(table, "values_0", "value", 1)); !strings.HasPrefix(got, want+"\n1 rows of the history lack") {
		t.Errorf("with no conditions, got %q", got)
	}
}

func TestBadGoalsAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"constraints: [momentum <=]": "job.yaml:7:15: the constraint",
		"constraints: [momentum < 0.5]\ninitial: [{opt: sgd, momentum: 1, nesterov: no}]": "does not meet",
		"objectives: {a: minimise}":                                                     `did you mean "minimize"`,
		"objectives: {opt: minimize}":                                                   "no parameter has",
		"objectives: {a: minimize}\ndirection: maximize":                                "leave out direction",
		"objectives: {a: minimize, b: minimize}\nacquisition: ucb":                      "ei or random",
		"objectives: {a: minimize, b: minimize, c: minimize, d: minimize, e: minimize}": "the limit is 4",
	} {
		if _, err := loadJob(t, conditional+keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
