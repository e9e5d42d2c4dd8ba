package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/cluster/run"
)

// A kindUI is the face of one kind of job.
type kindUI struct {
	kind string
	// command is nil if another kind's holds those of this one.
	command func(*app) *cobra.Command
	// summarize ends a job: its result, its verdict, its files, and what to run next.
	summarize func(ctx context.Context, p *printer, f *run.Folder) error
	// starter names the files of configs/ that `bayesq init` writes, the job file first.
	starter []string
}

func kindUIs() []kindUI {
	return []kindUI{
		mcmcUI(),
		calibrateUI(),
		refitUI(),
		ngramUI(),
		ngramFilterUI(),
		boUI(),
		naiveBayesUI(),
		probeUI(),
	}
}
