package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/coordinator"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/jobs"
	"github.com/bayesq/bayesq/internal/cluster/queue"
)

const exampleCluster = " --nats nats://127.0.0.1:4222"

func (a *app) jobsCommand() *cobra.Command {
	var storeLocation string
	var force bool
	rm := a.onJobs(&cobra.Command{
		Use: "rm JOB...", Short: "Remove a job from the cluster, with the run of a detached one; your own run folder stays",
		Example: "bayesq jobs rm eight-schools" + exampleCluster, Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, p *printer, _ *queue.Queue, found []jobs.Job) error {
		return removeJobs(ctx, p, found, storeLocation, force)
	})
	rm.Flags().StringVar(&storeLocation, "store", "", "The job's store, if it has one: a `DIR` or an s3:// URL.")
	rm.Flags().BoolVar(&force, "force", false, "Remove a detached job whose coordinator service is gone for good.")
	cmd := group("jobs", "See, fetch and stop the jobs on a cluster", "bayesq jobs list"+exampleCluster,
		a.onJobs(&cobra.Command{
			Use: "list", Short: "List the jobs, with their progress",
			Example: "bayesq jobs list" + exampleCluster, Args: cobra.NoArgs,
		}, listJobs),
		a.onJobs(&cobra.Command{
			Use: "status [JOB]...", Short: "Show the tasks, the last error and the workers",
			Example: "bayesq jobs status" + exampleCluster,
		}, showJobs),
		a.fetchCommand(),
		a.onJobs(&cobra.Command{
			Use: "cancel JOB...", Short: "Stop a job and its running tasks; running it again resumes it",
			Example: "bayesq jobs cancel eight-schools" + exampleCluster, Args: cobra.MinimumNArgs(1),
		}, cancelJobs),
		rm)
	cmd.Long = "See, fetch and stop the jobs on a cluster. JOB is an id, a name or a run folder, as `jobs list` shows them."
	return cmd
}

// onJobs completes a command that acts on the jobs that its arguments name, or on all.
func (a *app) onJobs(cmd *cobra.Command, act func(context.Context, *printer, *queue.Queue, []jobs.Job) error) *cobra.Command {
	cluster := addClusterFlags(cmd)
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		q, found, err := findJobs(ctx, cluster, args)
		if err != nil {
			return err
		}
		defer q.Close()
		return act(ctx, p, q, found)
	})
}

func findJobs(ctx context.Context, cluster *clusterFlags, names []string) (*queue.Queue, []jobs.Job, error) {
	options, err := cluster.options()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("NATS at %s does not answer", queue.Redact(options.URL)))
	defer cancel()
	q, err := queue.Connect(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	found, err := jobs.Find(ctx, q, names)
	if err != nil {
		q.Close()
	}
	return q, found, err
}

