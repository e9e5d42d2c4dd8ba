package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Write a run's report.html, also while the run is in progress",
		Example: lines(runMCMCExample,
			"bayesq report runs/eight-schools"),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := run.Open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			var page bytes.Buffer
			if err := report.Render(cmd.Context(), &page, folder, kinds.Describe); err != nil {
				return err
			}
			if path == "" {
				path, err = folder.Path(run.ReportFile), folder.WriteFile(cmd.Context(), run.ReportFile, page.Bytes())
			} else {
				err = badinput.Wrap(os.WriteFile(path, page.Bytes(), 0o666))
			}
			if err == nil {
				fmt.Fprintln(a.stdout, path)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&path, "out", "o", "", "Write the page to this `FILE`, and not into the run folder.")
	return cmd
}
