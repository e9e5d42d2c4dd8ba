package exact

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/pkg/bayes"
)

// fromTotals names n groups of totals A, B and so on.
func fromTotals(family Family, n int, data func(group int) bayes.Data) (*Observations, error) {
	if n > 26 {
		return nil, errors.New("give more than 26 groups as a table, with --data and --by")
	}
	o := &Observations{Family: family, Groups: make([]Group, n)}
	for i := range o.Groups {
		o.Groups[i].Data = data(i)
		if n > 1 {
			o.Groups[i].Name = string(rune('A' + i))
		}
	}
	return o, nil
}

// FromCounts makes a group of each count, and its trials or exposure. The error names the lists as flags does.
func FromCounts(family Family, counts, sizes []float64, flags string) (*Observations, error) {
	if len(counts) != len(sizes) {
		return nil, fmt.Errorf("%s go together, with a number for each group; got %d and %d", flags, len(counts), len(sizes))
	}
	return fromTotals(family, len(counts), func(i int) bayes.Data { return bayes.Data{Sum: counts[i], N: sizes[i]} })
}

// FromMoments makes a group of each mean, number of observations and sample standard deviation.
func FromMoments(means, sizes, sds []float64) (*Observations, error) {
	if len(sizes) != len(means) || len(sds) != len(means) || slices.ContainsFunc(sds, func(sd float64) bool { return sd < 0 }) {
		return nil, errors.New("--mean, --n and --sd (0 or more; not needed with --sigma) go together, with a number for each group")
	}
	return fromTotals(Normal, len(means), func(i int) bayes.Data {
		return bayes.Data{N: sizes[i], Sum: sizes[i] * means[i], Squares: max(sizes[i]-1, 0) * sds[i] * sds[i]}
	})
}

// FromCategories makes a group of each list of counts, which are in the order of the categories.
func FromCategories(categories []string, counts [][]float64) (*Observations, error) {
	o, err := fromTotals(Multinomial, len(counts), func(i int) bayes.Data {
		d := bayes.Data{Counts: counts[i]}
		for _, n := range d.Counts {
			d.N += n
		}
		return d
	})
	if err == nil {
		o.Categories = categories
	}
	return o, err
}
