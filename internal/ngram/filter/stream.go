package filter

import (
	"cmp"
	"context"
	"os"

	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
)

// A pass goes once over the records of a shard or a stream. It rates them, or reads their stored ratings, and chooses.
type pass struct {
	rater  *rater
	stored *scoresReader // if not nil, no model is needed
	choice choice
	tally  Tally
}

// read calls use with the records of one file, in order.
func (p *pass) read(ctx context.Context, in corpus.Input, threads int, use func([]Rated) error) error {
	rate := func(texts [][]byte) []Rating { return make([]Rating, len(texts)) }
	if p.stored == nil {
		rate = p.rater.rate
	}
	defer func() { p.tally.Skipped += in.Skipped() }()
	return corpus.Map(ctx, in, threads, rate, func(batch []Rated) (err error) {
		for i := range batch {
			r := &batch[i]
			if p.stored != nil {
				if r.Result, err = p.stored.next(r.Line); err != nil {
					return err
				}
			}
			r.Result.Kept = p.choice.passes(&r.Result)
			p.tally.count(&r.Result)
		}
		return use(batch)
	})
}

// A Stream does a job in this process, and hands on the records instead of writing a run folder.
type Stream struct {
	Features
	spec  *Spec
	text  scoring.Text
	rater *rater
}

// OpenStream opens the models and the test set of a job, whose corpus is text. The caller closes it.
func OpenStream(ctx context.Context, s *Spec, text scoring.Text) (*Stream, error) {
	given, err := s.ReadTokenizer(ctx)
	if err != nil {
		return nil, err
	}
	r, err := openRater(ctx, s.Model, s.Against, given)
	if err != nil {
		return nil, err
	}
	err = r.check(s)
	if err == nil && len(s.ExcludeOverlap) > 0 {
		tests := scoring.Text{Patterns: s.ExcludeOverlap, Format: s.overlapFormat(), Stdin: text.Stdin, Warn: text.Warn}
		r.tests, err = readTestSet(ctx, func(use func(corpus.Input) error) error {
			return tests.Each(ctx, func(f scoring.File) error { return use(f.Input) })
		}, text.Warn)
	}
	if err != nil {
		closeAll(r.scorers())
		return nil, err
	}
	return &Stream{r.features(), s, text, r}, nil
}

// Close releases the models.
func (s *Stream) Close() { closeAll(s.rater.scorers()) }

// Run calls use with every record, kept or not, in order. It returns their tally, and warnings of their scores.
// Under keep, all the text is scored before the first call, and the scores wait in tempDir.
func (s *Stream) Run(ctx context.Context, tempDir string, use func(scoring.File, []Rated) error) (_ Tally, warnings []string, _ error) {
	p, text := &pass{rater: s.rater, choice: newChoice(s.Features, s.spec.limits())}, s.text
	if s.spec.Keep != "" {
		var release func()
		ctx, release = store.WithPipes(ctx, text.Stdin)
		defer release()
		text.Again = true
		temp, err := os.CreateTemp(tempDir, "bayesq-scores-")
		if err != nil {
			return Tally{}, nil, err
		}
		if os.Remove(temp.Name()) != nil { // Windows removes only a closed file
			defer func() { _ = os.Remove(temp.Name()) }()
		}
		defer temp.Close()
		if p, err = s.findCut(ctx, *p, text, temp); err != nil {
			return Tally{}, nil, err
		}
	}
	if err := p.readText(ctx, text, use); err != nil {
		return Tally{}, nil, err
	}
	return p.tally, s.rater.warnings(&p.tally), p.tally.check()
}

func (p *pass) readText(ctx context.Context, text scoring.Text, use func(scoring.File, []Rated) error) error {
	return text.Each(ctx, func(f scoring.File) error {
		return p.read(ctx, f.Input, f.Threads, func(batch []Rated) error { return use(f, batch) })
	})
}

// findCut makes the first pass, into temp, and returns the second.
func (s *Stream) findCut(ctx context.Context, first pass, text scoring.Text, temp *os.File) (*pass, error) {
	text.Format.WholeRows, text.Warn = false, func(string, ...any) {} // the second pass meets the same
	scores := newScoresWriter(temp, s.Features)
	err := first.readText(ctx, text, func(_ scoring.File, batch []Rated) error { return scores.add("", batch) })
	if err := cmp.Or(err, scores.close()); err != nil {
		return nil, err
	}
	file, err := store.FromOS(temp)
	if err != nil {
		return nil, err
	}
	chosen, err := choices(ctx, first.choice, s.spec.share(), 1, heldMeasures, func(_ context.Context, _ int, use func([]float64)) error {
		return readMeasures(temp.Name(), file, s.Features, use)
	})
	if err != nil {
		return nil, err
	}
	stored, err := newScoresReader(temp.Name(), file, s.Features)
	return &pass{stored: stored, choice: chosen[0]}, err
}
