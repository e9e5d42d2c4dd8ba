package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/configs"
	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
)

func (a *app) initCommand() *cobra.Command {
	starters := map[string][]string{}
	var kinds []string
	for _, ui := range kindUIs() {
		if ui.starter != nil {
			starters[ui.kind], kinds = ui.starter, append(kinds, ui.kind)
		}
	}
	p := &printer{format: formatTable, out: a.stdout, stderr: a.stderr}
	return &cobra.Command{
		Use:     "init KIND [DIR]",
		Short:   "Write a working example to edit",
		Long:    "Write a working job and its inputs to DIR, by default the working folder. KIND is one of " + strings.Join(kinds, ", ") + ".",
		Example: "bayesq init mcmc example",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a KIND: one of " + strings.Join(kinds, ", "))
			}
			return cobra.MaximumNArgs(2)(cmd, args)
		},
		ValidArgs: kinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			names, dir := starters[args[0]], "."
			if len(args) == 2 {
				dir = args[1]
			}
			if names == nil {
				return badinput.Errorf("KIND must be one of %s, got %q%s", strings.Join(kinds, ", "), args[0], spell.Hint(args[0], kinds))
			}
			if err := writeStarter(cmd.Context(), dir, names); err != nil {
				return badinput.Wrap(err)
			}
			p.say("Wrote to %s: %s", dir, strings.Join(names, ", "))
			p.next("bayesq run " + shell.Quote(filepath.Join(dir, names[0])))
			return nil
		},
	}
}

// writeStarter writes nothing if it would overwrite something else.
func writeStarter(ctx context.Context, dir string, names []string) error {
	var files []run.File
	for _, name := range names {
		data, err := configs.Files.ReadFile(name)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		if there, err := os.ReadFile(path); err == nil && bytes.Equal(there, data) {
			continue
		}
		files = append(files, run.File{Name: name, Fill: store.Bytes(data)})
	}
	return run.Export{Recognize: func(store.File) run.Origin { return run.Foreign }}.WriteSet(ctx, dir, nil, files)
}
