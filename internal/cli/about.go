package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of job files",
		Long: "Print the JSON Schema of job files. An editor with the YAML language server uses it in a file that starts with\n" +
			"  # yaml-language-server: $schema=job.schema.json",
		Example: "bayesq schema > job.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return (&printer{out: a.stdout}).json(keys.SchemaOf(kinds.Specs()))
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use: "version", Short: "Print the release, and the versions of its formats", Example: "bayesq version --format json", Args: cobra.NoArgs,
	}, func(_ context.Context, p *printer, _ []string) error {
		return p.record([]string{"version", "go", "platform", "run_format", "queue_protocol"},
			[]any{version.Release(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, run.FormatVersion, task.Protocol})
	})
}
