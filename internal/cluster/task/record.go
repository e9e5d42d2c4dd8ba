package task

import (
	"encoding/json"
	"time"

	"github.com/bayesq/bayesq/internal/base/progress"
)

// An End is the way in which an attempt or a task stopped.
type End string

// The ends. Only Done, Failed, Damaged and Withdrawn end a task.
const (
	Done       End = "done"
	Failed     End = "failed"      // any worker would fail alike
	Damaged    End = "damaged"     // a blob that it needs must be made again
	Withdrawn  End = "withdrawn"   // the coordinator has moved to a later generation
	Lost       End = "lost"        // the worker vanished, or could not reach the store
	HandedBack End = "handed back" // the worker was asked to stop
	Superseded End = "superseded"  // the worker lived, but another took the task
)

// An Attempt is one run of a task on one worker.
type Attempt struct {
	ID         string    `json:"id"`
	Generation int       `json:"generation"`
	Worker     string    `json:"worker"`
	Slot       int       `json:"slot"`
	Started    time.Time `json:"started"`
	// Ended is the last sign of life if End is empty or Lost.
	Ended      time.Time `json:"ended"`
	End        End       `json:"end,omitempty"`
	Error      string    `json:"error,omitempty"`
	Progressed bool      `json:"progressed,omitempty"` // it wrote a checkpoint
}

// A Record is what the queue knows of one generation of a task. It changes
// only by compare-and-set, and the first Outcome stands.
type Record struct {
	// Attempts ends with the owner of the task, which alone may checkpoint.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Declined is why a worker last refused the task.
	Declined string `json:"declined,omitempty"`
	// Step counts the checkpoints.
	Step       int            `json:"step,omitempty"`
	Checkpoint Packed[Result] `json:"checkpoint,omitzero"`
	Outcome    *Outcome       `json:"outcome,omitempty"`
}

// Running returns the attempt that holds the task, or nil.
func (r *Record) Running() *Attempt {
	if n := len(r.Attempts); n > 0 && r.Attempts[n-1].End == "" && r.Outcome == nil {
		return &r.Attempts[n-1]
	}
	return nil
}

// An Outcome ends a task.
type Outcome struct {
	End      End            `json:"end"`
	Result   Packed[Result] `json:"result,omitzero"`
	Error    string         `json:"error,omitempty"`
	BadInput bool           `json:"bad_input,omitempty"`
	// Fatal marks a failure of the machinery, which ends the job whatever its kind.
	Fatal   bool `json:"fatal,omitempty"`
	Damaged Blob `json:"damaged,omitzero"`
}

// A Notice hurries news of a task to the coordinator. It may be lost.
type Notice struct {
	ID      ID              `json:"id"`
	Record  *Record         `json:"record,omitempty"`
	Chain   *progress.Chain `json:"chain,omitempty"`
	Advance int64           `json:"advance,omitempty"`
	// Sent is what a handler gave to Send.
	Sent json.RawMessage `json:"sent,omitempty"`
}

// A JobState says whether workers should run a job's tasks.
type JobState string

// A job that completes leaves no record. Only a coordinator service remembers it.
const (
	JobRunning   JobState = "running"
	JobCancelled JobState = "cancelled"
	JobFailed    JobState = "failed"
	JobComplete  JobState = "complete"
)

// A Job is a run's entry in the queue.
type Job struct {
	Run     string    `json:"id"`
	Kind    string    `json:"kind"`
	Name    string    `json:"name"`
	Folder  string    `json:"folder"`
	Store   string    `json:"store,omitempty"`
	State   JobState  `json:"state"`
	Started time.Time `json:"started"`
	// AttachedUntil is renewed for as long as a coordinator follows the job.
	AttachedUntil time.Time `json:"attached_until,omitzero"`
	Planned       int       `json:"planned"`
	Done          int       `json:"done"`
	// Waiting counts the tasks that are queued, and that no worker has taken or declined.
	Waiting   int              `json:"waiting"`
	LastError string           `json:"last_error,omitempty"`
	Progress  progress.Summary `json:"progress"`
	// Service is the id of the coordinator service that drives the job, if it was detached.
	Service string `json:"service,omitempty"`
	// Submitted is when that service was last given the job, by its own clock.
	Submitted time.Time `json:"submitted,omitzero"`
}

// Attached reports whether a coordinator follows the job.
func (j Job) Attached() bool { return time.Now().Before(j.AttachedUntil) }

// A Survey asks every worker what it could do for a run.
type Survey struct {
	Run   string `json:"run,omitempty"`
	Store string `json:"store,omitempty"`
	Needs Needs  `json:"needs,omitzero"`
}

// A Worker is one answer to a Survey.
type Worker struct {
	Name      string   `json:"name"`
	Release   string   `json:"release"`
	Kinds     []string `json:"kinds"`
	Slots     int      `json:"slots"`
	Busy      int      `json:"busy"`
	AllowRead []string `json:"allow_read,omitempty"`
	// HasRoom reports whether a task with the survey's needs could start now.
	HasRoom bool `json:"has_room"`
	// StoreProblem says why the worker does not see the run's store.
	StoreProblem string `json:"store_problem,omitempty"`
}
