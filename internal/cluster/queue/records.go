package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// A run's records are a stream in which the last message on a subject is that
// record. Each run has its own, to be deleted whole: a server that is killed
// brings back the earlier values of subjects that were merely purged.
const (
	recordStreams  = streamPrefix + "RECORDS_"
	recordSubjects = "bayesq.record."
	jobRecord      = "job"
)

// A Key names a record.
type Key struct{ run, name string }

// JobKey is the key of a run's own record. Only writing it makes the run's
// stream, so a worker cannot leave a record of a run that has been forgotten.
func JobKey(run string) Key { return Key{run, jobRecord} }

// TaskKey is the key of the record of the task RUN.NAME.GENERATION.
func TaskKey(id string) Key {
	run, name, _ := strings.Cut(id, ".")
	return Key{run, "task." + name}
}

func (k Key) subject() string { return recordSubjects + k.run + "." + k.name }

// read returns a record and its revision, which is 0 if there is none.
func read[T any](ctx context.Context, q *Queue, key Key) (value T, revision uint64, err error) {
	var message *jetstream.RawStreamMsg
	stream, err := q.stream(ctx, jetstream.StreamConfig{Name: recordStreams + key.run})
	if err == nil {
		message, err = stream.GetLastMsgForSubject(ctx, key.subject())
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		q.dropHandles()
		return value, 0, nil
	} else if errors.Is(err, jetstream.ErrMsgNotFound) {
		return value, 0, nil
	} else if err != nil {
		return value, 0, err
	}
	if err := json.Unmarshal(message.Data, &value); err != nil {
		return value, 0, final{err}
	}
	return value, message.Sequence, nil
}

func (q *Queue) write(ctx context.Context, key Key, value any, revision uint64) error {
	data, err := json.Marshal(value)
	if err != nil {
		return final{err}
	}
	if key.name == jobRecord {
		config := jetstream.StreamConfig{Name: recordStreams + key.run, Subjects: []string{Key{key.run, ">"}.subject()}, MaxMsgsPerSubject: 1}
		if _, err := q.stream(ctx, config); err != nil {
			return err
		}
	}
	return q.send(ctx, key.subject(), data, jetstream.WithExpectLastSequencePerSubject(revision))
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
			if err := q.write(ctx, key, value, revision); apiCode(err) != jetstream.JSErrCodeStreamWrongLastSequence {
				return err
			}
		}
	})
	return value, err
}

// Runs returns the ids of the runs that have records.
func (q *Queue) Runs(ctx context.Context) (runs []string, err error) {
	err = q.retry(ctx, func(ctx context.Context) error {
		runs = nil
		streams := q.js.StreamNames(ctx)
		for name := range streams.Name() {
			if run, ok := strings.CutPrefix(name, recordStreams); ok {
				runs = append(runs, run)
			}
		}
		return streams.Err()
	})
	slices.Sort(runs)
	return runs, err
}

// Forget stops a run's tasks and removes all that NATS holds of it.
func (q *Queue) Forget(ctx context.Context, run string) error {
	// Workers drop the tasks of a run that has no record, so that goes first.
	if err := q.deleteStream(ctx, recordStreams+run); err != nil {
		return err
	}
	q.Announce(Stop, run)
	return errors.Join(q.Withdraw(ctx, run), q.deleteStream(ctx, q.Store(run).name()))
}
