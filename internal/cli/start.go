package cli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/configs"
	"github.com/bayesq/bayesq/internal/badinput"
	"github.com/bayesq/bayesq/internal/job"
	"github.com/bayesq/bayesq/internal/keys"
	"github.com/bayesq/bayesq/internal/run"
	"github.com/bayesq/bayesq/internal/spell"
	"github.com/bayesq/bayesq/internal/task"
	"github.com/bayesq/bayesq/internal/version"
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
		Use:       "init KIND [DIR]",
		Short:     "Write a working example to edit",
		Long:      "Write a working job and its inputs to DIR, by default the working folder. KIND is one of " + strings.Join(kinds, ", ") + ".",
		Example:   "bayesq init mcmc example",
		Args:      cobra.RangeArgs(1, 2),
		ValidArgs: kinds,
		RunE: func(_ *cobra.Command, args []string) error {
			names, dir := starters[args[0]], append(slices.Clip(args), ".")[1]
			if names == nil {
				return badinput.Errorf("KIND must be one of %s, got %q%s", strings.Join(kinds, ", "), args[0], spell.Hint(args[0], kinds))
			}
			if err := writeStarter(dir, names); err != nil {
				return badinput.Wrap(err)
			}
			p.say("Wrote to %s: %s", dir, strings.Join(names, ", "))
			p.next("bayesq run " + shellQuote(filepath.Join(dir, names[0])))
			return nil
		},
	}
}

// writeStarter writes nothing if it would overwrite something else.
func writeStarter(dir string, names []string) error {
	contents := map[string][]byte{}
	for _, name := range names {
		data, err := configs.Files.ReadFile(name)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		if there, err := os.ReadFile(path); err == nil && !bytes.Equal(there, data) {
			return errors.New(path + " exists; move it, or give another DIR")
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		contents[path] = data
	}
	for path, data := range contents {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of job files",
		Long: "Print the JSON Schema of job files. An editor with the YAML language server uses it in a file that starts with\n" +
			"  # yaml-language-server: $schema=job.schema.json",
		Example: "bayesq schema > job.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return (&printer{out: a.stdout}).json(keys.SchemaOf(job.Kinds()))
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

// addCompletionCommand adds cobra's own, with examples.
func addCompletionCommand(root *cobra.Command) {
	examples := map[string]string{
		"bash":       "source <(bayesq completion bash)",
		"zsh":        "source <(bayesq completion zsh)",
		"fish":       "bayesq completion fish | source",
		"powershell": "bayesq completion powershell | Out-String | Invoke-Expression",
	}
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = examples["bash"]
		for _, shell := range completion.Commands() {
			shell.Example = examples[shell.Name()]
		}
	}
}
