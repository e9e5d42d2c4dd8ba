package shards

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// Share returns, for each of some tasks, the way to the inputs that it names. They may be any files that the job can open.
func (in *Inputs) Share(ctx context.Context, r *plan.Run, names [][]string) ([]Sources, error) {
	places := map[string]int{}
	var distinct []string
	for _, name := range slices.Concat(names...) {
		if _, isPacked := in.packed[name]; isPacked {
			name = packName
		}
		if _, known := places[name]; !known {
			places[name], distinct = len(distinct), append(distinct, name)
		}
	}
	blocks := make([][]task.Source, len(distinct))
	err := AtOnce(ctx, len(distinct), func(ctx context.Context, i int) (err error) {
		blocks[i], err = in.share(ctx, r, distinct[i])
		return err
	})
	sources := make([]Sources, len(names))
	for i := range sources {
		sources[i] = make(Sources, len(names[i]))
		for _, name := range names[i] {
			if s, isPacked := in.packed[name]; isPacked {
				sources[i][name] = []task.Source{{Offset: s.offset, Size: s.size}}
				name = packName
			}
			sources[i][name] = blocks[places[name]]
		}
	}
	return sources, err
}

// share gives workers a file. One that must be uploaded goes in blocks, so that
// a task fetches only those that it reads.
func (in *Inputs) share(ctx context.Context, r *plan.Run, name string) ([]task.Source, error) {
	const firstBlock, smallestBlock, mostBlocks = 64 << 10, 2 << 20, 512
	f, err := in.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var blocks []task.Source
	for offset, size := int64(0), int64(firstBlock); offset < f.Size(); {
		block, err := r.Share(ctx, in.Path(name), offset, min(size, f.Size()-offset))
		if err != nil {
			return nil, err
		}
		if block.Blob.IsZero() { // workers read it where it is
			block.Size = f.Size() - offset
		}
		blocks, offset, size = append(blocks, block), offset+block.Size, max(smallestBlock, f.Size()/mostBlocks)
	}
	return blocks, nil
}

// RunEach is plan.RunAll, and calls each with the outcomes while other tasks still run, several at a time.
func RunEach[In, Out any](ctx context.Context, r *plan.Run, t task.Type[In, Out], stage plan.Stage, ins []In, each func(ctx context.Context, task int, outcome Out) error) (outcomes []Out, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	order, futures := stage.Order(len(ins)), make([]plan.Future[Out], len(ins))
	for _, i := range order {
		futures[i] = plan.Submit(r, t, stage.TaskName(i), ins[i])
	}
	group.Go(func() error {
		return AtOnce(ctx, len(order), func(ctx context.Context, n int) error {
			outcome, err := futures[order[n]].Wait(ctx)
			if err != nil {
				return err
			}
			return each(ctx, order[n], outcome)
		})
	})
	group.Go(func() (err error) {
		outcomes, err = plan.RunAll(ctx, r, t, stage, ins)
		return err
	})
	err := group.Wait()
	return outcomes, err
}
