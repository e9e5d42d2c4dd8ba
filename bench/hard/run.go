package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/bench/internal/ours"
)

const (
	probabilityTolerance = 0.03
	evidenceTolerance    = 0.2
	mostErrors           = 4 // standard errors
	// rounding is the error of the figures in exact.json.
	rounding = 0.0005
)

// A hardCase is a posterior with its exact answers.
type hardCase struct {
	name, dir     string
	Probabilities map[string]float64 `json:"probabilities"`
	LogEvidence   *float64           `json:"log_evidence"` // nil if a prior is improper
}

func readCases(folder string, chosen *regexp.Regexp) (cases []hardCase, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		c := hardCase{name: entry.Name(), dir: filepath.Join(folder, entry.Name())}
		if !chosen.MatchString(c.name) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(c.dir, "exact.json"))
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &c); err != nil {
			return nil, fmt.Errorf("%s: %w", c.dir, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("no case in %s matches %q", folder, chosen)
	}
	return cases, nil
}

type verdict string

const (
	right       verdict = "right"
	wrong       verdict = "WRONG"
	unconverged verdict = "exit 3"
	failed      verdict = "FAILED"
)

// An outcome is how one run did.
type outcome struct {
	ours.Run
	verdict  verdict
	figures  string
	evidence *evidenceOutcome // nil if it was not asked for
}

type evidenceOutcome struct {
	met     bool
	off     float64
	figures string
}

func (o outcome) String() string {
	line := fmt.Sprintf("%-6s %5.1f s, CPU %5.1f s, %4d divergent  %s", o.verdict, o.Wall.Seconds(), o.CPU.Seconds(), o.Divergences, o.figures)
	if o.evidence == nil {
		return line
	}
	if !o.evidence.met {
		line += "  MISSED"
	}
	return line + "  " + o.evidence.figures
}

type runner struct {
	binary   ours.Binary
	flags    []string
	evidence bool
	keep     string
}

func (r runner) run(c hardCase, seed int) outcome {
	out := filepath.Join(cmp.Or(r.keep, os.TempDir()), fmt.Sprintf("%s-%d", c.name, seed))
	if r.keep == "" {
		out += fmt.Sprint("-", os.Getpid())
		defer func() { _ = os.RemoveAll(out) }()
	}
	flags := append([]string{"--seed", fmt.Sprint(seed)}, r.flags...)
	run, err := r.binary.Sample(filepath.Join(c.dir, "model.stan"), filepath.Join(c.dir, "data.json"), out, flags...)
	if err != nil {
		return outcome{verdict: failed, figures: err.Error()}
	}
	rows, err := r.binary.Summary(out)
	if err != nil {
		return outcome{verdict: failed, figures: err.Error()}
	}
	o := outcome{Run: run}
	o.verdict, o.figures = compare(rows, c.Probabilities)
	if !run.Converged {
		o.verdict = unconverged
	}
	if r.evidence {
		o.evidence = r.checkEvidence(out, c.LogEvidence)
	}
	return o
}

// compare judges every probability, and describes the one that is farthest off.
func compare(rows map[string]ours.Row, exact map[string]float64) (v verdict, figures string) {
	v, worst := right, -1.0
	for _, name := range slices.Sorted(maps.Keys(exact)) {
		row, found := rows[name]
		off := math.Abs(row.Mean - exact[name])
		if !found || !(off <= probabilityTolerance || off <= mostErrors*row.MCSE) {
			v = wrong
		}
		if off > worst {
			worst, figures = off, fmt.Sprintf("%-14s %.3f ± %.3f for %.3f", name, row.Mean, row.MCSE, exact[name])
		}
	}
	return v, figures
}

func (r runner) checkEvidence(out string, exact *float64) *evidenceOutcome {
	var rows []struct {
		LogEvidence float64 `json:"log_evidence"`
		SE          float64 `json:"se"`
	}
	state, err := r.binary.JSON(&rows, "mcmc", "evidence", out)
	switch {
	case exact == nil && err != nil && strings.Contains(err.Error(), "improper"):
		return &evidenceOutcome{met: true, figures: "evidence refused"}
	case err != nil:
		return &evidenceOutcome{figures: err.Error()}
	case exact == nil || len(rows) != 1:
		return &evidenceOutcome{figures: fmt.Sprint("unexpected evidence: ", rows)}
	}
	off, se := rows[0].LogEvidence-*exact, rows[0].SE
	return &evidenceOutcome{
		met: math.Abs(off) <= min(evidenceTolerance, mostErrors*se+rounding), off: off,
		figures: fmt.Sprintf("evidence off %+.3f ± %.3f, CPU %.1f s", off, se, (state.UserTime() + state.SystemTime()).Seconds()),
	}
}
