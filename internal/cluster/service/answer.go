package service

import (
	"bufio"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// answer handles one call.
func (s *service) answer(ctx context.Context, in io.Reader, out io.Writer) error {
	var r request
	// The text of a job file grows by a third in JSON, and its settings come beside it.
	line := json.NewDecoder(io.LimitReader(in, 4*limits.JobFileBytes))
	if err := line.Decode(&r); err != nil {
		return err
	}
	body := bufio.NewReader(io.MultiReader(line.Buffered(), in))
	if _, err := body.Discard(len("\n")); err != nil {
		return err
	}
	replies := gob.NewEncoder(out)
	if r.Verb == list {
		return replies.Encode(reply{Last: true, Jobs: s.list(r.Run)})
	}
	j, err := s.find(r)
	if err == nil {
		switch r.Verb {
		case fetch:
			return j.send(ctx, replies, out)
		case submit:
			err = j.accept(ctx, r, body)
		case cancel:
			err = j.cancel(ctx)
		case remove:
			err = j.remove(ctx)
		default:
			err = fmt.Errorf("this coordinator service cannot %s", r.Verb)
		}
	}
	if err != nil && ctx.Err() != nil {
		return err // the caller should take it for an outage, and not for a refusal
	}
	return replies.Encode(reply{Last: true, Failure: failureOf(err)})
}

// find returns the job of a request. One that brings its folder may be new.
func (s *service) find(r request) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[r.Run] == nil && r.Verb == submit && r.WithFolder && task.IsName(r.Run) {
		s.jobs[r.Run] = &job{service: s, id: r.Run}
	}
	if s.jobs[r.Run] == nil {
		return nil, badinput.Errorf("the cluster has no job %q; see `bayesq jobs list`", r.Run)
	}
	return s.jobs[r.Run], nil
}

// send tells of the job until it has ended, and then sends its run folder.
func (j *job) send(ctx context.Context, replies *gob.Encoder, out io.Writer) error {
	var shown *progress.Tracker
	for count := 0; ; {
		status, tracker := j.status()
		if tracker != shown {
			shown, count = tracker, 0
			if err := replies.Encode(reply{Events: []progress.Event{progress.Waiting("")}}); err != nil {
				return err
			}
		}
		var events []progress.Event
		if tracker != nil {
			events, count = tracker.Since(count)
		}
		if err := replies.Encode(reply{Events: events}); err != nil {
			return err
		}
		if status.State != task.JobRunning {
			if sent, err := j.sendFolder(ctx, replies, out); sent || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// sendFolder does nothing if the job has just been submitted again.
func (j *job) sendFolder(ctx context.Context, replies *gob.Encoder, out io.Writer) (sent bool, _ error) {
	j.changing.RLock()
	defer j.changing.RUnlock()
	status, _ := j.status()
	if status.State == task.JobRunning {
		return false, nil
	}
	folder, err := run.At(ctx, j.location())
	if err == nil && !folder.Begun() {
		err = badinput.Errorf("the coordinator service no longer has the run of job %s", j.id)
	}
	if err != nil {
		return true, replies.Encode(reply{Last: true, Failure: failureOf(err)})
	}
	if err := replies.Encode(reply{Last: true, Jobs: []task.Job{status}, Failure: j.stored.Failure}); err != nil {
		return true, err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	if err := folder.Pack(ctx, buffered); err != nil {
		return true, err
	}
	return true, buffered.Flush()
}
