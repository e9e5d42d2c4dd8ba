// Package queue is everything that knows NATS: the work queue, the records that
// change by compare-and-set, the news between processes, the NATS-backed store,
// and the server itself.
//
// NATS may lose all of its state at any time. Every call here waits out an
// outage and makes the streams again, and the coordinator refills them.
package queue

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamPrefix = "BAYESQ_"
	taskStream   = streamPrefix + "TASKS"
	// DefaultLease is how long a silent worker keeps its task.
	DefaultLease = 30 * time.Second
	// MinLease leaves time for a heartbeat to cross a network.
	MinLease = 100 * time.Millisecond
	// maxReplicas is JetStream's limit.
	maxReplicas = 5
)

// A Queue is a connection to NATS.
type Queue struct {
	options Options
	conn    *nats.Conn
	js      jetstream.JetStream
	storage jetstream.StorageType
	// maxPayload is the server's limit on a message.
	maxPayload int64
	// stopServer is set if the server is inside this process.
	stopServer func()

	lease    atomic.Int64
	troubled atomic.Bool
	// served is set once JetStream has answered.
	served         atomic.Bool
	denied         atomic.Pointer[denial]
	warnedOfDenial atomic.Bool
	// refusedAt is when a call last ended in a Refusal.
	refusedAt atomic.Pointer[time.Time]

	mu        sync.Mutex // guards the handles
	streams   map[string]jetstream.Stream
	consumers map[string]jetstream.Consumer
}

// open returns a queue once JetStream has answered.
func open(ctx context.Context, conn *nats.Conn, options Options, storage jetstream.StorageType) (*Queue, error) {
	q, err := wrap(conn, options, storage)
	if err == nil {
		err = q.retry(ctx, func(ctx context.Context) error {
			_, err := q.tasks(ctx)
			return err
		})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return q, nil
}

func wrap(conn *nats.Conn, options Options, storage jetstream.StorageType) (*Queue, error) {
	if options.Replicas == 0 {
		options.Replicas = 1
		if conn.ConnectedClusterName() != "" {
			options.Replicas = 3
		}
	}
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	q := &Queue{
		options: options, conn: conn, storage: storage, maxPayload: conn.MaxPayload(),
		streams: map[string]jetstream.Stream{}, consumers: map[string]jetstream.Consumer{},
	}
	q.lease.Store(int64(options.Lease))
	conn.SetErrorHandler(q.noteDenial)
	var err error
	if domain := os.Getenv("NATS_JS_DOMAIN"); domain != "" && options.URL != "" {
		q.js, err = jetstream.NewWithDomain(conn, domain)
	} else {
		q.js, err = jetstream.New(conn)
	}
	return q, err
}

// Close sends what is buffered, and leaves.
func (q *Queue) Close() {
	if q.stopServer == nil {
		_ = q.conn.FlushTimeout(time.Second)
	}
	q.conn.Close()
	if q.stopServer != nil {
		q.stopServer()
	}
}

// Flush returns once the server knows of every subscription so far.
func (q *Queue) Flush(ctx context.Context) error { return q.retry(ctx, q.conn.FlushWithContext) }

// Healthy reports whether NATS is answering.
func (q *Queue) Healthy() bool { return q.conn.IsConnected() && !q.troubled.Load() }

// Lease returns how long a silent worker keeps its task.
func (q *Queue) Lease() time.Duration { return time.Duration(q.lease.Load()) }

// InlineBytes returns how large a value may be in a task or a record, which hold a few.
func (q *Queue) InlineBytes() int { return q.pieceBytes() / 2 }

// pieceBytes returns how much bulk data a message carries.
func (q *Queue) pieceBytes() int { return int(min(q.maxPayload/2, 512<<10)) }

// Tick returns how often to renew a lease, and to look for news that was lost.
func (q *Queue) Tick() time.Duration { return min(q.Lease(), DefaultLease) / 6 }

// stream returns a stream, which it creates if the server has none of that name and config has subjects.
func (q *Queue) stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	q.mu.Lock()
	stream, ok := q.streams[config.Name]
	q.mu.Unlock()
	if ok {
		return stream, nil
	}
	stream, err := q.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && config.Subjects != nil {
		// AllowDirect stays off, because a follower may answer with an old value.
		config.Storage, config.Replicas = q.storage, q.options.Replicas
		stream, err = q.js.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.streams) == maxHandles {
		clear(q.streams)
	}
	q.streams[config.Name] = stream
	return stream, nil
}

// maxHandles keeps a long-lived worker from remembering the streams of every run.
const maxHandles = 256

// dropHandles makes the next calls look for their streams again.
func (q *Queue) dropHandles() {
	q.mu.Lock()
	defer q.mu.Unlock()
	clear(q.streams)
	clear(q.consumers)
}

func (q *Queue) deleteStream(ctx context.Context, name string) error {
	defer q.dropHandles()
	return q.retry(ctx, func(ctx context.Context) error {
		if err := q.js.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}
