package fits

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A Job is the coordinator's side of many fits.
type Job[C, R any] struct {
	Use[C, R]
	*Common
	// Title names the progress bar.
	Title string
	// Sizes has, for each fit, a number that grows with its cost, such as its rows; 0 if it cannot be made.
	Sizes []int
	// Fit returns a fit, the same each time. Several goroutines call it.
	Fit func(ctx context.Context, i int) Fit[C]
}

// pass is one pass of the coordinator over a job.
type pass[C, R any] struct {
	*Job[C, R]
	host    *plan.Run
	stem    string
	common  task.Blob
	program *stan.Program
	cost    costs
	// encoding bounds the parts that are in memory, and room the large fits that are.
	encoding, room *semaphore.Weighted
}

// A batch is the parts from first up to end, which share a task.
type batch struct {
	first, end int
	done       atomic.Int64 // fits, as far as the coordinator has seen
	submitted  atomic.Pointer[plan.Future[TaskOut]]
}

// Run makes the fits that the run folder lacks. A task that fails does not stop the others.
func (j *Job[C, R]) Run(ctx context.Context, host *plan.Run) (err error) {
	p := &pass[C, R]{
		Job: j, host: host, stem: stem(&j.Spec),
		encoding: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))), room: semaphore.NewWeighted(host.Memory),
	}
	if p.program, err = j.Model.Compile(); err != nil {
		return err
	}
	encoded, err := json.Marshal(j.Common)
	if err != nil {
		return err
	}
	if p.common, err = host.Upload(ctx, "common", encoded); err != nil {
		return err
	}
	p.show(nil)
	if p.cost, err = p.measure(ctx); err != nil {
		return err
	}
	batches := p.cost.batches()
	var group errgroup.Group
	for _, b := range batches {
		group.Go(func() error { return p.run(ctx, b) })
	}
	finished := make(chan error, 1)
	go func() { finished <- group.Wait() }()
	for {
		select {
		case err := <-finished:
			p.show(batches)
			return err
		case <-time.After(250 * time.Millisecond):
			p.show(batches)
		}
	}
}

func (p *pass[C, R]) show(batches []*batch) {
	stage := progress.Stage{Title: p.Title, Total: int64(len(p.Sizes)), Unit: "fits"}
	for _, b := range batches {
		done := b.done.Load()
		if future := b.submitted.Load(); future != nil {
			done = max(done, future.Progress())
		}
		stage.Done += done
	}
	p.host.Show(stage)
	p.host.Show(progress.Overall{Done: stage.Done, Total: stage.Total, Unit: stage.Unit})
}

// run sees a batch through, until its draws are files of the run.
func (p *pass[C, R]) run(ctx context.Context, b *batch) error {
	name := fmt.Sprintf("%s-parts-%d-%d", p.stem, b.first+1, b.end)
	out, state := run.Recorded(p.host.Journal, p.Task, name)
	if state != run.Done {
		in := TaskIn{Common: p.common, First: b.first}
		for part := b.first; part < b.end; part++ {
			blob, err := p.uploadPart(ctx, b, part)
			if err != nil {
				return err
			}
			in.Parts = append(in.Parts, blob)
		}
		future := plan.Submit(p.host, p.Task, name, in)
		b.submitted.Store(&future)
		var err error
		if out, err = future.Wait(ctx); err != nil {
			return err
		}
		p.host.Release(ctx, in.Parts...)
	}
	for _, part := range out.Parts {
		if err := p.publish(ctx, part); err != nil {
			return err
		}
	}
	b.done.Store(int64(p.cost.start(b.end) - p.cost.start(b.first)))
	return nil
}

// uploadPart runs the tasks of a part's large fits, and then puts all its fits within reach of the workers.
func (p *pass[C, R]) uploadPart(ctx context.Context, b *batch, part int) (task.Blob, error) {
	var (
		group errgroup.Group
		mu    sync.Mutex // guards large
		large = map[int]spread{}
	)
	first, end := p.cost.start(part), p.cost.start(part+1)
	for i := first; i < end; i++ {
		if !p.cost.isLarge(i) {
			continue
		}
		group.Go(func() error {
			s, err := p.spread(ctx, i)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				large[i] = s
				b.done.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return task.Blob{}, err
	}
	return p.upload(ctx, fmt.Sprint("part-", part+1), first, end, large)
}

// upload writes the fits from first up to end.
func (p *pass[C, R]) upload(ctx context.Context, name string, first, end int, large map[int]spread) (task.Blob, error) {
	if err := p.encoding.Acquire(ctx, 1); err != nil {
		return task.Blob{}, err
	}
	defer p.encoding.Release(1)
	var lines bytes.Buffer
	for i := first; i < end; i++ {
		fit := p.Fit(ctx, i)
		if s, ok := large[i]; ok {
			fit.Outcomes, fit.Error = s.outcomes, s.failure
		}
		if ctx.Err() != nil { // the fit may have failed for that alone
			return task.Blob{}, context.Cause(ctx)
		}
		if err := json.NewEncoder(&lines).Encode(fit); err != nil {
			return task.Blob{}, err
		}
	}
	return p.host.Upload(ctx, name, lines.Bytes())
}

// publish makes a part's draws a file of the run, unless they are, and frees the store of them.
func (p *pass[C, R]) publish(ctx context.Context, part Part) error {
	folder := p.host.Folder
	switch {
	case p.Columns == nil:
		return nil
	case part.Draws.IsZero():
		return folder.Remove(ctx, part.File())
	case isPublished(ctx, folder, part):
		return nil
	}
	if err := p.host.Publish(ctx, part.Draws, part.File()); err != nil {
		return err
	}
	p.host.Release(ctx, part.Draws)
	return nil
}

func isPublished(ctx context.Context, folder *run.Folder, part Part) bool {
	file, err := folder.OpenFile(ctx, part.File())
	if err != nil {
		return false
	}
	defer file.Close()
	var found store.Blob
	_, err = io.CopyBuffer(found.Measurer(), io.NewSectionReader(file, 0, file.Size()), make([]byte, 1<<18))
	return err == nil && found.Fingerprint() == part.Draws.Fingerprint()
}
