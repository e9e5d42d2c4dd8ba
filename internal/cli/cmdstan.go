package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/mcmc/cmdstan"
	"github.com/bayesq/bayesq/internal/spec"
	public "github.com/bayesq/bayesq/job"
)

func (a *app) cmdstanCommand() *cobra.Command {
	return a.printCommand(&cobra.Command{
		Use:   "cmdstan DIR",
		Short: "Write a folder that stands in for CmdStan under Python and R",
		Long: "Write a folder to give to set_cmdstan_path, or to name in CMDSTAN. cmdstanpy, cmdstanr and brms then run their models with bayesq:\n" +
			"with make but no C++ compiler and, if BAYESQ_NATS is set, on the cluster.",
		Example: "bayesq cmdstan stand-in",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, p *printer, args []string) error {
		host, err := a.cmdstanHost()
		if err != nil {
			return err
		}
		if err := host.Install(ctx, args[0]); err != nil {
			return err
		}
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		if !p.isTable() {
			return p.record([]string{"path"}, []any{dir})
		}
		p.say("%[1]s stands in for CmdStan. Name it in CMDSTAN, or:\n  cmdstanpy.set_cmdstan_path(%[1]q)\n  cmdstanr::set_cmdstan_path(%[1]q)\n"+
			"A model that CmdStan has already compiled must be compiled once more.", dir)
		return nil
	})
}

// cmdstanToolCommand is what the scripts of that folder call. Its arguments are CmdStan's, and no flags of ours.
func (a *app) cmdstanToolCommand() *cobra.Command {
	return &cobra.Command{
		Use:                cmdstan.Command + " TOOL ARGUMENT...",
		Short:              "Run as stanc, stansummary, diagnose or a model's executable",
		Example:            "bayesq " + cmdstan.Command + " stanc --version",
		Args:               cobra.MinimumNArgs(1),
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := a.cmdstanHost()
			if err != nil {
				return err
			}
			return host.Run(cmd.Context(), args[0], args[1:])
		},
	}
}

func (a *app) cmdstanHost() (cmdstan.Host, error) {
	binary, err := os.Executable()
	return cmdstan.Host{Binary: binary, Stdout: a.stdout, Stderr: a.stderr, NumThreads: os.Getenv("STAN_NUM_THREADS"), RunJob: runScratchJob}, err
}

func runScratchJob(ctx context.Context, settings []spec.Setting, folder string, show func(progress.Event)) error {
	j, err := kinds.New("mcmc", settings...)
	if err != nil {
		return err
	}
	display := progress.NewListener(show)
	defer display.Close()
	_, err = coordinator.Run(ctx, (*public.Job)(j.Opaque()), coordinator.Options{Out: folder, Scratch: true, NATS: new(clusterFlags).address(), Progress: display})
	return err
}
