// Package inorder works on a stream of items with several threads, and keeps their order.
package inorder

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Run calls work on each item that produce emits, on about the given number of
// threads, and then consume, one item at a time in the order of emission.
// Items emitted before produce fails are still consumed.
func Run[T any](ctx context.Context, threads int, produce func(emit func(T) error) error, work func(T), consume func(T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	pending := make(chan chan T, max(threads, 1))
	group.Go(func() error {
		for done := range pending {
			if err := consume(<-done); err != nil {
				return err
			}
		}
		return nil
	})
	produceErr := produce(func(item T) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		done := make(chan T, 1)
		select {
		case pending <- done:
		case <-ctx.Done():
			return ctx.Err()
		}
		go func() {
			work(item)
			done <- item
		}()
		return nil
	})
	close(pending)
	if err := group.Wait(); err != nil {
		return err
	}
	return produceErr
}
