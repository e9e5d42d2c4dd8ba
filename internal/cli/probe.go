package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/cluster/probe"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/spec"
)

func probeUI() kindUI { return kindUI{kind: "probe", command: probeCommand, summarize: summarizeProbe} }

func probeCommand(a *app) *cobra.Command {
	return a.jobCommand(new(probe.Spec), &cobra.Command{
		Use:     "probe",
		Short:   "Try a cluster and its store with tasks that only sleep",
		Example: "bayesq probe --tasks 8 --sleep 100ms --force",
		Args:    cobra.NoArgs,
	}, func(*cobra.Command, []string) ([]spec.Setting, error) { return nil, nil })
}

func summarizeProbe(ctx context.Context, p *printer, f *run.Folder) error {
	var probe probe.Result
	if _, err := f.Result(ctx, &probe); err != nil {
		return err
	}
	err := p.table([]string{"tasks", "attempts", "workers", "slots", "seconds", "tasks_per_second"},
		[][]any{{probe.Tasks, probe.Attempts, probe.Workers, probe.Slots, rounded{probe.Seconds, "%.2f"}, rounded{probe.TasksPerSecond, "%.1f"}}})
	p.files(f)
	return err
}
