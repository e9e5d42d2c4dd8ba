package queue

import (
	"context"
	"errors"
	"time"
)

// A message over the max_payload of either end of a leaf node's link makes that end drop the link, and no
// client is told. It differs from an outage in that the link comes back, and falls at each try of the same call.
var errCutsLink = errors.New("a message breaks the leaf node's link to its hub")

const (
	// cutsToRefuse is more tries in a row than an unsteady link would cut by chance.
	cutsToRefuse = 3
	// linkCheck is well under the second that a leaf node waits before it links again.
	linkCheck = 200 * time.Millisecond
)

// mayBeOnLeaf reports whether JetStream may be on the far side of a leaf node's link.
func (q *Queue) mayBeOnLeaf() bool {
	hasJetStream, _ := q.conn.ConnectedServerJetStream()
	return q.conn.IsConnected() && (!hasJetStream || q.js.Options().Domain != "")
}

// watchingLink calls op once JetStream is seen to answer, and ends it with errCutsLink if the way there is then lost.
func (q *Queue) watchingLink(ctx context.Context, op func(context.Context) error) error {
	if _, err := q.js.AccountInfo(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(ctx, linkCheck) == nil {
			// A check that is on its way when the link falls gets no answer.
			check, stop := context.WithTimeout(ctx, linkCheck)
			_, err := q.js.AccountInfo(check)
			stop()
			if isUnserved(err) {
				cancel(errCutsLink)
			}
		}
	}()
	err := op(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errCutsLink) {
		return errCutsLink
	}
	return err
}
