package estimate

import (
	"context"
	"slices"

	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

// fit sets the weights of interpolation: the given ones, or else those that suit the held-out text.
func (t *training) fit(ctx context.Context) error {
	if t.Smoothing != lmfile.Interpolated {
		return nil
	}
	switch {
	case len(t.Weights) > 0:
		t.Summary.Weights = append(make([]float64, t.Order+1-len(t.Weights)), t.Weights...)
		if t.Summary.Weights[0] == 0 && t.vocab.Unknown == 0 {
			t.warn("unknown words have probability 0; to allow for them, put a small weight for the uniform distribution in front of the weights")
		}
	case len(t.devRuns) == 0:
		t.Summary.Weights = slices.Repeat([]float64{1 / float64(t.Order+1)}, t.Order+1)
		t.warn("the weights are all equal; give weights, or dev text to fit them on")
	default:
		if err := t.fitWeights(ctx); err != nil {
			return err
		}
	}
	t.smoother.setWeights(t.Summary.Weights)
	return nil
}

// probe looks up the held-out text under a smoothing.
func (t *training) probe(ctx context.Context, name string, s smoother) ([]Blob, error) {
	tasks := make([]Task, len(t.ranges.bounds))
	for p := range tasks {
		tasks[p].Probe = &probeTask{Runs: column(t.devRuns, p), Smoother: s, Unigrams: t.totals.Counts}
		if t.Order > 1 {
			tasks[p].Probe.Tree = t.tree(p)
		}
	}
	outcomes, err := t.run(ctx, name, "Looking up the dev text", tasks...)
	if err != nil {
		return nil, err
	}
	return wholes(sectionsOf(outcomes)), nil
}

func (t *training) fitWeights(ctx context.Context) error {
	size := t.smoother.Vocabulary
	probes, err := t.probe(ctx, "frequencies", smoother{Smoothing: lmfile.MLE, Orders: make([]orderParams, t.Order), Vocabulary: t.vocab.Size - 1})
	if err != nil {
		return err
	}
	outcomes, err := t.run(ctx, "fit", "Fitting the weights", Task{Fit: &fitTask{probes, 1 / float64(size)}})
	if err != nil {
		return err
	}
	t.Summary.Weights = outcomes[0].Weights
	t.cluster.Release(ctx, probes...)
	return nil
}

func (t *training) evaluate(ctx context.Context) error {
	if len(t.devRuns) == 0 {
		return nil
	}
	probes, err := t.probe(ctx, "probe", t.smoother)
	if err != nil {
		return err
	}
	literal := literalUnknowns(t.scans[len(t.plan.Corpus):][:len(t.plan.Dev)])
	outcomes, err := t.run(ctx, "evaluate", "Evaluating", Task{Evaluate: &evaluateTask{probes, lmfile.UnknownShare(t.vocab.Unknown), literal}})
	if err != nil {
		return err
	}
	t.Summary.Dev = outcomes[0].Evaluations
	if t.Smoothing == lmfile.AddK { // its lower orders are uniform
		t.Summary.Dev = t.Summary.Dev[t.Order-1:]
	}
	t.cluster.Release(ctx, append(wholes(t.devRuns), probes...)...)
	return nil
}
