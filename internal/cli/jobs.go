package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

const exampleCluster = " --nats nats://127.0.0.1:4222"

func (a *app) jobsCommand() *cobra.Command {
	var storeLocation string
	rm := a.onJobs(&cobra.Command{
		Use: "rm JOB...", Short: "Remove a job from NATS and the store; its run folder stays",
		Example: "bayesq jobs rm eight-schools" + exampleCluster, Args: cobra.MinimumNArgs(1),
	}, func(ctx context.Context, p *printer, q *queue.Queue, jobs []task.Job) error {
		return removeJobs(ctx, p, q, jobs, storeLocation)
	})
	rm.Flags().StringVar(&storeLocation, "store", "", "The job's store, if it has one: a `DIR` or an s3:// URL.")
	cmd := group("jobs", "See and stop the jobs on a cluster", "bayesq jobs list"+exampleCluster,
		a.onJobs(&cobra.Command{
			Use: "list", Short: "List the jobs that have not completed",
			Example: "bayesq jobs list" + exampleCluster, Args: cobra.NoArgs,
		}, listJobs),
		a.onJobs(&cobra.Command{
			Use: "status [JOB]...", Short: "Show the tasks, the last error and the workers",
			Example: "bayesq jobs status" + exampleCluster,
		}, showJobs),
		a.onJobs(&cobra.Command{
			Use: "cancel JOB...", Short: "Stop a job and its running tasks; running it again resumes it",
			Example: "bayesq jobs cancel eight-schools" + exampleCluster, Args: cobra.MinimumNArgs(1),
		}, cancelJobs),
		rm)
	cmd.Long = "See and stop the jobs on a cluster. JOB is an id, a name or a run folder, as `jobs list` shows them."
	return cmd
}

// onJobs completes a command that acts on the jobs that its arguments name, or on all.
func (a *app) onJobs(cmd *cobra.Command, act func(context.Context, *printer, *queue.Queue, []task.Job) error) *cobra.Command {
	cluster := addClusterFlags(cmd)
	return a.printCommand(cmd, func(ctx context.Context, p *printer, args []string) error {
		options, err := cluster.options()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("NATS at %s does not answer", queue.Redact(options.URL)))
		defer cancel()
		q, err := queue.Connect(ctx, options)
		if err != nil {
			return err
		}
		defer q.Close()
		jobs, err := findJobs(ctx, q, args)
		if err != nil {
			return err
		}
		return act(ctx, p, q, jobs)
	})
}

func findJobs(ctx context.Context, q *queue.Queue, names []string) ([]task.Job, error) {
	runs, err := q.Runs(ctx)
	if err != nil {
		return nil, err
	}
	var all, named []task.Job
	for _, run := range runs {
		if j, found, err := queue.Get[task.Job](ctx, q, queue.JobKey(run)); err != nil {
			return nil, err
		} else if found && j.Run == run && task.IsName(run) {
			all = append(all, j)
		}
	}
	slices.SortFunc(all, func(a, b task.Job) int { return a.Started.Compare(b.Started) })
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(all), func(j task.Job) bool {
			return name != j.Run && name != j.Name && strings.TrimRight(name, "/") != strings.TrimRight(j.Folder, "/")
		})
		if len(matches) == 0 {
			return nil, badinput.Errorf("the cluster has no job %q; see `bayesq jobs list`", name)
		} else if len(matches) > 1 {
			return nil, badinput.Errorf("%d jobs are called %q; give an id, such as %s", len(matches), name, matches[0].Run)
		}
		named = append(named, matches[0])
	}
	return named, nil
}

func jobState(j task.Job) string {
	if j.State == task.JobRunning && !j.Attached() {
		return "detached"
	}
	return string(j.State)
}

func listJobs(_ context.Context, p *printer, _ *queue.Queue, jobs []task.Job) error {
	var rows [][]any
	for _, j := range jobs {
		rows = append(rows, []any{j.Run, j.Name, j.Kind, jobState(j), j.Done, j.Planned, j.Started, j.Folder})
	}
	return p.table([]string{"id", "name", "kind", "state", "done", "tasks", "started", "folder"}, rows)
}

// A jobStatus, with its tasks and the workers, is the JSON of `jobs status`. Scripts rely on it,
// so it shares no struct with the queue's messages, which any release may change.
type jobStatus struct {
	Run       string       `json:"id"`
	Name      string       `json:"name"`
	Kind      string       `json:"kind"`
	State     string       `json:"state"`
	Done      int          `json:"done"`
	Planned   int          `json:"planned"`
	Started   time.Time    `json:"started"`
	Folder    string       `json:"folder"`
	Store     string       `json:"store,omitempty"`
	LastError string       `json:"last_error,omitempty"`
	Tasks     []taskStatus `json:"tasks"`
}

type workerStatus struct {
	Name    string   `json:"name"`
	Busy    int      `json:"busy"`
	Slots   int      `json:"slots"`
	Release string   `json:"release"`
	Kinds   []string `json:"kinds"`
}

