package eval

import (
	"slices"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/library"
)

// A factorRow is one element of L z, for a lower triangular L that depends on parameters: the non-centred form of
// a multivariate normal. It is affine in the last of its coordinates, given the earlier ones.
type factorRow struct {
	weights, z []graph.Real // up to the diagonal
	result     graph.Real
}

// noteProduct keeps the rows of l z, if l is such a factor and z holds coordinates.
func (s *effectSearch) noteProduct(l, z, result library.Value) {
	// A larger factor is that of a Gaussian process, whose data tell of no element alone.
	const largest = 8
	if len(l.Dims) != 2 || len(z.Dims) == 0 || l.Rows() != l.Cols() || l.Rows() > largest {
		return
	}
	g, size := l.Graph(), l.Rows()
	for i, r := range l.Elems() {
		if above := i%size < i/size; above && !g.IsZero(r) {
			return
		}
	}
	for i, r := range z.Elems() {
		if _, isInput := g.Input(r); !isInput || s.rows[r].z != nil {
			continue
		}
		k := i % size
		row := factorRow{z: slices.Clone(z.Elems()[i-k : i+1]), result: result.Elems()[i]}
		for j := range k + 1 {
			row.weights = append(row.weights, l.Elems()[j*size+k])
		}
		s.rows[r] = row
	}
}

// gauge records the multiplier and the offset that take a coordinate to the end of its path, and reports
// whether the multiplier depends on parameters.
func (s *effectSearch) gauge(input graph.Real, path []graph.Real) (multiplier, offset graph.Vec, varies bool) {
	g := s.g
	row, mixed := s.rows[input]
	if !mixed && !s.scaled(path) {
		return multiplier, offset, false
	}
	multiplier, offset = g.Along(path)
	if !mixed {
		return multiplier, offset, true
	}
	k := len(row.z) - 1
	for j := range k {
		offset = offset.Add(multiplier.Mul(g.Scalar(row.weights[j])).Mul(g.Scalar(row.z[j])))
	}
	return multiplier.Mul(g.Scalar(row.weights[k])), offset, true
}

// addGauges finds the coordinates that parameters scale on their way to the data: z in mu + tau z, and x
// in the (y - x) / sigma of its one observation. What the data say of them narrows and widens with that
// scale, which is a funnel too. end is the mark at which the model's trace ends.
func (s *effectSearch) addGauges(end int) {
	g, paths := s.g, s.pathsToData(end)
	gauged := make([][]graph.Real, len(s.claims))
	g.Enter(new(graph.Site))
	g.Loop(len(s.claims), func(i int) {
		if multiplier, offset, varies := s.gauge(s.claims[i].input, paths[i]); varies {
			gauged[i] = slices.Clone(s.claims[i].values)
			gauged[i][offsetList], gauged[i][multiplierList] = only(offset), only(multiplier)
		}
	})
	// Two effects may each be in the other's gauge. One then keeps its prior alone, which may close another cycle.
	const rounds = 3
	for range rounds {
		if !slices.ContainsFunc(gauged, func(values []graph.Real) bool { return values != nil }) {
			return
		}
		if s.dropTangled(gauged) {
			continue
		}
		for i, values := range gauged {
			if values != nil {
				s.claims[i].values, s.claims[i].gauged = values, true
			}
		}
		return
	}
}

// dropTangled takes from gauged, which has the values of each claim that has a gauge, those at which a cycle
// was cut, and reports whether there was any cycle.
func (s *effectSearch) dropTangled(gauged [][]graph.Real) (tangled bool) {
	sources := slices.Clone(s.sources)
	for i, values := range gauged {
		if values != nil {
			sources[s.claims[i].coordinate] = values
		}
	}
	s.g.Untangle(sources)
	for i, c := range s.claims {
		if sources[c.coordinate] == nil {
			gauged[i], tangled = nil, true
		}
	}
	// A cycle that was cut at a mixture has cost no gauge, and would remain.
	for coordinate, values := range s.sources {
		tangled = tangled || values != nil && sources[coordinate] == nil
	}
	return tangled
}

// pathsToData follows the coordinate of each claim, or its row of a product, for as long as one affine operation is all that reads it.
func (s *effectSearch) pathsToData(end int) [][]graph.Real {
	const longest = 8
	counted, priors := slices.Repeat([]bool{true}, end), [][]graph.Real(nil)
	for _, call := range s.calls {
		if !call.claimed {
			continue
		}
		clear(counted[call.begin:call.end])
		for _, arg := range call.args {
			priors = append(priors, arg.Elems())
		}
	}
	feedsPrior := s.g.Ancestors(priors)
	paths, open := make([][]graph.Real, len(s.claims)), []int(nil)
	for i, c := range s.claims {
		start := c.input
		if row, mixed := s.rows[c.input]; mixed {
			start = row.result
		}
		if !start.Known() {
			paths[i], open = []graph.Real{start}, append(open, i)
		}
	}
	for step := 0; step < longest && len(open) > 0; step++ {
		tips := make([]graph.Real, len(open))
		for k, i := range open {
			tips[k] = paths[i][step]
		}
		readers, stillOpen := s.g.Readers(tips, mostReaders, counted), []int(nil)
		for k, i := range open {
			next := s.onward(readers[tips[k]], feedsPrior)
			if len(next) == 0 || !slices.Contains(s.g.AffineIn(next[0]), tips[k]) {
				continue
			}
			paths[i] = append(paths[i], next[0])
			if len(next) == 1 {
				stillOpen = append(stillOpen, i)
			}
		}
		open = stillOpen
	}
	return paths
}

// mostReaders of a value are looked at: more than a state of a time series has.
const mostReaders = 6

// onward returns the readers of a value that lead on to the data, if they are all the same.
func (s *effectSearch) onward(readers []graph.Real, feedsPrior func(graph.Real) bool) []graph.Real {
	differs := func(r graph.Real) bool { return r != readers[0] && !s.g.Repeats(r, readers[0]) }
	if !slices.ContainsFunc(readers, differs) {
		return readers // many, if a loop computes tau * z[group[n]] again and again
	}
	// A state goes to its observation, and also to the priors of its neighbours.
	if rest := slices.DeleteFunc(slices.Clone(readers), feedsPrior); len(rest) == 1 && len(readers) < mostReaders {
		return rest
	}
	return nil
}
