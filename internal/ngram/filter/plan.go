package filter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/corpus"
	"github.com/bayesq/bayesq/internal/ngram/scoring"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/internal/spec"
)

// A Result is what a run adds to result.json.
type Result struct {
	Tally
	Features Features `json:"features"`
	Limits
	// Filtered is false if the run only scored. Cut is the perplexity or difference of the last record within keep.
	Filtered bool            `json:"filtered"`
	Cut      jsonfloat.Float `json:"cut"`
	Files    int             `json:"files"`
	Shards   int             `json:"shards"`
}

type filterPlan struct {
	spec      *Spec
	inputs    *shards.Inputs
	shards    [][]corpus.Piece
	keptNames map[string]string // by input
	rater     *rater
}

func (p *filterPlan) Outputs() []string {
	names := []string{scoresFile(0)}
	if p.spec.Chooses() {
		names = append(names, slices.Sorted(maps.Values(p.keptNames))...)
	}
	return names
}

func (*filterPlan) Partial(context.Context, *plan.Run) (any, error) { return nil, nil }

// CheckResume implements plan.Resumer.
func (p *filterPlan) CheckResume(_ context.Context, _ *run.Folder, recorded spec.Spec) (string, error) {
	if recorded.(*Spec).Chooses() && !p.spec.Chooses() {
		return "it has filtered, and only scoring would remove " + KeptDir + "; its scores are in " + ScoresDir, nil
	}
	return "", nil
}

// A round is one set of thresholds that a run has been given. Each has tasks of its own.
// What one has scored is in the run folder, where the next finds it.
type round struct {
	Limits  Limits
	Keep    string
	Chooses bool
}

// currentRound returns the name of the last round if it is unfinished and still wanted, or else of a new one.
func (p *filterPlan) currentRound(ctx context.Context, r *plan.Run) (string, error) {
	wanted, name := round{p.spec.limits(), p.spec.Keep, p.spec.Chooses()}, func(n int) string { return fmt.Sprint("round", n) }
	var last round
	n := 0
	for {
		earlier, found, err := run.Planned[round](r.Journal, name(n+1))
		if err != nil {
			return "", err
		} else if !found {
			break
		}
		last, n = earlier, n+1
	}
	_, finished, err := run.Planned[bool](r.Journal, name(n)+"-done")
	if err != nil || n > 0 && last == wanted && !finished {
		return name(n), err
	}
	return name(n + 1), r.Journal.Plan(ctx, name(n+1), wanted)
}

