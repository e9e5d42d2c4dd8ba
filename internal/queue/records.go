package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// The records are a key-value bucket: the last message on a subject is its key's value.
const recordSubjects = "bayesq.record."

func (q *Queue) records(ctx context.Context) (jetstream.Stream, error) {
	return q.stream(ctx, jetstream.StreamConfig{Name: recordStream, Subjects: []string{recordSubjects + ">"}, MaxMsgsPerSubject: 1})
}

// A Key names a record.
type Key string

// JobKey is the key of a run's own record.
func JobKey(run string) Key { return Key("job." + run) }

// TaskKey is the key of the record of the task RUN.NAME.GENERATION.
func TaskKey(id string) Key { return Key("task." + id) }

// read returns a record and its revision, which is 0 if there is none.
func read[T any](ctx context.Context, q *Queue, key Key) (value T, revision uint64, err error) {
	stream, err := q.records(ctx)
	if err != nil {
		return value, 0, err
	}
	message, err := stream.GetLastMsgForSubject(ctx, recordSubjects+string(key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return value, 0, nil
	} else if err != nil {
		return value, 0, err
	}
	if err := json.Unmarshal(message.Data, &value); err != nil {
		return value, 0, final{err}
	}
	return value, message.Sequence, nil
}

// Get returns a record. A deposed leader may answer, so "not found" is never final.
func Get[T any](ctx context.Context, q *Queue, key Key) (value T, found bool, err error) {
	value, err = Update(ctx, q, key, func(_ *T, exists bool) bool {
		found = exists
		return false
	})
	return value, found, err
}

// Update changes a record by compare-and-set, and returns it as stored.
// change reports whether to write. After a conflict, or a write whose fate is
// unknown, it is called again on what is stored, so it must be idempotent.
func Update[T any](ctx context.Context, q *Queue, key Key, change func(value *T, found bool) bool) (T, error) {
	var value T
	err := q.retry(ctx, func(ctx context.Context) error {
		for {
			var revision uint64
			var err error
			if value, revision, err = read[T](ctx, q, key); err != nil || !change(&value, revision != 0) {
				return err
			}
			data, err := json.Marshal(value)
			if err != nil {
				return final{err}
			}
			_, err = q.js.Publish(ctx, recordSubjects+string(key), data, jetstream.WithExpectLastSequencePerSubject(revision))
			if apiCode(err) != jetstream.JSErrCodeStreamWrongLastSequence {
				return err
			}
		}
	})
	return value, err
}

// Runs returns the ids of the runs that have a record.
func (q *Queue) Runs(ctx context.Context) ([]string, error) {
	runs, err := q.subjects(ctx, q.records, recordSubjects+string(JobKey("")), "*")
	slices.Sort(runs)
	return runs, err
}

// Forget stops a run's tasks and removes all that NATS holds of it.
func (q *Queue) Forget(ctx context.Context, run string) error {
	// Workers write nothing for a run that has no record, so that goes first.
	if err := q.purge(ctx, q.records, recordSubjects+string(JobKey(run))); err != nil {
		return err
	}
	q.Announce(Stop, run)
	return errors.Join(
		q.Withdraw(ctx, run),
		q.purge(ctx, q.records, recordSubjects+string(TaskKey(run+".>"))),
		q.Store(run).DeleteAll(ctx, "."),
	)
}
