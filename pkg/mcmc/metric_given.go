package mcmc

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

var errNotCovariance = errors.New("the inverse metric must be finite, symmetric and positive definite")

// CheckInverseMetric says why some values will not do as Options.InverseMetric in so many dimensions.
func CheckInverseMetric(inverse []float64, dim int) error {
	_, err := givenMetric(inverse, dim)
	return err
}

// givenMetric returns the metric with some variances, or a whole covariance. With neither it is the identity.
func givenMetric(inverse []float64, dim int) (metric, error) {
	scale, stride := slices.Repeat([]float64{1}, dim), 1
	switch len(inverse) {
	case 0:
		return newMetric(scale, nil, nil), nil
	case dim:
	case dim * dim:
		stride = dim + 1
	default:
		return metric{}, fmt.Errorf("the inverse metric has %d values, but the density has %d dimensions", len(inverse), dim)
	}
	for i := range scale {
		scale[i] = math.Sqrt(inverse[i*stride])
	}
	if !vec.Within(scale, math.SmallestNonzeroFloat64, math.MaxFloat64) {
		return metric{}, errNotCovariance
	}
	if stride == 1 {
		return newMetric(scale, nil, nil), nil
	}
	correlation := vec.NewMatrix(dim, dim)
	for j := range dim {
		for i := range dim {
			const asymmetric = 1e-5
			if !(math.Abs(inverse[i*dim+j]-inverse[j*dim+i]) <= asymmetric*scale[i]*scale[j]) {
				return metric{}, errNotCovariance
			}
			correlation.Set(i, j, inverse[j*dim+i]/scale[i]/scale[j])
		}
	}
	axes, ok := covarianceAxes(correlation)
	if !ok {
		return metric{}, errNotCovariance
	}
	return correctedMetric(scale, axes), nil
}

// covarianceAxes returns the principal axes of a covariance, which it overwrites, and whether it is positive definite.
func covarianceAxes(covariance vec.Matrix) (_ []direction, ok bool) {
	if !vec.Within(covariance.Data, -math.MaxFloat64, math.MaxFloat64) || !vec.Cholesky(covariance) {
		return nil, false
	}
	for j := range covariance.Cols {
		clear(covariance.Col(j)[:j])
	}
	return principalAxes(covariance), true
}

// InverseMetric returns the rows of the whole matrix of which [Chain.Variances] is the diagonal, given the state of a chain.
func InverseMetric(state []byte) ([][]float64, error) {
	var saved struct{ Metric metric }
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&saved); err != nil {
		return nil, fmt.Errorf("mcmc: damaged checkpoint: %w", err)
	}
	m, dim := newMetric(saved.Metric.Scale, saved.Metric.Basis, saved.Metric.Stretch), len(saved.Metric.Scale)
	rows, zero, unit, whitened := make([][]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)
	for i := range rows {
		rows[i], unit[i] = make([]float64, dim), 1
		m.pull(whitened, unit)
		m.push(rows[i], zero, whitened)
		unit[i] = 0
		for j := range i {
			rows[i][j] = rows[j][i] // rounding must not make it asymmetric
		}
	}
	return rows, nil
}
