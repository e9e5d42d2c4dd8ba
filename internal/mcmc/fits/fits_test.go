package fits

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

func TestBatchesFollowTheCostAndCoverEveryFit(t *testing.T) {
	for _, c := range []struct {
		fits  int
		each  time.Duration
		tasks int
	}{
		{7, time.Millisecond, 7}, {2000, time.Microsecond, fewestTasks}, {1280, 10 * time.Millisecond, 26}, {1_000_000, time.Millisecond, mostParts},
	} {
		costs := costs{sizes: slices.Repeat([]int{1}, c.fits), typical: measured{1, c.each}}
		batches, next := costs.batches(), 0
		for _, b := range batches {
			if costs.start(b.first) != next || costs.start(b.end) <= next {
				t.Fatalf("%+v: after fit %d comes a batch from %d to %d", c, next, costs.start(b.first), costs.start(b.end))
			}
			next = costs.start(b.end)
		}
		if len(batches) != c.tasks || next != c.fits {
			t.Errorf("%+v: %d tasks have %d fits", c, len(batches), next)
		}
	}
}

func TestOnlyFitsThatTakeLongAreLarge(t *testing.T) {
	c := costs{sizes: []int{0, 5, 10, 100, 50_000, 100_000}, typical: measured{10, 10 * time.Millisecond}, largest: measured{100_000, largeTime}}
	for i, want := range []bool{false, false, false, false, true, true} {
		if c.isLarge(i) != want {
			t.Errorf("a fit of size %d should take %v", c.sizes[i], c.of(i))
		}
	}
}

type smallAttempt struct {
	plan.Attempt
	dir string
}

func (smallAttempt) Slot() plan.Slot            { return plan.Slot{Memory: 100} }
func (a smallAttempt) TempDir() (string, error) { return a.dir, nil }

func TestDrawsPastTheBudgetGoToDisk(t *testing.T) {
	s := newScratch(smallAttempt{dir: t.TempDir()})
	var blobs []task.Blob
	for i := range 4 {
		blob, err := s.put(bytes.Repeat([]byte{byte(i)}, 20))
		if err != nil {
			t.Fatal(err)
		}
		blobs = append(blobs, blob)
	}
	for i, blob := range blobs {
		if got, err := s.read(blob); err != nil || !bytes.Equal(got, bytes.Repeat([]byte{byte(i)}, 20)) {
			t.Errorf("blob %d is %v: %v", i, got, err)
		}
	}
	if err := s.close(); err != nil || s.spilled != 60 {
		t.Errorf("%d bytes went to disk, want 60: %v", s.spilled, err)
	}
}