func (p *filterPlan) Run(ctx context.Context, r *plan.Run) (plan.Outcome, error) {
	name, err := p.currentRound(ctx, r)
	if err != nil {
		return plan.Outcome{}, err
	}
	if err := p.numberLines(ctx, r); err != nil {
		return plan.Outcome{}, err
	}
	chosen := slices.Repeat([]choice{newChoice(p.rater.features(), p.spec.limits())}, len(p.shards))
	if p.spec.Keep != "" {
		if chosen, err = p.findCut(ctx, r, name, chosen); err != nil {
			return plan.Outcome{}, err
		}
	}
	tally, err := p.choose(ctx, r, name, chosen)
	if err == nil {
		err = r.Journal.Plan(ctx, name+"-done", true)
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	p.warn(r, &tally)
	first := chosen[0]
	return plan.Outcome{Details: Result{tally, first.Features, first.Limits, p.spec.Chooses(), first.Cut, len(p.keptNames), len(p.shards)}}, nil
}

func (p *filterPlan) warn(r *plan.Run, t *Tally) {
	if t.Skipped > 0 {
		r.Warn("lines skipped because they could not be read: %d", t.Skipped)
	}
	if t.PassedOver.Count > 0 {
		r.Warn("%s", t.PassedOver)
	}
	for _, warning := range p.rater.warnings(t) {
		r.Warn("%s", warning)
	}
	if t.Kept == 0 && p.spec.Chooses() {
		r.Warn("nothing was kept; %s shows how the records score", run.ReportFile)
	}
}

// numberLines tells each piece that does not start its file how many lines come before it.
func (p *filterPlan) numberLines(ctx context.Context, r *plan.Run) error {
	var ins []linesIn
	var names [][]string
	var later []*corpus.Piece
	var before corpus.Piece
	for _, shard := range p.shards {
		for i, piece := range shard {
			if piece.Start > 0 {
				ins, names, later = append(ins, linesIn{Piece: before}), append(names, []string{piece.File}), append(later, &shard[i])
			}
			before = piece
		}
	}
	if len(ins) == 0 {
		return nil
	}
	sources, err := p.inputs.Share(ctx, r, names)
	if err != nil {
		return err
	}
	for i := range ins {
		ins[i].Inputs = sources[i]
	}
	counts, err := plan.RunAll(ctx, r, linesTask, plan.Stage{Name: "lines", Title: "Counting lines"}, ins)
	for i, count := range counts {
		later[i].Before = count
		if ins[i].Piece.Start > 0 {
			later[i].Before += later[i-1].Before
		}
	}
	return err
}

// findCut scores the shards, and returns the choices that keep their share of all the records.
func (p *filterPlan) findCut(ctx context.Context, r *plan.Run, round string, uncut []choice) ([]choice, error) {
	unscored, err := plan.Decide(ctx, r, round+"-unscored", func() ([]int, error) { return p.unscored(ctx, r) })
	if err != nil {
		return nil, err
	}
	if _, err := p.pass(ctx, r, plan.Stage{Name: round + "-score", Title: "Scoring"}, unscored, uncut, false); err != nil {
		return nil, err
	}
	r.Show(progress.Status("Finding the cut"))
	defer r.Show(progress.Status(""))
	return choices(ctx, uncut[0], p.spec.share(), len(p.shards), heldMeasures, func(ctx context.Context, shard int, use func([]float64)) error {
		file, err := r.Folder.OpenFile(ctx, scoresFile(shard))
		if err != nil {
			return err
		}
		defer file.Close()
		return readMeasures(r.Folder.Path(scoresFile(shard)), file, uncut[0].Features, use)
	})
}

func (p *filterPlan) unscored(ctx context.Context, r *plan.Run) (unscored []int, _ error) {
	files, err := r.Folder.List(ctx, ScoresDir)
	for shard := range p.shards {
		_, found := slices.BinarySearchFunc(files, scoresFile(shard), func(f store.Info, name string) int { return strings.Compare(f.Name, name) })
		if !found {
			unscored = append(unscored, shard)
		}
	}
	return unscored, err
}

// choose makes the last pass, which leaves the run folder as the job asks.
func (p *filterPlan) choose(ctx context.Context, r *plan.Run, round string, chosen []choice) (total Tally, _ error) {
	stage, all := plan.Stage{Name: round + "-keep", Title: "Scoring"}, make([]int, len(p.shards))
	if p.spec.Chooses() {
		stage.Title = "Filtering"
	}
	for i := range all {
		all[i] = i
	}
	outs, err := p.pass(ctx, r, stage, all, chosen, p.spec.Chooses())
	if err != nil {
		return total, err
	}
	copies := map[string][]task.Blob{}
	for shard, out := range outs {
		total.add(&out.Tally)
		for i, piece := range p.shards[shard] {
			if p.spec.Chooses() {
				name := p.keptNames[piece.File]
				copies[name] = append(copies[name], out.Kept[i])
			}
		}
	}
	return total, cmp.Or(total.check(), publishKept(ctx, r, copies))
}

// publishKept writes the copy of each file from those of its pieces, and removes what an earlier round kept besides.
func publishKept(ctx context.Context, r *plan.Run, copies map[string][]task.Blob) error {
	r.Show(progress.Status("Writing " + KeptDir))
	names := slices.Sorted(maps.Keys(copies))
	err := shards.AtOnce(ctx, len(names), func(ctx context.Context, i int) error { return r.PublishJoined(ctx, copies[names[i]], names[i]) })
	if err != nil {
		return err
	}
	written, err := r.Folder.Written(ctx)
	for _, name := range written {
		if strings.HasPrefix(name, KeptDir) && copies[name] == nil {
			err = cmp.Or(err, r.Folder.Remove(ctx, name))
		}
	}
	return err
}

// pass runs a task for each of some shards, and puts their scores in the run folder.
func (p *filterPlan) pass(ctx context.Context, r *plan.Run, stage plan.Stage, which []int, chosen []choice, copyKept bool) ([]shardOut, error) {
	if len(which) == 0 {
		return nil, nil
	}
	unscored, err := p.unscored(ctx, r)
	if err != nil {
		return nil, err
	}
	var blobs raterBlobs
	if r.Cluster && len(unscored) > 0 {
		if blobs, err = p.uploadRater(ctx, r); err != nil {
			return nil, err
		}
	}
	ins, names := make([]shardIn, len(which)), make([][]string, len(which))
	for i, shard := range which {
		ins[i] = shardIn{Pieces: p.shards[shard], Format: p.spec.Format(), Rater: blobs, Choice: chosen[shard], Copy: copyKept, Tasks: len(which)}
		names[i] = valuesOf(p.shards[shard], func(p *corpus.Piece) string { return p.File })
		if _, isUnscored := slices.BinarySearch(unscored, shard); !isUnscored {
			ins[i].Stored = r.Folder.Path(scoresFile(shard))
			names[i] = append(names[i], ins[i].Stored)
		}
		stage.Sizes, stage.Unit, stage.LargestFirst = append(stage.Sizes, corpus.TextBytes(p.shards[shard])), "B", true
	}
	sources, err := p.inputs.Share(ctx, r, names)
	if err != nil {
		return nil, err
	}
	for i := range ins {
		ins[i].Inputs = sources[i]
	}
	return shards.RunEach(ctx, r, shardTask, stage, ins, func(ctx context.Context, i int, out shardOut) error {
		return r.Publish(ctx, out.Scores, scoresFile(which[i]))
	})
}

func (p *filterPlan) uploadRater(ctx context.Context, r *plan.Run) (blobs raterBlobs, err error) {
	r.Show(progress.Status("Sending the model to the store"))
	defer r.Show(progress.Status(""))
	upload := func(name string, s scoring.Scorer) (task.Blob, error) {
		return r.UploadFrom(ctx, name, func(w io.Writer) error {
			_, err := s.WriteTo(w)
			return err
		})
	}
	blobs.Model, err = upload("model", p.rater.model)
	if err == nil && p.rater.against != nil {
		blobs.Against, err = upload("against", p.rater.against)
	}
	if err == nil && p.rater.tests != nil {
		blobs.Tests, err = r.Upload(ctx, "tests", p.rater.tests.encode())
	}
	blobs.Given = p.rater.given
	if err == nil && blobs.Given.Subwords != nil {
		blobs.Subwords, err = r.Upload(ctx, "tokenizer", blobs.Given.Subwords.File())
	}
	return blobs, err
}
