package exact

import (
	"errors"
	"slices"

	"github.com/bayesq/bayesq/pkg/bayes"
)

// Prior makes the family's conjugate prior from the numbers that the user gave, which may be none.
// sigma is the standard deviation of a Normal observation, or nil if that is unknown too.
func (o *Observations) Prior(numbers []float64, sigma *float64) (bayes.Conjugate, error) {
	switch o.Family {
	case Binomial:
		return betaPrior(numbers)
	case Poisson:
		return gammaPrior(numbers)
	case Normal:
		return normalPrior(numbers, sigma)
	default:
		return dirichletPrior(numbers, o.Categories), nil
	}
}

func betaPrior(numbers []float64) (bayes.Conjugate, error) {
	switch len(numbers) {
	case 0:
		return bayes.BetaBinomial{Alpha: 1, Beta: 1}, nil
	case 2:
		return bayes.BetaBinomial{Alpha: numbers[0], Beta: numbers[1]}, nil
	}
	return nil, errors.New("give --prior ALPHA,BETA, such as 1,1")
}

func gammaPrior(numbers []float64) (bayes.Conjugate, error) {
	if len(numbers) != 2 {
		return nil, errors.New("give --prior SHAPE,RATE; 1,0.1 is worth one event over an exposure of 0.1")
	}
	return bayes.GammaPoisson{Shape: numbers[0], Rate: numbers[1]}, nil
}

func normalPrior(numbers []float64, sigma *float64) (bayes.Conjugate, error) {
	switch {
	case sigma != nil && len(numbers) == 2:
		return bayes.Normal{Mean: numbers[0], SD: numbers[1], Sigma: *sigma}, nil
	case sigma == nil && len(numbers) == 4:
		return bayes.NormalInverseGamma{Mean: numbers[0], Weight: numbers[1], Shape: numbers[2], Scale: numbers[3]}, nil
	}
	return nil, errors.New("give --prior MEAN,SD and --sigma if the observations' standard deviation is known, and otherwise --prior MEAN,WEIGHT,SHAPE,SCALE, such as 0,0.01,1,1")
}

func dirichletPrior(numbers []float64, categories []string) bayes.Conjugate {
	if len(numbers) == 0 {
		numbers = []float64{1}
	}
	if len(numbers) == 1 {
		numbers = slices.Repeat(numbers, len(categories))
	}
	return bayes.DirichletMultinomial{Categories: categories, Alpha: numbers}
}
