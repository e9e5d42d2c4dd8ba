// Package inorder works on a stream of items with several threads, and keeps their order.
package inorder

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Run calls work on each item that produce emits, on about the given number of
// threads, and then consume, one item at a time in the order of emission.
// Items emitted before produce fails are still consumed. One thread does all three in turn, so that a slot takes one core.
func Run[T any](ctx context.Context, threads int, produce func(emit func(T) error) error, work func(T), consume func(T) error) error {
	if threads <= 1 {
		return produce(func(item T) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			work(item)
			return consume(item)
		})
	}
	group, ctx := errgroup.WithContext(ctx)
	pending := make(chan chan T, threads)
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
