package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/kinds"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
	public "github.com/bayesq/bayesq/job"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOB.yaml",
		Short: "Run a job file, or resume its run",
		Long: "Run a job file. The same command again resumes the run, or extends it if draws or trials have grown.\n" +
			"With --nats and --detach the cluster takes the whole job; the same command without --detach then fetches it.",
		Example: lines("bayesq init mcmc example",
			"bayesq run example/eight-schools.yaml --set draws=2000 -o runs/schools"),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	return a.runsJob(cmd, func(args []string, settings []spec.Setting) (*spec.Job, error) {
		switch path := args[0]; {
		case filepath.Ext(path) == ".stan":
			return nil, badinput.Errorf("%s is a model, not a job file; try bayesq mcmc sample %s --data FILE", path, shell.Quote(path))
		case isFolder(path) && run.Exists(cmd.Context(), path):
			return nil, badinput.Errorf("%s is a run, not a job file; %s", path, howToResume(cmd.Context(), path))
		}
		return kinds.Load(args[0], settings...)
	})
}

func howToResume(ctx context.Context, location string) string {
	if _, s, err := openStudy(ctx, location); err == nil && s.Spec.Manual() {
		return "to go on with it: bayesq bo ask " + shell.Quote(location)
	} else if err == nil && len(s.Spec.Command) > 0 {
		// Trials run beside their job file, so the run's own copy would run them in the wrong folder.
		return "to resume it, give the command that began it"
	}
	return "to resume it: " + shell.Command([]string{"bayesq", "run", filepath.Join(location, run.JobFile), "-o", location}, nil)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// jobCommand completes a short form of run. Every key of the kind is a flag, and
// fromArgs turns the arguments, and any flags of the command's own, into settings.
func (a *app) jobCommand(kind spec.Spec, cmd *cobra.Command, fromArgs func(*cobra.Command, []string) ([]spec.Setting, error)) *cobra.Command {
	flags := addKeyFlags(cmd, kind, func(key keys.Key) bool { return !key.NoFlag })
	return a.runsJob(cmd, func(args []string, overrides []spec.Setting) (*spec.Job, error) {
		settings, err := fromArgs(cmd, args)
		if err != nil {
			return nil, badinput.Wrap(err)
		}
		return kinds.New(kind.Kind(), slices.Concat(settings, flags.settings(), overrides)...)
	})
}

// runsJob gives cmd the flags that every job has, and makes it run the job that load returns.
func (a *app) runsJob(cmd *cobra.Command, load func(args []string, settings []spec.Setting) (*spec.Job, error)) *cobra.Command {
	var (
		options coordinator.Options
		sets    []string
		quiet   bool
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&sets, "set", nil, "Give a key of the job a value, as `KEY=VALUE`.")
	flags.StringVarP(&options.Out, "out", "o", "", "The run folder: a `DIR` or an s3:// URL. (default runs/NAME)")
	flags.BoolVar(&options.Force, "force", false, "Start afresh, removing only what bayesq wrote in the run folder.")
	flags.BoolVarP(&quiet, "quiet", "q", false, "Show no progress.")
	p := a.printerFor(cmd)
	place := a.addPlaceFlags(cmd)
	flags.BoolVar(&options.Detach, "detach", false, "Hand the job to the cluster, print its id and exit. The same command without this fetches the run.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var settings []spec.Setting
		for _, set := range sets {
			key, value, ok := strings.Cut(set, "=")
			if !ok {
				return badinput.Errorf("--set takes KEY=VALUE, got %q", set)
			}
			settings = append(settings, spec.Setting{Key: strings.TrimSpace(key), Value: value, From: "--set " + key})
		}
		j, err := load(args, settings)
		if err != nil {
			return err
		}
		restore, err := place(&options)
		if err != nil {
			return err
		}
		defer restore()
		return a.runJob(cmd.Context(), p, j, options, quiet)
	}
	return cmd
}

// addPlaceFlags gives cmd the flags that say where a job runs. The function that it returns sets a job's options
// by them, and this process's limits until restore is called.
func (a *app) addPlaceFlags(cmd *cobra.Command) func(*coordinator.Options) (restore func(), _ error) {
	resources := addResourceFlags(cmd, "the cores; 0 with --nats", "the run folder; with --nats, NATS itself")
	cluster := addClusterFlags(cmd).withLease(cmd)
	return func(options *coordinator.Options) (func(), error) {
		restore, err := resources.apply(cluster.address() != "")
		options.NATS, options.Lease, options.Replicas = cluster.address(), cluster.lease, cluster.replicas
		options.Workers, options.GPUs, options.Store = resources.workers, resources.gpus, resources.store
		options.Memory, options.TempDir, options.Stdin = int64(resources.memory), resources.tempDir, a.stdin
		return restore, err
	}
}

func (a *app) runJob(ctx context.Context, p *printer, j *spec.Job, options coordinator.Options, quiet bool) error {
	display := progress.NewDisplay(a.stderr, quiet)
	options.Progress = display
	stopNotice := context.AfterFunc(ctx, func() { fmt.Fprintln(display, "Saving the work so far; a second Ctrl-C exits at once.") })
	result, err := coordinator.Run(ctx, (*public.Job)(j.Opaque()), options)
	stopNotice()
	display.Close()
	switch stopped := err != nil && ctx.Err() != nil; {
	case result.Detached != "" && err == nil:
		return a.printDetached(p, result.Detached)
	case result.Detached != "" && stopped:
		fmt.Fprintf(a.stderr, "The cluster goes on with job %s to its end. To fetch it:\n  %s\n", result.Detached, a.resumeCommand())
	case options.Detach && stopped:
		fmt.Fprintln(a.stderr, "Interrupted, so the cluster may not have the job. The same command, with --detach, makes sure that it does.")
	case result.Folder == "":
	case stopped && options.NATS != "":
		defer fmt.Fprintf(a.stderr, "Interrupted; %s has partial results. The tasks already queued go on, and the rest of the job waits.\n"+
			"To resume it or, with --detach, to leave all of it to the cluster:\n  %s\n", result.Folder, a.resumeCommand())
	case stopped:
		defer fmt.Fprintf(a.stderr, "Interrupted; %s has partial results. To resume:\n  %s\n", result.Folder, a.resumeCommand())
	case errors.Is(err, coordinator.ErrCancelled):
		err = fmt.Errorf("%w; %s has partial results. To resume:\n  %s", err, result.Folder, a.resumeCommand())
	}
	return a.concludeRun(ctx, p, j.Spec.Kind(), result, err)
}

// printDetached puts the id alone on standard output, for scripts.
func (a *app) printDetached(p *printer, id string) error {
	fmt.Fprintf(a.stderr, "The cluster has the job; `bayesq jobs list` shows its progress. To wait for it and fetch its run, use `bayesq jobs fetch %s`, or:\n  %s\n",
		id, a.resumeCommand())
	if p.isJSON() {
		return p.json(struct {
			ID string `json:"id"`
		}{id})
	}
	_, err := fmt.Fprintln(p.out, id)
	return err
}

// concludeRun prints what a run folder holds, if the job that ended with err has left one.
func (a *app) concludeRun(ctx context.Context, p *printer, kind string, result coordinator.Result, err error) error {
	if result.Folder != "" && (err == nil || p.isJSON()) {
		err = cmp.Or(err, a.printResult(context.WithoutCancel(ctx), p, kind, result.Folder))
	}
	if err != nil || result.Shortfall == "" {
		return err
	}
	if p.isJSON() {
		p.warn("%s", result.Shortfall)
	}
	return errFellShort
}

func (a *app) printResult(ctx context.Context, p *printer, kind, location string) error {
	folder, err := run.Open(ctx, location)
	if err != nil {
		return err
	}
	if !p.isJSON() {
		kinds := kindUIs()
		return kinds[slices.IndexFunc(kinds, func(ui kindUI) bool { return ui.kind == kind })].summarize(ctx, p, folder)
	}
	data, err := folder.ReadFile(ctx, run.ResultFile)
	if err == nil {
		_, err = p.out.Write(data)
	}
	return err
}

// resumeCommand returns the command as it was given, without --force, --detach and credentials.
func (a *app) resumeCommand() string {
	words, ours := []string{"bayesq"}, true
	for i, arg := range a.args {
		ours = ours && arg != "--"
		if name, _, _ := strings.Cut(arg, "="); ours && (name == "--force" || name == "--detach") {
			continue
		}
		if url, ok := strings.CutPrefix(arg, "--nats="); ok {
			arg = "--nats=" + queue.Redact(url)
		} else if i > 0 && a.args[i-1] == "--nats" {
			arg = queue.Redact(arg)
		}
		words = append(words, shell.Quote(arg))
	}
	return strings.Join(words, " ")
}
