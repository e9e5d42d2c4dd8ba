// Package faults runs jobs of three kinds on real processes, breaks things at
// random, and checks that the results are those of an undisturbed run. A test
// runs it briefly, and bench/faults at length. It needs Linux.
package faults
