package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/pkg/bayes"
)

func bayesUpdateCommand(a *app) *cobra.Command {
	var prior string
	var likelihoods []string
	cmd := a.printCommand(&cobra.Command{
		Use:     "update --prior NAME=P,... --likelihood NAME=P,...",
		Short:   "Apply Bayes' rule to some hypotheses, one piece of evidence after another",
		Example: "bayesq bayes update --prior sick=0.01,well=0.99 --likelihood sick=0.99,well=0.05",
		Args:    cobra.NoArgs,
	}, func(_ context.Context, p *printer, _ []string) error {
		names, steps, err := updateBelief(prior, likelihoods)
		if err != nil {
			return badinput.Wrap(err)
		}
		return printSteps(p, names, steps)
	})
	cmd.Flags().StringVar(&prior, "prior", "", "The probability of each hypothesis, such as sick=1%,well=99% or a=1/3,b=2/3.")
	cmd.Flags().StringArrayVar(&likelihoods, "likelihood", nil, "The probability of one piece of evidence under each hypothesis. Repeat it for more evidence.")
	return cmd
}

func updateBelief(prior string, likelihoods []string) (names []string, steps []bayes.Step, err error) {
	if prior == "" || len(likelihoods) == 0 {
		return nil, nil, errors.New("give both --prior and --likelihood, as in --prior sick=0.01,well=0.99 --likelihood sick=0.99,well=0.05")
	}
	names, values, err := parseNamedNumbers(prior)
	var belief *bayes.Belief
	if err == nil {
		belief, err = bayes.NewBelief(names, values)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--prior: %w", err)
	}
	steps = make([]bayes.Step, len(likelihoods))
	for i, text := range likelihoods {
		values, err = parseNumbersFor(names, text)
		if err == nil && strings.Contains(text, "%") && slices.Max(values) > 1 {
			err = errors.New("a value among percentages is above 1; is a % missing?")
		}
		if err == nil {
			steps[i], err = belief.Update(values)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("--likelihood %s (step %d): %w", text, i+1, err)
		}
	}
	return names, steps, nil
}

// parseNamedNumbers reads a list such as a=0.5,b=25%,c=1/4.
func parseNamedNumbers(list string) (names []string, values []float64, err error) {
	for item := range strings.SplitSeq(list, ",") {
		name, text, found := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		value, ok := parseProportion(strings.TrimSpace(text))
		switch {
		case !found || !ok || name == "":
			return nil, nil, fmt.Errorf("%q is not NAME=NUMBER; write a list such as a=0.25,b=0.75", item)
		case slices.Contains(names, name):
			return nil, nil, fmt.Errorf("%q is given twice", name)
		}
		names, values = append(names, name), append(values, value)
	}
	return names, values, nil
}

func parseProportion(text string) (float64, bool) {
	if hundredths, ok := strings.CutSuffix(text, "%"); ok {
		text = hundredths + "/100"
	}
	above, below, isFraction := strings.Cut(text, "/")
	if !isFraction {
		below = "1"
	}
	x, errAbove := strconv.ParseFloat(above, 64)
	y, errBelow := strconv.ParseFloat(below, 64)
	return x / y, errAbove == nil && errBelow == nil
}

// parseNumbersFor reads a list that has exactly these names, in any order.
func parseNumbersFor(names []string, list string) ([]float64, error) {
	given, values, err := parseNamedNumbers(list)
	if err != nil {
		return nil, err
	}
	for _, name := range given {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%q is not one of %s%s", name, strings.Join(names, ", "), spell.Hint(name, names))
		}
	}
	ordered := make([]float64, len(names))
	for i, name := range names {
		at := slices.Index(given, name)
		if at < 0 {
			return nil, fmt.Errorf("there is no number for %q", name)
		}
		ordered[i] = values[at]
	}
	return ordered, nil
}

// byName pairs names with numbers, for JSON.
func byName(names []string, values []float64) map[string]jsonfloat.Float {
	named := make(map[string]jsonfloat.Float, len(names))
	for i, name := range names {
		named[name] = jsonfloat.Float(values[i])
	}
	return named
}

func printSteps(p *printer, names []string, steps []bayes.Step) error {
	type stepJSON struct {
		Prior       map[string]jsonfloat.Float `json:"prior"`
		Likelihood  map[string]jsonfloat.Float `json:"likelihood"`
		Joint       map[string]jsonfloat.Float `json:"joint"`
		Evidence    jsonfloat.Float            `json:"evidence"`
		LogEvidence jsonfloat.Float            `json:"log_evidence"`
		Posterior   map[string]jsonfloat.Float `json:"posterior"`
	}
	var objects []stepJSON
	var rows [][]any
	for i, s := range steps {
		objects = append(objects, stepJSON{
			byName(names, s.Prior), byName(names, s.Likelihood), byName(names, s.Joint),
			jsonfloat.Float(s.Evidence), jsonfloat.Float(s.LogEvidence), byName(names, s.Posterior),
		})
		for h, name := range names {
			rows = append(rows, []any{i + 1, name, probability(s.Prior[h]), probability(s.Likelihood[h]), probability(s.Evidence), probability(s.Posterior[h]), probability(s.Joint[h])})
		}
	}
	if p.isJSON() {
		return p.json(objects)
	}
	return p.table([]string{"step", "hypothesis", "prior", "likelihood", "evidence", "posterior", "joint"}, rows)
}
