package queue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A task's subject is taskSubjects + "KIND.RUN.NAME.GENERATION".
const taskSubjects = "bayesq.task."

func (q *Queue) tasks(ctx context.Context) (jetstream.Stream, error) {
	// One message a subject: a task that is queued or running cannot be queued again.
	return q.stream(ctx, jetstream.StreamConfig{
		Name: taskStream, Subjects: []string{taskSubjects + ">"}, Retention: jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
	})
}

func (q *Queue) consumer(ctx context.Context, kind string) (jetstream.Consumer, error) {
	q.mu.Lock()
	consumer, ok := q.consumers[kind]
	q.mu.Unlock()
	if ok {
		return consumer, nil
	}
	stream, err := q.tasks(ctx)
	if err != nil {
		return nil, err
	}
	consumer, err = stream.Consumer(ctx, kind)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		// Deliveries are no measure of failure, so NATS never gives up; the records count attempts.
		consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: kind, FilterSubject: taskSubjects + kind + ".>", AckPolicy: jetstream.AckExplicitPolicy,
			AckWait: q.Lease(), MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 1 << 16,
		})
	}
	if err != nil {
		return nil, err
	}
	q.lease.Store(int64(consumer.CachedInfo().Config.AckWait))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.consumers[kind] = consumer
	return consumer, nil
}

// Declare makes sure that the queue of a kind exists, and learns its lease.
func (q *Queue) Declare(ctx context.Context, kind string) error {
	return q.retry(ctx, func(ctx context.Context) error {
		_, err := q.consumer(ctx, kind)
		return err
	})
}

// Publish queues a task under an id of the form RUN.NAME.GENERATION, unless it is queued or running.
func (q *Queue) Publish(ctx context.Context, kind, id string, data []byte) error {
	return q.retry(ctx, func(ctx context.Context) error {
		if _, err := q.consumer(ctx, kind); err != nil {
			return err
		}
		err := q.send(ctx, taskSubjects+kind+"."+id, data)
		if err == nil {
			q.Announce(Work, Offer{kind, runOf(id)})
		} else if apiCode(err) == codeStoreRefused && strings.Contains(err.Error(), "per subject") {
			return nil
		}
		return err
	})
}

// Withdraw removes a run's tasks from the queue.
func (q *Queue) Withdraw(ctx context.Context, run string) error {
	return q.purge(ctx, q.tasks, taskSubjects+"*."+run+".>")
}

func (q *Queue) purge(ctx context.Context, open func(context.Context) (jetstream.Stream, error), subject string) error {
	return q.retry(ctx, func(ctx context.Context) error {
		stream, err := open(ctx)
		if err != nil {
			return err
		}
		return stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
	})
}

// Queued returns the ids of a run's tasks that are queued or running.
func (q *Queue) Queued(ctx context.Context, kind, run string) (ids []string, err error) {
	prefix := taskSubjects + kind + "."
	err = q.retry(ctx, func(ctx context.Context) error {
		if _, err := q.tasks(ctx); err != nil {
			return err
		}
		// Info writes to its handle, so it gets one that nothing else uses.
		stream, err := q.js.Stream(ctx, taskStream)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+run+".>"))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			ids = append(ids, strings.TrimPrefix(subject, prefix))
		}
		return nil
	})
	return ids, err
}

// A Delivery is a task that a worker holds for as long as it calls Beat.
// Holding one does not prove that no other worker does.
type Delivery struct {
	queue   *Queue
	kind    string
	message jetstream.Msg
}

// id returns the task's RUN.NAME.GENERATION.
func (d *Delivery) id() string {
	return strings.TrimPrefix(d.message.Subject(), taskSubjects+d.kind+".")
}

func runOf(id string) string {
	run, _, _ := strings.Cut(id, ".")
	return run
}

// Take returns the next task of a kind, or nil if there is none now. It leaves
// no request waiting, so a worker that is full or frozen is sent nothing. The server
// confirms a Publish a moment before it offers the task, so a caller must ask again later.
func (q *Queue) Take(ctx context.Context, kind string) (*Delivery, error) {
	var delivery *Delivery
	err := q.retry(ctx, func(ctx context.Context) error {
		consumer, err := q.consumer(ctx, kind)
		if err != nil {
			return err
		}
		batch, err := consumer.FetchNoWait(1)
		if err != nil {
			return err
		}
		for message := range batch.Messages() {
			delivery = &Delivery{q, kind, message}
			return nil
		}
		return batch.Error()
	})
	return delivery, err
}

// TakeOf is Take for the tasks of one run, of which the caller holds so many already. The consumers of a work
// queue may not overlap, so it takes the tasks in front too, and keeps them until it is done lest they come again.
func (q *Queue) TakeOf(ctx context.Context, kind, run string, held int) (*Delivery, error) {
	for passed := 0; ; passed++ {
		delivery, err := q.Take(ctx, kind)
		if delivery == nil || runOf(delivery.id()) == run {
			return delivery, err
		}
		defer delivery.Return(0)
		if passed == 0 {
			if queued, err := q.Queued(ctx, kind, run); err != nil || len(queued) <= held {
				return nil, err
			}
		}
	}
}

// Data returns the task as it was published.
func (d *Delivery) Data() []byte { return d.message.Data() }

// Beat renews the lease. Like Ack and Return it may be lost, which costs at most a redelivery.
func (d *Delivery) Beat() { _ = d.message.InProgress() }

// Ack removes the task from the queue.
func (d *Delivery) Ack() { _ = d.message.Ack() }

// Return offers the task to any worker after a delay.
func (d *Delivery) Return(delay time.Duration) {
	_ = d.message.NakWithDelay(delay)
	if delay == 0 {
		d.queue.Announce(Work, Offer{d.kind, runOf(d.id())})
	}
}

// Decline leaves the task to other workers. It is held back a little longer at each delivery, up to a limit,
// so that one which no worker wants does not keep them busy.
func (d *Delivery) Decline() {
	delay := 2 * time.Second
	if metadata, err := d.message.Metadata(); err == nil && metadata.NumDelivered < 40 {
		delay = time.Duration(metadata.NumDelivered) * 50 * time.Millisecond
	}
	d.Return(delay)
	time.AfterFunc(delay+10*time.Millisecond, func() { d.queue.Announce(Work, Offer{d.kind, runOf(d.id())}) })
}

// Requeue sends the task to the back of the queue. If it fails halfway, the coordinator publishes the task again.
func (d *Delivery) Requeue(ctx context.Context) error {
	if err := d.message.DoubleAck(ctx); err != nil {
		return err
	}
	// The server removes the message a moment after it confirms the ack.
	if err := pause(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	return d.queue.Publish(ctx, d.kind, d.id(), d.Data())
}
