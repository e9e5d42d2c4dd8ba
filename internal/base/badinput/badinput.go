// Package badinput marks the errors that the user can mend by changing a
// command, a job or a file. A command that ends with one exits with code 2.
package badinput

import (
	"errors"
	"fmt"
)

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Errorf is fmt.Errorf for bad input.
func Errorf(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...)}
}

// Wrap marks err as bad input and keeps its text. It returns nil for nil.
func Wrap(err error) error {
	if err == nil {
		return nil
	}
	return marked{err}
}

type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks a failure that may be gone at the next try, such as an outage. It is not
// bad input even when it comes from reading an input, since a scheduler would not try again.
func Passing(err error) error { return passing{err} }

// Is reports whether err, or any error that it wraps, is bad input.
func Is(err error) bool {
	return errors.As(err, new(marked)) && !errors.As(err, new(passing))
}
