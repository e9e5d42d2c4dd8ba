package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/mcmc/draws"
	"github.com/bayesq/bayesq/internal/mcmc/fits"
)

const (
	// FalseAlarms bounds the chance that a right model fails, over all its variables and tests.
	FalseAlarms = 0.02
	// testsEach is how many tests a variable has: of its distribution function, its mean and its spread.
	testsEach = 3
	// mostFailed is the share of fits that may fail with no ranks, while the rest still speak for the model.
	mostFailed = 0.05
)

// Result is what a calibration adds to result.json.
type Result struct {
	Calibrated bool `json:"calibrated"`
	fits.Tally
	// Failures say why it is not calibrated.
	Failures  []string   `json:"failures,omitempty"`
	Variables []Variable `json:"variables"`
}

// A Variable is the verdict on one column of the draws.
type Variable struct {
	Name    string        `json:"variable"`
	Verdict draws.Verdict `json:"verdict"`
	// PValue is the chance that a right model has ranks as uneven, in any variable. Under [FalseAlarms] it fails.
	PValue float64 `json:"p_value"`
	// These are the shares of true values within the central intervals.
	Coverage50 float64 `json:"coverage_50"`
	Coverage90 float64 `json:"coverage_90"`
	Coverage95 float64 `json:"coverage_95"`
	// Contraction is 1 less the posterior's mean variance over the prior's: 0 if the data say nothing, and 1 if all.
	Contraction jsonfloat.Float `json:"contraction"`
	// Meaning says what the shape of a failure shows.
	Meaning string `json:"meaning,omitempty"`

	ranks *histogram
}

// A ledger gathers ranks, in memory that does not grow with the fits.
type ledger struct {
	tally    fits.Tally
	accounts []*account
	byName   map[string]*account
}

type account struct {
	name  string
	ranks histogram
	// Of the true values, by Welford's method; and the sum of the posterior variances.
	n, mean, squares, variances float64
}

func (l *ledger) add(record fits.Record[[]rank]) {
	fits.Count(&l.tally, record)
	if l.byName == nil {
		l.byName = map[string]*account{}
	}
	for _, r := range record.Found {
		a := l.byName[r.Variable]
		if a == nil {
			a = &account{name: r.Variable}
			l.byName[r.Variable], l.accounts = a, append(l.accounts, a)
		}
		a.ranks[r.Rank]++
		a.n++
		offset := float64(r.Truth) - a.mean
		a.mean += offset / a.n
		a.squares += offset * (float64(r.Truth) - a.mean)
		a.variances += float64(r.SD * r.SD)
	}
}

// judge gives the verdict, by Bonferroni's bound over every test of every variable.
func (l *ledger) judge() *Result {
	result := &Result{Tally: l.tally, Variables: make([]Variable, len(l.accounts))}
	order := make([]int, len(l.accounts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(l.accounts[a].n, l.accounts[b].n) })
	var e *envelope
	for _, i := range order {
		if n := int(l.accounts[i].n); e == nil || e.n != n {
			e = newEnvelope(n)
		}
		result.Variables[i] = l.accounts[i].judge(e, testsEach*len(l.accounts))
	}
	failed := slices.DeleteFunc(result.worstFirst(), func(v Variable) bool { return v.Verdict == draws.OK })
	const mostTold = 4
	for _, v := range failed[:min(len(failed), mostTold)] {
		result.Failures = append(result.Failures, fmt.Sprintf("%s: %s", v.Name, v.Meaning))
	}
	if more := len(failed) - mostTold; more > 0 {
		result.Failures = append(result.Failures, fmt.Sprintf("%d more variables fail.", more))
	}
	if float64(result.Failed) > mostFailed*float64(result.Fits) {
		result.Failures = append(result.Failures, "Too many fits have no ranks for the rest to speak for the model. A prior so wide that it gives absurd data is the usual cause.")
	} else if len(l.accounts) == 0 {
		result.Failures = append(result.Failures, "No variable could be ranked.")
	}
	result.Calibrated = result.Failures == nil
	return result
}

func (r *Result) worstFirst() []Variable {
	return slices.SortedStableFunc(slices.Values(r.Variables), func(a, b Variable) int { return cmp.Compare(a.PValue, b.PValue) })
}

func (a *account) judge(e *envelope, tests int) Variable {
	h := &a.ranks
	shift, pShift, spread, pSpread := h.moments()
	v := Variable{
		Name: a.name, Verdict: draws.OK, PValue: min(1, float64(tests)*min(e.pValue(h), pShift, pSpread)), ranks: h,
		Coverage50: h.coverage(0.5), Coverage90: h.coverage(0.9), Coverage95: h.coverage(0.95),
		Contraction: jsonfloat.Float(1 - a.variances/a.n/(a.squares/(a.n-1))),
	}
	if a.name == LogLikelihood { // each fit has another, of other data
		v.Contraction = jsonfloat.Float(math.NaN())
	}
	if v.PValue < FalseAlarms {
		// What is told must stand out by itself: by three standard errors.
		v.Verdict, v.Meaning = draws.Failed, meaning(v, shift*math.Sqrt(a.n)/3, spread*math.Sqrt(a.n/2)/3)
	}
	return v
}

// meaning puts a failing shape in words. shift and spread count if they are beyond ±1.
func meaning(v Variable, shift, spread float64) string {
	switch {
	case v.Name != LogLikelihood:
	case shift < -1:
		return "The draws fit the data far better than the true values do, so the model is too sure, or is not the one that made the data."
	case shift > 1:
		return "The true values fit the data better than the draws do, so the fit ignores some of the data, weighs them too little, or is pulled away by its prior."
	default:
		return "The draws do not fit the data as the true values do. Look for a term of the likelihood that is wrong or missing."
	}
	var words []string
	const causes = " Look for a missing Jacobian, or a prior or likelihood that is not the one meant."
	if shift > 1 {
		words = append(words, "The posterior is too low."+causes)
	} else if shift < -1 {
		words = append(words, "The posterior is too high."+causes)
	}
	held := fmt.Sprintf("its 90%% intervals hold %.0f%% of the true values", 100*v.Coverage90)
	if spread > 1 {
		words = append(words, "The posterior is too narrow: "+held+". Look for a scale that is too small, data that count twice, or chains that miss the tails.")
	} else if spread < -1 {
		words = append(words, "The posterior is too wide: "+held+". Look for a scale that is too large, or a prior wider than the one meant.")
	}
	return cmp.Or(strings.Join(words, " "), "The posterior has the wrong shape, though about the right place and width. Look at its tails, its skew and its modes.")
}

// Headline gives the verdict in a sentence.
func (r *Result) Headline() string {
	failed := len(slices.DeleteFunc(r.worstFirst(), func(v Variable) bool { return v.Verdict == draws.OK }))
	switch {
	case r.Calibrated:
		return fmt.Sprintf("Calibrated over %d fits: the ranks of all %d variables are as even as chance allows.", r.Fits-r.Failed, len(r.Variables))
	case failed == 0:
		return fmt.Sprintf("Not shown to be calibrated: %d of %d fits failed.", r.Failed, r.Fits)
	}
	return fmt.Sprintf("Not calibrated over %d fits: the ranks of %d of %d variables are uneven.", r.Fits-r.Failed, failed, len(r.Variables))
}
