// Package host passes what a coordinator shares to the worker inside its process.
// It travels in the context, so that the worker's public options need not mention it.
package host

import (
	"context"
	"sync"

	"github.com/bayesq/bayesq/internal/cluster/queue"
)

// A Host is a coordinator that runs a worker inside its own process.
type Host struct {
	Queue *queue.Queue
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
