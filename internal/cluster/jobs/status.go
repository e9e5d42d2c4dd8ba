package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A Status, with its tasks and the workers, is the JSON of `jobs status`. Scripts rely on it,
// so it shares no struct with the queue's messages, which any release may change.
type Status struct {
	Run        string `json:"id"`
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	State      string `json:"state"`
	WaitingFor string `json:"waiting_for,omitempty"`
	// Done and Planned count what Progress does, if that is the whole job; else the tasks that the job has had so far.
	Progress    string       `json:"progress"`
	Best        string       `json:"best,omitempty"`
	TimeLeft    string       `json:"-"`
	SecondsLeft float64      `json:"seconds_left,omitempty"`
	Done        int          `json:"done"`
	Planned     int          `json:"planned"`
	Started     time.Time    `json:"started"`
	Folder      string       `json:"folder"`
	Store       string       `json:"store,omitempty"`
	LastError   string       `json:"last_error,omitempty"`
	Tasks       []TaskStatus `json:"tasks"`
}

// A TaskStatus describes a task that is queued or running.
type TaskStatus struct {
	Task        string `json:"task"`
	State       string `json:"state"`
	Worker      string `json:"worker"`
	Attempts    int    `json:"attempts"`
	Checkpoints int    `json:"checkpoints"`
	Note        string `json:"note"`
}

// A WorkerStatus describes a worker that is connected.
type WorkerStatus struct {
	Name    string   `json:"name"`
	Busy    int      `json:"busy"`
	Slots   int      `json:"slots"`
	Release string   `json:"release"`
	Kinds   []string `json:"kinds"`
}

// Status describes the job, with no tasks.
func (j Job) Status() Status {
	s := Status{
		Run: j.Run, Name: j.Name, Kind: j.Kind, Progress: j.Progress.Count(), Best: j.Progress.Best, Done: j.Done, Planned: j.Planned,
		Started: j.Started, Folder: j.Folder, Store: j.Store, LastError: j.LastError, Tasks: []TaskStatus{},
	}
	s.State, s.WaitingFor = j.Standing()
	if s.State == string(task.JobRunning) {
		s.TimeLeft, s.SecondsLeft = j.Progress.TimeLeft(), j.Progress.Left.Round(100*time.Millisecond).Seconds()
	}
	// Tasks are planned as the job goes, so all of them may be done while it is not.
	if p := j.Progress; p.Stage == "" && p.Total > 0 {
		s.Done, s.Planned = int(p.Done), int(p.Total)
	}
	return s
}

// Tasks describes the job's tasks that are queued or running.
func (j Job) Tasks(ctx context.Context) ([]TaskStatus, error) {
	ids, err := j.queue.Queued(ctx, j.Kind, j.Run)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	tasks := []TaskStatus{}
	for _, id := range ids {
		record, _, err := queue.Get[task.Record](ctx, j.queue, queue.TaskKey(id))
		if err != nil {
			return nil, err
		}
		t := TaskStatus{Task: strings.Split(id, ".")[1], State: "queued", Attempts: len(record.Attempts), Checkpoints: record.Step}
		if running := record.Running(); running != nil {
			t.State, t.Worker = "running", running.Worker
		} else if record.Declined != "" {
			t.State, t.Note = "declined", record.Declined
		} else if t.Attempts > 0 {
			t.Note = record.Attempts[t.Attempts-1].Error
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// Workers describes the workers of a cluster, by name.
func Workers(ctx context.Context, q *queue.Queue) ([]WorkerStatus, error) {
	replies, err := queue.Survey[task.Worker](ctx, q, queue.Workers, task.Survey{}, 500*time.Millisecond)
	workers := []WorkerStatus{}
	for _, w := range replies {
		workers = append(workers, WorkerStatus{w.Name, w.Busy, w.Slots, w.Release, w.Kinds})
	}
	slices.SortFunc(workers, func(a, b WorkerStatus) int { return cmp.Compare(a.Name, b.Name) })
	return workers, err
}