// A taskStatus describes a task that is queued or running.
type taskStatus struct {
	Task        string `json:"task"`
	State       string `json:"state"`
	Worker      string `json:"worker"`
	Attempts    int    `json:"attempts"`
	Checkpoints int    `json:"checkpoints"`
	Note        string `json:"note"`
}

func statusOf(ctx context.Context, q *queue.Queue, j task.Job) (jobStatus, error) {
	status := jobStatus{
		Run: j.Run, Name: j.Name, Kind: j.Kind, State: jobState(j), Done: j.Done, Planned: j.Planned,
		Started: j.Started, Folder: j.Folder, Store: j.Store, LastError: j.LastError, Tasks: []taskStatus{},
	}
	ids, err := q.Queued(ctx, j.Kind, j.Run)
	if err != nil {
		return status, err
	}
	slices.Sort(ids)
	for _, id := range ids {
		record, _, err := queue.Get[task.Record](ctx, q, queue.TaskKey(id))
		if err != nil {
			return status, err
		}
		t := taskStatus{Task: strings.Split(id, ".")[1], State: "queued", Attempts: len(record.Attempts), Checkpoints: record.Step}
		if running := record.Running(); running != nil {
			t.State, t.Worker = "running", running.Worker
		} else if record.Declined != "" {
			t.State, t.Note = "declined", record.Declined
		} else if t.Attempts > 0 {
			t.Note = record.Attempts[t.Attempts-1].Error
		}
		status.Tasks = append(status.Tasks, t)
	}
	return status, nil
}

func showJobs(ctx context.Context, p *printer, q *queue.Queue, jobs []task.Job) error {
	statuses := []jobStatus{}
	var rows [][]any
	for _, j := range jobs {
		status, err := statusOf(ctx, q, j)
		if err != nil {
			return err
		}
		statuses = append(statuses, status)
		for _, t := range status.Tasks {
			rows = append(rows, []any{j.Run, t.Task, t.State, t.Worker, t.Attempts, t.Checkpoints, t.Note})
		}
	}
	workers, err := surveyWorkers(ctx, q)
	if err != nil {
		return err
	}
	if p.isJSON() {
		return p.json(struct {
			Jobs    []jobStatus    `json:"jobs"`
			Workers []workerStatus `json:"workers"`
		}{statuses, workers})
	}
	for _, j := range statuses {
		p.say("%s", tableText(fmt.Sprintf("Job %s (%s, %s) is %s: %d of %d tasks done.", j.Run, j.Name, j.Kind, j.State, j.Done, j.Planned)))
		if j.LastError != "" {
			p.say("  Last error: %s", tableText(j.LastError))
		}
	}
	if len(jobs) == 0 {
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

func surveyWorkers(ctx context.Context, q *queue.Queue) ([]workerStatus, error) {
	replies, err := queue.Survey[task.Worker](ctx, q, queue.Workers, task.Survey{}, 500*time.Millisecond)
	workers := []workerStatus{}
	for _, w := range replies {
		workers = append(workers, workerStatus{w.Name, w.Busy, w.Slots, w.Release, w.Kinds})
	}
	slices.SortFunc(workers, func(a, b workerStatus) int { return cmp.Compare(a.Name, b.Name) })
	return workers, err
}

func showWorkers(p *printer, workers []workerStatus) error {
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

func cancelJobs(ctx context.Context, p *printer, q *queue.Queue, jobs []task.Job) error {
	for _, j := range jobs {
		_, err := queue.Update(ctx, q, queue.JobKey(j.Run), func(j *task.Job, found bool) bool {
			j.State = task.JobCancelled
			return found
		})
		if err != nil {
			return err
		}
		q.Announce(queue.Stop, j.Run)
		if err := q.Withdraw(ctx, j.Run); err != nil {
			return err
		}
		p.say("Cancelled %s. Its command resumes it; `bayesq jobs rm %[1]s` removes it.", j.Run)
	}
	return nil
}

func removeJobs(ctx context.Context, p *printer, q *queue.Queue, jobs []task.Job, storeLocation string) error {
	for _, j := range jobs {
		if j.State == task.JobRunning && j.Attached() {
			return badinput.Errorf("job %s is running, and its coordinator would restore it; `bayesq jobs cancel %[1]s` first", j.Run)
		}
		if err := q.Forget(ctx, j.Run); err != nil {
			return err
		}
		// The record came from the cluster, so the place that it names is never deleted on its word.
		if storeLocation != "" {
			root, err := store.At(storeLocation)
			if err == nil {
				err = root.DeleteAll(ctx, j.Run)
			}
			if err != nil {
				return err
			}
		} else if j.Store != "" {
			p.warn("no --store was given, so the job's data stays in %s; delete it yourself", tableText(j.Store+"/"+j.Run))
		}
		p.say("Removed %s.", j.Run)
	}
	return nil
}
