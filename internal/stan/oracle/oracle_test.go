package oracle

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/pkg/stan"
)

// files returns every file of cases, by path.
func files(t *testing.T) map[string]File {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*.cases"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	all := map[string]File{}
	for _, path := range paths {
		if all[path], err = ReadCases(path); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// answer returns ours to a case, or the reason why it is rejected.
func answer(t *testing.T, functions string, c Case) (Answer, error) {
	t.Helper()
	file := File{Functions: functions, Cases: []Case{c}}
	program, err := stan.Compile("case.stan", []byte(file.Program()), stan.CompileOptions{})
	if err != nil {
		t.Errorf("line %d does not compile: %v", c.Line, err)
		return nil, err
	}
	model, err := program.Load(file.Data(0), stan.LoadOptions{})
	if err != nil {
		return nil, err
	}
	got := make(Answer, 1+model.Dim())
	if got[0], err = model.NewInstance().LogProb(got[1:], c.Point()); err != nil {
		return nil, err
	}
	return got, nil
}

func TestCases(t *testing.T) {
	for path, file := range files(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".cases"), func(t *testing.T) {
			answers, err := ReadAnswers(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range file.Cases {
				want, ok := answers[c.Code]
				if c.Exact != nil {
					want = c.Exact
				} else if !ok {
					t.Errorf("line %d has no answer yet: run bench/oracle", c.Line)
					continue
				}
				checkCase(t, file.Functions, c, want)
			}
		})
	}
}

func checkCase(t *testing.T, functions string, c Case, want Answer) {
	t.Helper()
	got, err := answer(t, functions, c)
	switch {
	case c.Rejects:
		if got.Finite() || want.Finite() {
			t.Errorf("line %d: %s\nshould be rejected, but we give [%v] and CmdStan [%v]", c.Line, c.Code, got, want)
		}
	case got.Distance(want) > c.Tolerance:
		t.Errorf("line %d: %s\n got %v (error: %v)\nwant %v", c.Line, c.Code, got, err, want)
	case !strings.Contains(c.Code, "~"): // which drops more when nothing varies
		if got, err = answer(t, functions, c.OnNumbers()); err != nil || got[:1].Distance(want[:1]) > c.Tolerance {
			t.Errorf("line %d, on plain numbers: %s\n got %v (error: %v)\nwant %v", c.Line, c.Code, got, err, want[0])
		}
	}
}

// The tests of fit in package dist make the same demand of _rng functions.
func TestEveryFunctionHasACase(t *testing.T) {
	call, called := regexp.MustCompile(`(\w+)\(`), map[string]bool{}
	for _, file := range files(t) {
		for _, c := range file.Cases {
			for _, match := range call.FindAllStringSubmatch(c.Code, -1) {
				called[match[1]] = called[match[1]] || !c.Rejects
			}
		}
	}
	var unchecked []string
	for _, name := range standard.Table().Names() {
		if !called[name] && !strings.HasSuffix(name, "_rng") {
			unchecked = append(unchecked, name)
		}
	}
	if unchecked != nil {
		t.Errorf("no case calls %v", unchecked)
	}
}