func (a *app) fetchCommand() *cobra.Command {
	var out string
	var force, quiet bool
	cmd := &cobra.Command{
		Use: "fetch JOB", Short: "Wait for a detached job, and bring its run folder here",
		Example: "bayesq jobs fetch eight-schools -o runs/schools" + exampleCluster, Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVarP(&out, "out", "o", "", "The run folder: a `DIR` or an s3:// URL. (default runs/NAME)")
	flags.BoolVar(&force, "force", false, "Replace another run in the run folder.")
	flags.BoolVarP(&quiet, "quiet", "q", false, "Show no progress.")
	p, cluster := a.printerFor(cmd), addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		q, found, err := findJobs(ctx, cluster, args)
		if err != nil {
			return err
		}
		defer q.Close()
		client, err := found[0].Client()
		if err != nil {
			return err
		}
		out, display := cmp.Or(out, found[0].DefaultFolder()), progress.NewDisplay(a.stderr, quiet)
		result, err := client.FetchTo(ctx, found[0].Run, out, force, display.Show)
		display.Close()
		if result == nil && ctx.Err() != nil {
			fmt.Fprintf(a.stderr, "Interrupted; that leaves job %s as it is on the cluster. To fetch it:\n  %s\n", found[0].Run, a.resumeCommand())
		}
		if result == nil {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil {
			err = fmt.Errorf("%w\n%s has the run as far as it got", err, out)
		}
		return a.concludeRun(ctx, p, result.Kind, coordinator.Result{Folder: out, Shortfall: result.Shortfall}, err)
	}
	return cmd
}

func listJobs(_ context.Context, p *printer, _ *queue.Queue, found []jobs.Job) error {
	var rows [][]any
	for _, j := range found {
		s := j.Status()
		rows = append(rows, []any{s.Run, s.Name, s.Kind, s.State, s.Done, s.Planned, s.Started, s.Folder, s.Progress, s.Best, s.TimeLeft, s.WaitingFor})
	}
	header := []string{"id", "name", "kind", "state", "done", "tasks", "started", "folder", "progress", "best", "time_left", "waiting_for"}
	if !p.isTable() {
		return p.table(header, rows)
	}
	// A screen has no room for all of it.
	for i, row := range rows {
		rows[i] = slices.Concat(row[:4], row[8:11], row[6:8])
	}
	if err := p.table(slices.Concat(header[:4], header[8:11], header[6:8]), rows); err != nil {
		return err
	}
	for _, j := range found {
		if s := j.Status(); s.WaitingFor != "" {
			p.say("%s is waiting for %s", s.Run, tableText(s.WaitingFor))
		}
	}
	return nil
}

func showJobs(ctx context.Context, p *printer, q *queue.Queue, found []jobs.Job) (err error) {
	statuses := []jobs.Status{}
	var rows [][]any
	for _, j := range found {
		status := j.Status()
		if status.Tasks, err = j.Tasks(ctx); err != nil {
			return err
		}
		statuses = append(statuses, status)
		for _, t := range status.Tasks {
			rows = append(rows, []any{j.Run, t.Task, t.State, t.Worker, t.Attempts, t.Checkpoints, t.Note})
		}
	}
	workers, err := jobs.Workers(ctx, q)
	if err != nil {
		return err
	}
	if p.isJSON() {
		return p.json(struct {
			Jobs    []jobs.Status       `json:"jobs"`
			Workers []jobs.WorkerStatus `json:"workers"`
		}{statuses, workers})
	}
	for _, s := range statuses {
		p.say("%s", tableText(fmt.Sprintf("Job %s (%s, %s): %s", s.Run, s.Name, s.Kind, s.State)))
		for _, line := range [][2]string{{"Waiting for", s.WaitingFor}, {"Done", s.Progress}, {"So far", s.Best}, {"Time left", s.TimeLeft}, {"Last error", s.LastError}} {
			label := line[0] + ":"
			for text := range strings.Lines(line[1]) {
				p.say("  %s %s", label, tableText(strings.TrimSuffix(text, "\n")))
				label = " "
			}
		}
	}
	if len(found) == 0 {
		p.say("No job is on the cluster.")
	}
	if len(rows) > 0 || p.format == formatCSV {
		p.say("")
		if err := p.table([]string{"job", "task", "state", "worker", "attempts", "checkpoints", "note"}, rows); err != nil || p.format == formatCSV {
			return err
		}
	}
	return showWorkers(p, workers)
}

func showWorkers(p *printer, workers []jobs.WorkerStatus) error {
	p.say("")
	if len(workers) == 0 {
		p.say("No worker is connected.")
		return nil
	}
	var rows [][]any
	for _, w := range workers {
		rows = append(rows, []any{w.Name, w.Busy, w.Slots, w.Release, strings.Join(w.Kinds, ",")})
	}
	return p.table([]string{"worker", "busy", "slots", "release", "kinds"}, rows)
}

func cancelJobs(ctx context.Context, p *printer, _ *queue.Queue, found []jobs.Job) error {
	for _, j := range found {
		if err := j.Cancel(ctx); err != nil {
			return err
		}
		p.say("Cancelled %s. Its command resumes it; `bayesq jobs rm %[1]s` removes it.", j.Run)
	}
	return nil
}

func removeJobs(ctx context.Context, p *printer, found []jobs.Job, storeLocation string, force bool) error {
	for _, j := range found {
		dataStays, err := j.Remove(ctx, storeLocation, force)
		if err != nil {
			return err
		}
		if dataStays {
			p.warn("no --store was given, so the job's data stays in %s; delete it yourself", tableText(j.Store+"/"+j.Run))
		}
		p.say("Removed %s.", j.Run)
	}
	return nil
}
