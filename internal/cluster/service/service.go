package service

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/files/store"
)

// What a service keeps under its folder.
const (
	idFile = "service.id"
	// jobsDir has ID.json for each job and, until it ends, an archive of its inputs.
	jobsDir = "jobs"
	// runsDir has the run folder of each job, by its id.
	runsDir = "runs"
)

// Options configure a service.
type Options struct {
	// Dir is the folder or s3:// URL that holds its jobs.
	Dir string
	// Store is the one store that jobs with a --store may use, and AllowRead what they may read in place.
	Store     string
	AllowRead store.AllowList
	// TempDir holds the inputs of the running jobs.
	TempDir string
	Log     *slog.Logger
	// Ready, if set, is called once the service takes jobs.
	Ready func()
	// Drive runs a job, as a coordinator does.
	Drive func(context.Context, Sitting) error
}

type service struct {
	Options
	id    string
	queue *queue.Queue
	files store.Tree
	// alive ends when the service is stopping, and driving counts the jobs that have yet to.
	alive   context.Context
	driving sync.WaitGroup

	mu   sync.Mutex // guards jobs
	jobs map[string]*job
}

// Serve takes up the jobs in its folder, and takes new ones, until ctx ends. The jobs then stop where they are.
func Serve(ctx context.Context, q *queue.Queue, options Options) error {
	s := &service{Options: options, queue: q, jobs: map[string]*job{}}
	release, err := s.openFolder(ctx)
	if err != nil {
		return badinput.Errorf("--dir: %w", err)
	}
	defer release()
	defer s.driving.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.alive = ctx
	if err := s.takeUpJobs(ctx); err != nil {
		return err
	}
	if err := q.Attend(ctx, s.id, s.answer); err != nil {
		return err
	}
	stopAnswers, err := queue.Answer(q, queue.Services, s.describe)
	if err != nil {
		return err
	}
	defer stopAnswers()
	if err := q.Flush(ctx); err != nil {
		return err
	}
	s.Log.Info("coordinator ready", "id", s.id, "dir", s.Dir, "jobs", len(s.list("")))
	if s.Ready != nil {
		s.Ready()
	}
	<-ctx.Done()
	return nil
}

// openFolder makes this the only service of its folder. In S3, one that has been replaced can no longer write.
func (s *service) openFolder(ctx context.Context) (release func(), err error) {
	if !store.IsURL(s.Dir) {
		// Jobs keep the values of their env here while they run.
		if err := os.MkdirAll(filepath.Join(s.Dir, jobsDir), 0o700); err != nil {
			return nil, err
		}
	}
	if s.Dir, err = store.Canonical(s.Dir); err != nil {
		return nil, err
	}
	if s.files, err = store.At(s.Dir); err != nil {
		return nil, err
	}
	if s.files, release, err = store.Hold(ctx, s.files, "service.lock"); errors.Is(err, store.ErrHeld) {
		return nil, fmt.Errorf("another coordinator service is using %s", s.Dir)
	} else if err != nil {
		return nil, err
	}
	if err := s.readID(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (s *service) readID(ctx context.Context) error {
	id, err := store.ReadAll(ctx, s.files, idFile)
	s.id = strings.TrimSpace(string(id))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !task.IsName(s.id) {
		s.id = strings.ToLower(rand.Text()[:12])
		return store.Write(ctx, s.files, idFile, store.Durable, store.Bytes([]byte(s.id+"\n")))
	}
	return err
}

func (s *service) takeUpJobs(ctx context.Context) error {
	files, err := s.files.Sub(jobsDir).List(ctx, "")
	if err != nil {
		return err
	}
	for _, file := range files {
		id, isJob := strings.CutSuffix(file.Name, ".json")
		if !isJob {
			continue
		}
		data, err := store.ReadAll(ctx, s.files, jobFile(id))
		if err != nil {
			return err
		}
		var stored storedJob
		if err := json.Unmarshal(data, &stored); err != nil || stored.Job.Run != id || stored.FormatVersion > formatVersion {
			s.Log.Error("passed over a job that is damaged, or of a later release", "file", s.files.Locate(jobFile(id)))
			continue
		}
		j := &job{service: s, id: id, stored: stored}
		s.jobs[id] = j
		if stored.Job.State == task.JobRunning {
			j.start(false)
		}
	}
	return nil
}

func (s *service) describe(struct{}) Info {
	info := Info{ID: s.id, Release: version.Release(), AllowRead: s.AllowRead}
	for _, j := range s.list("") {
		if j.State == task.JobRunning {
			info.Running++
		}
	}
	return info
}

func (s *service) list(only string) (jobs []task.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, j := range s.jobs {
		if status, _ := j.status(); status.State != "" && (only == "" || only == id) {
			jobs = append(jobs, status)
		}
	}
	return jobs
}
