package coordinator

import (
	"context"

	"github.com/bayesq/bayesq/internal/run"
)

func writeReport(context.Context, *run.Folder) error { return nil }
