package ngram

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/ngram/estimate"
	"github.com/bayesq/bayesq/internal/ngram/lmfile"
)

type ngramPlan struct {
	shards  estimate.Plan
	options estimate.Options
	paths   map[string]string // of the inputs, by their names in the shards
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
	return estimate.Train(ctx, &ngramCluster{s, p.paths, map[string][]task.Source{}}, p.shards, p.options)
}

// ngramCluster is the coordinator as the stages of estimation see it.
type ngramCluster struct {
	s      *plan.Run
	paths  map[string]string
	shared map[string][]task.Source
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
	group, ctx := errgroup.WithContext(ctx)
	if st.Each != nil {
		group.Go(func() error {
			for _, i := range shown.Order(len(ins)) {
				outcome, err := plan.Submit(c.s, estimateTask, shown.TaskName(i), ins[i]).Wait(ctx)
				if err == nil {
					err = st.Each(i, outcome)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	var outcomes []estimate.Outcome
	group.Go(func() (err error) {
		outcomes, err = plan.RunAll(ctx, c.s, estimateTask, shown, ins)
		return err
	})
	err = group.Wait()
	return outcomes, err
}

func (c *ngramCluster) withInputs(ctx context.Context, tasks []estimate.Task) ([]estimateIn, error) {
	ins := make([]estimateIn, len(tasks))
	for i, t := range tasks {
		ins[i] = estimateIn{Task: t, Inputs: map[string][]task.Source{}}
		for _, name := range t.Inputs() {
			if _, ok := c.shared[name]; !ok {
				blocks, err := c.share(ctx, c.paths[name])
				if err != nil {
					return nil, err
				}
				c.shared[name] = blocks
			}
			ins[i].Inputs[name] = c.shared[name]
		}
	}
	return ins, nil
}

// share gives workers a file. One that must be uploaded goes in blocks, so that
// a task fetches only those that it reads.
func (c *ngramCluster) share(ctx context.Context, path string) ([]task.Source, error) {
	const firstBlock, smallestBlock, mostBlocks = 64 << 10, 2 << 20, 512
	f, err := store.OpenFile(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var blocks []task.Source
	for offset, size := int64(0), int64(firstBlock); offset < f.Size(); {
		block, err := c.s.Share(ctx, path, offset, min(size, f.Size()-offset))
		if err != nil {
			return nil, err
		}
		blocks, offset, size = append(blocks, block), offset+block.Size, max(smallestBlock, f.Size()/mostBlocks)
		if block.Blob.IsZero() {
			size = f.Size()
		}
	}
	return blocks, nil
}

func (c *ngramCluster) Release(ctx context.Context, blobs ...task.Blob) { c.s.Release(ctx, blobs...) }

func (c *ngramCluster) Publish(ctx context.Context, blob task.Blob, name string) error {
	return c.s.Publish(ctx, blob, name)
}

func (c *ngramCluster) Open(ctx context.Context, name string) (lmfile.File, error) {
	return c.s.Folder.OpenFile(ctx, name)
}
