package stan

import "github.com/bayesq/bayesq/internal/stan/graph"

// A lazy holds a value, or nil until an Instance first needs it. It is empty while an Instance is
// computing the value, so that the others can wait or give up.
type lazy[T any] chan *T

func newLazy[T any]() lazy[T] {
	l := make(lazy[T], 1)
	l <- nil
	return l
}

// get returns the value. A failure is not kept, since it may be only that one caller was cancelled.
func (l lazy[T]) get(cancel <-chan struct{}, compute func() (*T, error)) (value *T, err error) {
	select {
	case value = <-l:
	case <-cancel:
		return nil, graph.ErrCanceled
	}
	defer func() { l <- value }()
	if value != nil {
		return value, nil
	}
	if value, err = compute(); err != nil {
		return nil, err
	}
	return value, nil
}
