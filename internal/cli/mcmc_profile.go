package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
	"github.com/bayesq/bayesq/pkg/stan"
)

func mcmcProfileCommand(a *app) *cobra.Command {
	var flags modelFlags
	cmd := a.printCommand(&cobra.Command{
		Use:   "profile MODEL.stan",
		Short: "List a program's lines and profile blocks by their share of a gradient's time",
		Long: "List a program's lines and profile blocks by their share of a gradient's time, after a short warm-up.\n" +
			"total_percent adds the functions that a line calls, or the blocks within a block.",
		Example: lines("bayesq init mcmc example",
			"bayesq mcmc profile example/eight-schools.stan --data example/eight-schools.json"),
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		source, program, err := flags.compile(ctx, args[0])
		if err != nil {
			return badinput.Wrap(err)
		}
		model, err := flags.load(ctx, p, source, program, nil)
		if err != nil {
			return badinput.Wrap(err)
		}
		profile, err := stanfile.Profile(ctx, model)
		if err != nil {
			return badinput.Wrap(err)
		}
		return printProfile(p, profile, filepath.Dir(args[0])+string(filepath.Separator))
	})
	flags.register(cmd)
	return cmd
}

// printProfile names files from the program's folder.
func printProfile(p *printer, profile *stan.Profile, folder string) error {
	const least = 0.005 // of a line in a table
	microseconds, shown := profile.Gradient.Seconds()*1e6, profile.Lines
	if p.isTable() {
		shown = slices.DeleteFunc(slices.Clone(shown), func(e stan.ProfileEntry) bool { return e.Total < least })
	}
	var rows [][]any
	add := func(kind string, entries []stan.ProfileEntry) {
		for _, e := range entries {
			rows = append(rows, []any{
				kind, rounded{100 * e.Share, "%.1f"}, rounded{100 * e.Total, "%.1f"}, rounded{microseconds * e.Share, "%.2f"},
				fmt.Sprintf("%s:%d", strings.TrimPrefix(e.File, folder), e.Line), e.Text,
			})
		}
	}
	add("profile", profile.Blocks)
	add("line", shown)
	p.say("A gradient takes %.2f microseconds on one core.\n", microseconds)
	if err := p.table([]string{"kind", "percent", "total_percent", "microseconds", "place", "text"}, rows); err != nil {
		return err
	}
	if hidden := len(profile.Lines) - len(shown); hidden > 0 {
		p.say("\nLines under %g%% are left out; --format csv lists all %d.", 100*least, len(profile.Lines))
	}
	if profile.Untimed != nil {
		p.note("These blocks leave no operation in the gradient, or lie within a solver or a loop that is timed whole: %q.", profile.Untimed)
	}
	return nil
}
