package bo

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	// A running trial sends its news when it has made progress, but no sooner than newsGap after the last, and at least every newsPeriod.
	newsGap    = 20 * time.Millisecond
	newsPeriod = time.Second
)

// trialNews is what a trial sends while it runs. Each has all that the earlier ones had.
type trialNews struct {
	Worker  string        `json:"worker"`
	Started time.Time     `json:"started"`
	Curve   []bo.Progress `json:"curve,omitempty"`
}

// sendNews keeps the coordinator informed until stop is called. progress takes the curve so far, and never blocks.
func sendNews(a plan.Attempt) (progress func([]bo.Progress), stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	latest := make(chan []bo.Progress, 1)
	var sending sync.WaitGroup
	sending.Go(func() {
		news := trialNews{Worker: a.Slot().Worker, Started: time.Now().UTC()}
		for {
			a.Send(news)
			sent := time.Now()
			select {
			case <-ctx.Done():
				return
			case <-time.After(newsPeriod):
			case news.Curve = <-latest:
				time.Sleep(newsGap - time.Since(sent))
			}
			select {
			case news.Curve = <-latest:
			default:
			}
		}
	})
	progress = func(curve []bo.Progress) {
		select {
		case <-latest:
		default:
		}
		latest <- slices.Clone(curve) // there is room, since calls come one at a time
	}
	return progress, func() { cancel(); sending.Wait() }
}
