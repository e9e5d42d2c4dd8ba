package draws

import (
	"context"
	"fmt"
	"io"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/table"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
)

// ExportCmdStan writes a CSV file for each chain to a folder, in place of an earlier export, and returns their paths.
func (r *Run) ExportCmdStan(ctx context.Context, location string) (paths []string, _ error) {
	dir, err := store.At(location)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	name := func(chain int) string { return fmt.Sprintf("chain-%d.csv", chain) }
	var files []run.File
	for i, chain := range r.Chains {
		config, err := r.exportConfig(i)
		if err != nil {
			return nil, err
		}
		files = append(files, run.File{Name: name(chain.ID), Fill: func(w io.Writer) error { return r.WriteCmdStan(ctx, w, i, "bayesq_model", config) }})
		paths = append(paths, dir.Locate(name(chain.ID)))
	}
	export := run.Export{Reads: []string{r.Folder.Location}, Recognize: run.Signed(stancsv.Signature)}
	return paths, export.WriteSet(ctx, location, []string{name(1)}, files)
}

// RecognizePrediction tells the draws and the summary of a prediction from other files, such as a fit's draws.
func RecognizePrediction(file store.File) run.Origin {
	f, err := table.OpenParquet("", file, file.Size())
	if err == nil && f.Meta(versionKey) != "" && (f.Has(".draw") && !f.Has("lp__") || f.Has("ess_bulk")) {
		return run.Exported
	}
	return run.Foreign
}
