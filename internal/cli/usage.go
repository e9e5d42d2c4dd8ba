package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bayesq/bayesq/internal/base/spell"
)

// group returns a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
				if inner, _, err := sub.Find(args[:1]); err == nil && inner != sub {
					return fmt.Errorf("unknown command %q (did you mean %q?)", args[0], inner.CommandPath())
				}
			}
			return fmt.Errorf("unknown command %q%s", args[0], spell.Hint(args[0], names))
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// lines joins the lines of an example. Unless it needs a cluster, an example runs as it stands in an empty folder.
func lines(texts ...string) string { return strings.Join(texts, "\n") }

func indentExamples(cmd *cobra.Command) {
	cmd.Example = "  " + strings.ReplaceAll(cmd.Example, "\n", "\n  ")
	for _, sub := range cmd.Commands() {
		indentExamples(sub)
	}
}

// hintFlag adds to the error about a flag what was probably meant.
func hintFlag(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		flag := invalid.GetFlag()
		wanted := map[string]string{"bool": "true or false", "float64": "a number, such as 0.8", "int": "a whole number", "uint64": "a whole number from 0"}
		if kind, known := wanted[flag.Value.Type()]; known {
			return fmt.Errorf("--%s must be %s, got %q", flag.Name, kind, invalid.GetValue())
		}
	}
	name, unknown := strings.CutPrefix(err.Error(), "unknown flag: ")
	if !unknown {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	hint := spell.Hint(name, names)
	if cmd.Parent() == cmd.Root() && cmd.Name() == "run" {
		hint += fmt.Sprintf("; a key of the job is given as --set %s=VALUE", strings.ReplaceAll(name[2:], "-", "_"))
	}
	return fmt.Errorf("%w%s", err, hint)
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // it fails only for a flag that does not exist
	}
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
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
