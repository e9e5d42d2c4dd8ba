package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/bayesq/bayesq/bench/internal/posterior"
)

// A result is one tool's figures on one model: medians over the seeds, but for perGradient.
type result struct {
	perSecond    float64 // ESS; 0 if the tool cannot fit the model
	perGradient  float64 // ESS per 1000 gradients, on the first seed
	divergences  float64
	microseconds float64 // of a gradient
}

type comparison struct {
	name      string
	our, peer result
	// squares is set if sufficient statistics may apply, and scalar if there is a solver or a recurrence.
	squares, scalar bool
}

// Sufficient statistics need a normal whose outcome is named in the data blocks. Counting
// every such model, whether they apply or not, leaves a set in which they surely do not.
var normalOutcome = regexp.MustCompile(`(\w+)[^~;{}]*~\s*(?:log)?normal|normal(?:_id_glm)?_lu?pdf\(\s*(\w+)`)

// recurrence matches the models whose gradient is mostly a chain of single operations.
var recurrence = regexp.MustCompile(`garch|arma|hmm_|hidden_markov|kalman|stochastic_volatility`)

func hasNormalLikelihood(source []byte) bool {
	source = regexp.MustCompile(`//.*`).ReplaceAll(source, nil)
	data := source[:regexp.MustCompile(`\bparameters\s*\{`).FindIndex(source)[0]]
	for _, match := range normalOutcome.FindAllSubmatch(source, -1) {
		if regexp.MustCompile(`\b` + string(match[1]) + string(match[2]) + `\s*[;,=]`).Match(data) {
			return true
		}
	}
	return false
}

func median(fits []fit, figure func(fit) float64) float64 {
	values := make([]float64, len(fits))
	for i, f := range fits {
		values[i] = figure(f)
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

func (r *result) summarize(fits []fit) {
	r.perSecond = median(fits, func(f fit) float64 { return f.ESS / f.Seconds })
	r.divergences = median(fits, func(f fit) float64 { return f.Divergences })
	r.perGradient = 1000 * fits[0].ESS / fits[0].Gradients
}

func (b *benchmark) compareOn(p posterior.Posterior, sample bool) (c comparison, err error) {
	loaded, err := p.Load()
	if err != nil {
		return c, err
	}
	c = comparison{name: p.Name, squares: hasNormalLikelihood(loaded.Source), scalar: loaded.HasSolver() || recurrence.MatchString(p.Name)}
	if c.our.microseconds, c.peer.microseconds, err = loaded.GradientTimes(b.peer); err != nil || !sample {
		return c, err
	}
	our, peer := make([]fit, b.seeds), make([]fit, b.seeds)
	for i := range b.seeds {
		if peer[i], err = b.fitPeer(loaded, i+1); err != nil {
			return c, fmt.Errorf("CmdStan: %w", err)
		}
		if our[i], err = b.fitOurs(loaded, i+1); err != nil {
			return c, err
		}
	}
	c.our.summarize(our)
	c.peer.summarize(peer)
	return c, nil
}

// compare prints a row of tab-separated figures for each model, and judges them.
func (b *benchmark) compare(sample bool) error {
	var table strings.Builder
	out := io.MultiWriter(os.Stdout, &table)
	fmt.Fprint(out, "posterior\tgradient_us\tcmdstan_gradient_us")
	if sample {
		fmt.Fprint(out, "\tess_per_s\tcmdstan_ess_per_s\tess_per_1000_gradients\tcmdstan_ess_per_1000_gradients\tdivergences\tcmdstan_divergences\tnormal_likelihood")
	}
	fmt.Fprintln(out)
	var all []comparison
	for _, p := range b.posteriors {
		c, err := b.compareOn(p, sample)
		if err != nil {
			b.Judge(false, "%s: %v", p.Name, err)
			continue
		}
		all = append(all, c)
		our, peer := c.our, c.peer
		fmt.Fprintf(out, "%s\t%.2f\t%.2f", c.name, our.microseconds, peer.microseconds)
		if sample {
			fmt.Fprintf(out, "\t%.0f\t%.0f\t%.1f\t%.1f\t%.0f\t%.0f\t%t", our.perSecond, peer.perSecond,
				our.perGradient, peer.perGradient, our.divergences, peer.divergences, c.squares)
		}
		fmt.Fprintln(out)
	}
	b.judgeGradients(all)
	if sample {
		b.judgeEfficiency(all)
	}
	if b.table == "" {
		return nil
	}
	return os.WriteFile(b.table, []byte(table.String()), 0o666)
}

func (b *benchmark) judgeGradients(all []comparison) {
	var gains, scalarGains []float64
	least := math.Inf(1)
	for _, c := range all {
		gain := c.peer.microseconds / c.our.microseconds
		gains, least = append(gains, gain), min(least, gain)
		if c.scalar {
			scalarGains = append(scalarGains, gain)
		}
		if c.name == radon {
			b.TimedAtLeast("gradient gain on radon", gain, 3)
		}
	}
	b.TimedAtLeast(fmt.Sprintf("gradient gain, geometric mean of %d", len(gains)), stat.GeometricMean(gains, nil), 3)
	if scalarGains != nil {
		b.TimedAtLeast(fmt.Sprintf("the same of the %d with a solver or a recurrence", len(scalarGains)), stat.GeometricMean(scalarGains, nil), 2)
	}
	b.TimedAtLeast("least gradient gain", least, 1)
}

func (b *benchmark) judgeEfficiency(all []comparison) {
	var gains, plainGains []float64
	wins := 0.0
	for _, c := range all {
		if c.peer.perSecond == 0 {
			fmt.Printf("CmdStan cannot fit %s; bayesq can: %v\n", c.name, c.our.perSecond > 0)
			continue
		}
		gain := c.our.perSecond / c.peer.perSecond
		if gain == 0 {
			b.Judge(false, "only bayesq cannot fit %s, which the figures below leave out", c.name)
			continue
		}
		gains = append(gains, gain)
		if !c.squares {
			plainGains = append(plainGains, gain)
		}
		if gain >= 1 {
			wins++
		}
	}
	b.TimedAtLeast(fmt.Sprintf("ESS per second gain, geometric mean of %d", len(gains)), stat.GeometricMean(gains, nil), 8)
	b.TimedAtLeast(fmt.Sprintf("the same of the %d with no normal likelihood", len(plainGains)), stat.GeometricMean(plainGains, nil), 4)
	b.TimedAtLeast("share of models with a gain of 1 or more", wins/float64(len(gains)), 0.9)
}
