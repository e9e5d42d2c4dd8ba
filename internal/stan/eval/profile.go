package eval

import (
	"cmp"
	"errors"
	"time"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// An Origin is a statement as a trace reached it, with the time that its operations take.
type Origin struct {
	Statement syntax.Pos
	Callers   []syntax.Pos // the statements whose calls led to it
	Around    []syntax.Pos // all the statements that it or its callers are within
	Seconds   float64      // in one gradient
}

// origins numbers the places that a trace reaches.
type origins struct {
	machine *machine // of the latest attempt at the trace
	list    []Origin
	numbers map[originKey]int
	paths   map[pathKey]int // the lists of active parts, as a tree
	// gathered is set while a density is traced that was put off.
	gathered *gathering
}

type pathKey struct {
	outer int
	part  *part
}

type originKey struct {
	path      int
	statement syntax.Pos
}

// current returns the number of the place that the trace is at, or 0 if there are no origins to tell apart.
func (o *origins) current() int {
	switch {
	case o == nil || o.machine == nil || o.machine.statement == nil:
		return 0
	case o.gathered != nil:
		return o.gathered.origin
	}
	key, active := originKey{statement: *o.machine.statement}, o.machine.active
	for _, p := range active {
		step := pathKey{key.path, p}
		if o.paths[step] == 0 {
			o.paths[step] = len(o.paths) + 1
		}
		key.path = o.paths[step]
	}
	if o.numbers[key] == 0 {
		origin := Origin{Statement: key.statement}
		for i, p := range active {
			origin.Around = append(origin.Around, p.pos)
			if p.function != nil && i > 0 {
				origin.Callers = append(origin.Callers, active[i-1].pos)
			}
		}
		o.numbers[key], o.list = len(o.list), append(o.list, origin)
	}
	return o.numbers[key]
}

// resume makes current the place where a density was put off, until the next call.
func (o *origins) resume(g *gathering) {
	if o != nil {
		o.gathered = g
	}
}

// Profile traces the log density as [Model.TraceDensity] does, and times its gradient for about so long at each input.
// It returns the mean times of the origins that have any operation.
func (m *Model) Profile(inputs [][]float64, each time.Duration, cancel <-chan struct{}) ([]Origin, error) {
	o := &origins{list: []Origin{{}}, numbers: map[originKey]int{}, paths: map[pathKey]int{}}
	profiler, s := &graph.Profiler{Origin: o.current}, m.settings
	s.gather, s.print, s.origins = len(m.Ints) == 0, nil, o
	options := graph.Options{Ints: len(m.Ints), Limits: graph.Limits{Cancel: cancel}, Profiler: profiler}
	program, _, err := m.trace(m.Inputs(), s, options, m.logDensity)
	if err != nil {
		return nil, err
	}
	if program.Slow() {
		return nil, errors.New("a model that is not vectorised has no profile")
	}
	machine, grad := program.NewMachineUntil(cancel), make([]float64, m.Dim)
	timed := make([]bool, len(o.list))
	for _, x := range inputs {
		seconds, err := profiler.Measure(func() error {
			_, err := machine.Forward(x)
			if err == nil {
				machine.Reverse(grad, nil)
			}
			return err
		}, each)
		if err != nil {
			return nil, cmp.Or(m.FirstError(x, cancel), err)
		}
		for i, s := range seconds {
			o.list[i].Seconds += s / float64(len(inputs))
			timed[i] = true
		}
	}
	var found []Origin
	for i, origin := range o.list {
		if timed[i] && i > 0 {
			found = append(found, origin)
		}
	}
	return found, nil
}
