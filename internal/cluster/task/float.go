package task

import "github.com/bayesq/bayesq/internal/base/jsonfloat"

// A Float is a float64 that JSON can always hold.
type Float = jsonfloat.Float
