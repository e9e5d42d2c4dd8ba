package ngram

import (
	"context"
	"fmt"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
	"github.com/bayesq/bayesq/internal/ngram/shards"
	"github.com/bayesq/bayesq/pkg/ngram"
)

type ngramPlan struct {
	layout   estimate.Plan
	options  estimate.Options
	inputs   *shards.Inputs
	subwords *ngram.Subwords // of the tokenizer, if it has any
	mixing   *mixIn          // instead of layout and options
	arpa     bool
}

func (p *ngramPlan) Run(ctx context.Context, s *plan.Run) (plan.Outcome, error) {
	cluster := &ngramCluster{s: s, inputs: p.inputs, published: map[string]task.Blob{}}
	// Once the model is in the folder it is not trained again, even to add its ARPA form.
	result, err := plan.Decide(ctx, s, "model", func() (*estimate.Result, error) { return p.train(ctx, cluster) })
	if err == nil && len(cluster.published) == 0 && !p.published(ctx, s, result) {
		// The files must be those that the journal describes.
		p.options.Normalize, p.options.Partitions = result.Summary.Normalize, len(result.Summary.PartitionRecords)
		if result, err = p.train(ctx, cluster); err == nil {
			err = s.Journal.Plan(ctx, "model", result)
		}
	}
	if err != nil {
		return plan.Outcome{}, err
	}
	for _, warning := range result.Warnings {
		s.Warn("%s", warning)
	}
	if p.arpa {
		err = p.writeARPA(ctx, s, result.Summary, cluster.published)
	}
	return plan.Outcome{Details: result.Summary}, err
}

func (p *ngramPlan) Outputs() []string {
	names := []string{lmfile.VocabFile, lmfile.PartFile(1, 0), lmfile.ARPAFile}
	if p.subwords != nil {
		names = append(names, lmfile.TokenizerFile)
	}
	return names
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

func (p *ngramPlan) train(ctx context.Context, c *ngramCluster) (*estimate.Result, error) {
	if p.subwords != nil {
		var err error
		if c.subwords, err = c.s.Upload(ctx, "tokenizer", p.subwords.File()); err != nil {
			return nil, err
		}
		if err := c.Publish(ctx, c.subwords, lmfile.TokenizerFile); err != nil {
			return nil, err
		}
	}
	if p.mixing != nil {
		return p.mix(ctx, c)
	}
	return estimate.Train(ctx, c, p.layout, p.options)
}

// ngramCluster is the coordinator as the stages of estimation see it.
type ngramCluster struct {
	s        *plan.Run
	inputs   *shards.Inputs
	subwords task.Blob

	mu        sync.Mutex           // guards published
	published map[string]task.Blob // by name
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
		ins[i] = estimateIn{Task: t, Inputs: sources[i]}
		if t.Scan != nil {
			ins[i].Subwords = c.subwords
		}
	}
	return ins, err
}

func (c *ngramCluster) Release(ctx context.Context, blobs ...task.Blob) { c.s.Release(ctx, blobs...) }

func (c *ngramCluster) Publish(ctx context.Context, blob task.Blob, name string) error {
	c.mu.Lock()
	c.published[name] = blob
	c.mu.Unlock()
	return c.s.Publish(ctx, blob, name)
}

func (c *ngramCluster) Open(ctx context.Context, name string) (lmfile.File, error) {
	return c.s.Folder.OpenFile(ctx, name)
}
