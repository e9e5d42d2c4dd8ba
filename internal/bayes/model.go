package bayes

import (
	"context"
	"errors"
	"io/fs"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/bayes/naive"
	"github.com/bayesq/bayesq/internal/cluster/run"
)

// OpenModel reads the classifier that a finished run holds.
func OpenModel(ctx context.Context, location string) (*naive.Model, error) {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	data, err := folder.ReadFile(ctx, naive.ModelFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Errorf("%s has no %s; it must be a finished run of bayesq bayes train", location, naive.ModelFile)
	} else if err != nil {
		return nil, err
	}
	model, err := naive.ReadModel(folder.Path(naive.ModelFile), data)
	return model, badinput.Wrap(err)
}
