package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// A final error ends retry at once.
type final struct{ error }

// retry calls op until it succeeds. Elections, restarts and lost streams all
// show as errors that pass, so any error but a final one or a [Refusal] is tried again.
func (q *Queue) retry(ctx context.Context, op func(context.Context) error) error {
	start := time.Now()
	refusedSince := start
	watched, cuts := false, 0
	for failures := 0; ; failures++ {
		limited, cancel := context.WithTimeout(ctx, min(2*time.Second<<min(failures, 4), 30*time.Second))
		var err error
		if watched {
			err = q.watchingLink(limited, op)
		} else {
			err = op(limited)
		}
		cancel()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		switch {
		case err == nil:
			q.served.Store(true)
			q.report(nil)
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case q.conn.IsClosed():
			return fmt.Errorf("the connection to NATS is closed: %w", cmp.Or(q.conn.LastError(), err))
		case errors.Is(err, errCutsLink):
			if cuts++; cuts == cutsToRefuse {
				return &Refusal{err, "give the leaf node and its hub the same max_payload"}
			}
		case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errWriteDropped):
			watched, cuts = q.mayBeOnLeaf(), 0
		}
		q.dropHandles()
		if refusal, patience := q.refusalIn(err, start); refusal == nil {
			refusedSince = time.Now()
		} else if last := q.refusedAt.Load(); time.Since(refusedSince) >= patience || last != nil && time.Since(*last) < settlingTime {
			// The calls that wind the job down need not each sit it out again.
			q.refusedAt.Store(new(time.Now()))
			return refusal
		}
		if failures >= 3 || !q.conn.IsConnected() {
			q.report(err)
		}
		if err := pause(ctx, min(25*time.Millisecond<<min(failures, 6), q.Tick())); err != nil {
			return err
		}
	}
}

func (q *Queue) report(err error) {
	if q.troubled.Swap(err != nil) == (err != nil) || q.options.Trouble == nil {
		return
	}
	if err != nil && !q.conn.IsConnected() {
		err = errors.New("the connection is lost")
	}
	q.options.Trouble(err)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
