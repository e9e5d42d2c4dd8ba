package cli

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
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
			folder.Warn = (&printer{stderr: a.stderr}).warn
			if own := folder.Path(run.ReportFile); path == "" || filepath.Clean(path) == filepath.Clean(own) {
				path, err = own, folder.WriteFile(cmd.Context(), run.ReportFile, page.Bytes())
			} else {
				err = report.Export(args[0]).Write(cmd.Context(), path, store.Bytes(page.Bytes()))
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
