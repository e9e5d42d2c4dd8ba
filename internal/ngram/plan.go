package ngram

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/shards"
)

type ngramPlan struct {
	layout  estimate.Plan
	options estimate.Options
	inputs  *shards.Inputs
	mixing  *mixIn // instead of layout and options
	arpa    bool
}

func (p *ngramPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	open := func(name string) (lmfile.File, error) { return s.Folder.OpenFile(ctx, name) }
	// Once the model is in the folder it is not trained again, even to add its ARPA form.
	result, err := plan.Decide(ctx, s, "model", func() (*estimate.Result, error) { return p.train(ctx, s) })
	if err == nil && !p.published(ctx, s, result) {
		p.options.Normalize = result.Summary.Normalize // the files must be those that the journal describes
		result, err = p.train(ctx, s)
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	for _, warning := range result.Warnings {
		s.Warn("%s", warning)
	}
	if p.arpa {
		s.Show(progress.Status("Writing " + lmfile.ARPAFile))
		model := &lmfile.Run{Summary: result.Summary, Location: s.Folder.Location, Open: open}
		err = s.Folder.Write(ctx, lmfile.ARPAFile, func(w io.Writer) error { return lmfile.WriteARPA(ctx, w, model, runtime.GOMAXPROCS(0)) })
	}
	return plan.Outcome{Details: result.Summary}, err
}

func (*ngramPlan) Outputs() []string {
	return []string{lmfile.VocabFile, lmfile.PartFile(1, 0), lmfile.ARPAFile}
}

func (*ngramPlan) Partial(context.Context, *plan.Run) (any, error) { return nil, nil }

// published reports whether no file of the model has been deleted.
func (*ngramPlan) published(ctx context.Context, s *plan.Run, result *estimate.Result) bool {
	for _, name := range result.Summary.Files() {
		if !s.Folder.Has(ctx, name) {
			return false
		}
	}
	return true
}

func (p *ngramPlan) train(ctx context.Context, s *plan.Run) (*estimate.Result, error) {
	if p.mixing != nil {
		return p.mix(ctx, s)
	}
	return estimate.Train(ctx, &ngramCluster{s, p.inputs}, p.layout, p.options)
}

// ngramCluster is the coordinator as the stages of estimation see it.
type ngramCluster struct {
	s      *plan.Run
	inputs *shards.Inputs
}

func (c *ngramCluster) Run(ctx context.Context, st estimate.Stage) ([]estimate.Outcome, error) {
	ins, err := c.withInputs(ctx, st.Tasks)
	if err != nil {
		return nil, err
	}
	shown := plan.Stage{Name: fmt.Sprintf("%s_v%d", st.Name, estimate.Version), Title: st.Title}
	if st.Tasks[0].Bytes() > 0 {
		for _, t := range st.Tasks {
			shown.Sizes, shown.Unit = append(shown.Sizes, t.Bytes()), "B"
		}
		shown.LargestFirst = st.Tasks[0].Scan == nil // files are read in their order
	}
	if st.Each == nil {
		return plan.RunAll(ctx, c.s, estimateTask, shown, ins)
	}
	return shards.RunEach(ctx, c.s, estimateTask, shown, ins, st.Each)
}

func (c *ngramCluster) withInputs(ctx context.Context, tasks []estimate.Task) ([]estimateIn, error) {
	names := make([][]string, len(tasks))
	for i, t := range tasks {
		names[i] = t.Inputs()
	}
	sources, err := c.inputs.Share(ctx, c.s, names)
	ins := make([]estimateIn, len(tasks))
	for i, t := range tasks {
		ins[i] = estimateIn{t, sources[i]}
	}
	return ins, err
}

func (c *ngramCluster) Release(ctx context.Context, blobs ...task.Blob) { c.s.Release(ctx, blobs...) }

func (c *ngramCluster) Publish(ctx context.Context, blob task.Blob, name string) error {
	return c.s.Publish(ctx, blob, name)
}

func (c *ngramCluster) Open(ctx context.Context, name string) (lmfile.File, error) {
	return c.s.Folder.OpenFile(ctx, name)
}
