package stanfile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// ReadMetric returns the inv_metric in one of CmdStan's metric files, as [mcmc.Options] takes it.
func ReadMetric(ctx context.Context, path string, dim int) ([]float64, error) {
	content, err := ReadValues(ctx, "metric", path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Inverse json.RawMessage `json:"inv_metric"`
	}
	if err := json.Unmarshal(textio.Decode(content), &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var rows [][]float64
	var diagonal []float64
	var single float64
	var inverse []float64
	switch {
	case json.Unmarshal(file.Inverse, &rows) == nil && len(rows) == dim && !slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != dim }):
		inverse = slices.Concat(rows...)
	case json.Unmarshal(file.Inverse, &diagonal) == nil && len(diagonal) == dim:
		inverse = diagonal
	case json.Unmarshal(file.Inverse, &single) == nil && dim == 1:
		inverse = []float64{single}
	default:
		return nil, fmt.Errorf("%s must have inv_metric: a variance for each of the model's %d unconstrained parameters, or their covariance matrix", path, dim)
	}
	if err := mcmc.CheckInverseMetric(inverse, dim); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return inverse, nil
}
