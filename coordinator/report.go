package coordinator

import (
	"context"

	"github.com/bayesq/bayesq/internal/report"
	"github.com/bayesq/bayesq/internal/run"
)

func writeReport(ctx context.Context, folder *run.Folder) error { return report.Write(ctx, folder) }
