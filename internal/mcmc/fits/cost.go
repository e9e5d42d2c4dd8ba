package fits

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

const (
	// mostParts bounds a job's files, and also the slots that its small fits can use.
	mostParts = 128
	// fewestTasks keeps a job spread out even if the fits that were measured are unusually quick.
	fewestTasks = 16
	// taskTime is long beside what a task costs the queue and the journal.
	taskTime = 500 * time.Millisecond
	// largeTime is how long a fit takes that is worth checkpoints, and a task for each chain.
	largeTime = 8 * time.Second
	// fewFits are all taken for large, since there is then little else to spread over the workers.
	fewFits = 4
)

// costs estimates how long fits take, along the line through a typical one and the largest.
type costs struct {
	sizes            []int
	typical, largest measured
}

type measured struct {
	size int
	took time.Duration
}

// measure times two fits on the workers. Their tasks are recorded, so a resumed run makes the same batches.
func (p *pass[C, R]) measure(ctx context.Context) (costs, error) {
	var order []int
	for i, size := range p.Sizes {
		if size > 0 {
			order = append(order, i)
		}
	}
	c := costs{sizes: p.Sizes}
	if len(order) <= fewFits {
		c.typical.took = largeTime
		return c, nil
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Sizes[a], p.Sizes[b]) })
	chosen := slices.CompactFunc([]int{order[len(order)/2], order[len(order)-1]}, func(a, b int) bool { return p.Sizes[a] == p.Sizes[b] })
	var futures []plan.Future[TaskOut]
	for k, name := range []string{"typical", "largest"}[:len(chosen)] {
		blob, err := p.upload(ctx, name, chosen[k], chosen[k]+1, nil)
		if err != nil {
			return c, err
		}
		futures = append(futures, plan.Submit(p.host, p.Task, p.stem+"-"+name, TaskIn{Common: p.common, Parts: []task.Blob{blob}, Measure: largeTime}))
	}
	for k, point := range []*measured{&c.typical, &c.largest}[:len(chosen)] {
		out, err := futures[k].Wait(ctx)
		if err != nil {
			return c, err
		}
		*point = measured{p.Sizes[chosen[k]], out.Took}
	}
	return c, nil
}

// of returns the time that fit i should take.
func (c costs) of(i int) time.Duration {
	size, low, high := c.sizes[i], c.typical, c.largest
	switch {
	case size == 0:
		return 0
	case size <= low.size || high.size <= low.size:
		return low.took
	case high.took >= largeTime: // it was cut short, so all that is known is that cost may grow as fast as size
		return max(time.Duration(float64(low.took)*float64(size)/float64(low.size)), high.took*time.Duration(size/high.size))
	}
	return low.took + time.Duration(float64(max(high.took-low.took, 0))*float64(size-low.size)/float64(high.size-low.size))
}

func (c costs) isLarge(i int) bool { return c.of(i) >= largeTime }

func (c costs) parts() int { return min(len(c.sizes), mostParts) }

// start returns the first fit of a part.
func (c costs) start(part int) int { return part * len(c.sizes) / c.parts() }

// batches puts neighbouring parts together while they are quick.
func (c costs) batches() (batches []*batch) {
	var total time.Duration
	for part := range c.parts() {
		var took time.Duration
		for i := c.start(part); i < c.start(part+1); i++ {
			took += c.of(i)
		}
		if part == 0 || total+took > taskTime || part-batches[len(batches)-1].first >= c.parts()/fewestTasks {
			batches, total = append(batches, &batch{first: part}), 0
		}
		batches[len(batches)-1].end, total = part+1, total+took
	}
	return batches
}
