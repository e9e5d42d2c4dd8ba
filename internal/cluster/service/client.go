package service

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/base/version"
	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
)

// A Client talks to one service.
type Client struct {
	Queue *queue.Queue
	Info
}

// All returns a client for each service on the cluster.
func All(ctx context.Context, q *queue.Queue) (clients []Client, _ error) {
	found, err := queue.Survey[Info](ctx, q, queue.Services, struct{}{}, 100*time.Millisecond)
	for _, info := range found {
		if task.IsName(info.ID) {
			clients = append(clients, Client{q, info})
		}
	}
	return clients, err
}

// Choose returns the service with the given id or, if that is empty, the one that is least busy.
func Choose(ctx context.Context, q *queue.Queue, id string) (Client, error) {
	all, err := All(ctx, q)
	all = slices.DeleteFunc(all, func(c Client) bool { return id != "" && c.ID != id })
	switch {
	case ctx.Err() != nil:
		return Client{}, context.Cause(ctx)
	case err != nil || len(all) == 0 && id != "":
		return Client{}, queue.ErrNoAnswer
	case len(all) == 0:
		return Client{}, badinput.Errorf("no coordinator service is on the cluster, so nothing would drive a detached job; " +
			"start one with `bayesq coordinator --nats URL --dir DIR`, or leave out --detach")
	}
	other := all[0].Release
	all = slices.DeleteFunc(all, func(c Client) bool { return c.Release != version.Release() })
	if len(all) == 0 {
		return Client{}, badinput.Errorf("the coordinator service is bayesq %s, and this is %s; use the same release", other, version.Release())
	}
	return slices.MinFunc(all, func(a, b Client) int { return cmp.Compare(a.Running, b.Running) }), nil
}

// call sends a request, and what follows it. It gives events to show, and what follows the last reply to rest.
func (c Client) call(ctx context.Context, r request, body func(io.Writer) error, show func(progress.Event), rest func(io.Reader) error) (reply, error) {
	answer, err := c.Queue.Call(ctx, c.ID, func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(r); err != nil || body == nil {
			return err
		}
		return body(w)
	})
	if err != nil {
		return reply{}, err
	}
	defer answer.Close()
	buffered := bufio.NewReader(answer)
	for replies := gob.NewDecoder(buffered); ; {
		var got reply
		if err := replies.Decode(&got); err != nil {
			return got, err
		}
		for _, event := range got.Events {
			show(event)
		}
		if got.Last && rest != nil && len(got.Jobs) > 0 {
			return got, rest(buffered)
		} else if got.Last {
			return got, got.Failure.err()
		}
	}
}

// Submit hands over a job with its inputs, of which those under local are not sent. A service that does not
// have the run yet needs its folder too. When Submit returns nil, the service has stored the job and found no fault in it.
func (c Client) Submit(ctx context.Context, order Order, folder *run.Folder, inputs *Inputs, local string) error {
	_, err := c.call(ctx, request{Verb: submit, Run: order.Run, Order: order, WithFolder: folder != nil}, func(w io.Writer) error {
		if folder != nil {
			if err := folder.Pack(ctx, w); err != nil {
				return err
			}
		}
		return inputs.pack(ctx, w, order.Origin.Workdir, local, c.AllowRead)
	}, nil, nil)
	return err
}

// Jobs returns the jobs that the service has, or only that of one run.
func (c Client) Jobs(ctx context.Context, only string) ([]task.Job, error) {
	got, err := c.call(ctx, request{Verb: list, Run: only}, nil, nil, nil)
	return got.Jobs, err
}

// Cancel stops a job, and returns once it has.
func (c Client) Cancel(ctx context.Context, id string) error {
	_, err := c.call(ctx, request{Verb: cancel, Run: id}, nil, nil, nil)
	return err
}

// Remove stops a job, and deletes all that the service has of it.
func (c Client) Remove(ctx context.Context, id string) error {
	_, err := c.call(ctx, request{Verb: remove, Run: id}, nil, nil, nil)
	return err
}

// Fetch shows a job's progress until it has ended, through any outage of the service, and then brings its run to the folder
// that awaits it, whose lock the caller holds. The result is nil unless it has; the error may be the job's own.
func (c Client) Fetch(ctx context.Context, folder *run.Folder, show func(progress.Event)) (*run.Result, error) {
	var got reply
	var err error
	for id := folder.ID; ; {
		got, err = c.call(ctx, request{Verb: fetch, Run: id}, nil, show, func(r io.Reader) error {
			show(progress.Status("Fetching the run"))
			defer show(progress.Status(""))
			return folder.Unpack(ctx, r)
		})
		if !errors.Is(err, queue.ErrNoAnswer) {
			break
		}
		if err := AwaitReturn(ctx, show); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	result, err := folder.Result(ctx, nil)
	if err := errors.Join(err, folder.TakeBack(ctx)); err != nil {
		return nil, err
	}
	for _, warning := range result.Warnings {
		show(progress.Warning(warning))
	}
	switch got.Jobs[0].State {
	case task.JobComplete:
		return &result, folder.DiscardShelved(ctx)
	case task.JobCancelled:
		return &result, ErrCancelled
	}
	return &result, got.Failure.err()
}

// FetchTo is Fetch for any place. It replaces another run there only by force.
func (c Client) FetchTo(ctx context.Context, id, location string, force bool, show func(progress.Event)) (*run.Result, error) {
	folder, err := run.At(ctx, location)
	if err == nil {
		err = folder.CheckRoom(ctx, force)
	}
	if err != nil {
		return nil, err
	}
	unlock, err := folder.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	folder.Warn = func(format string, args ...any) { show(progress.Warning(fmt.Sprintf(format, args...))) }
	_, awaits, err := folder.Handover(ctx)
	switch {
	case err != nil || awaits && folder.ID == id:
	case folder.ID == id && !force:
		return c.fetchedBefore(ctx, folder, show)
	case folder.Begun() && !force:
		err = badinput.Errorf("%s holds a run. Choose another --out, or add --force to replace it", location)
	default:
		if err = folder.Shelve(ctx); err == nil {
			err = folder.Await(ctx, run.Handover{Service: c.ID, Run: id})
		}
	}
	if err != nil {
		return nil, err
	}
	return c.Fetch(ctx, folder, show)
}

// fetchedBefore returns the result of a run that was fetched, unless the job has gone on since.
// The folder is not replaced unasked, since its run may have gone on too.
func (c Client) fetchedBefore(ctx context.Context, folder *run.Folder, show func(progress.Event)) (*run.Result, error) {
	jobs, err := c.Jobs(ctx, folder.ID)
	if err != nil {
		return nil, err
	}
	result, err := folder.Result(ctx, nil)
	if err != nil || result.Status != run.Complete || len(jobs) > 0 && jobs[0].Submitted.After(result.Finished) {
		return nil, badinput.Errorf("%s holds this run as it was earlier. Add --force to replace it, or choose another --out", folder.Location)
	}
	show(progress.Note(folder.Location + " holds this run already; --force fetches it again."))
	return &result, nil
}

// AwaitReturn says that a job's service does not answer, and pauses before it is tried again.
func AwaitReturn(ctx context.Context, show func(progress.Event)) error {
	show(progress.Waiting("the coordinator service that has the job; it goes on once that is started again"))
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(500 * time.Millisecond):
		return nil
	}
}
