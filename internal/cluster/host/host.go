// Package host passes what a process shares to a part inside it: a coordinator to its worker, or a server to its
// coordinator service. It travels in the context, so that public options need not mention it.
package host

import (
	"context"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/queue"
)

// A Host is such a process. A server sets only Queue and Ready.
type Host struct {
	Queue *queue.Queue
	// Ready is called once the service takes jobs.
	Ready func()
	Run   string
	// Folder is the absolute path of the run folder, or empty if it is in S3.
	Folder string
	// Preloaded holds values, by key, that the worker then need not compute.
	Preloaded *sync.Map
}

type key struct{}

// With returns a context in which a worker runs inside h.
func With(ctx context.Context, h Host) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns the host of a worker, or false if the worker is on its own.
func From(ctx context.Context) (Host, bool) {
	h, ok := ctx.Value(key{}).(Host)
	return h, ok
}
