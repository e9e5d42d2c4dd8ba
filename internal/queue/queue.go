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
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/badinput"
)

const (
	taskStream = "BAYESQ_TASKS"
	// DefaultLease is how long a silent worker keeps its task.
	DefaultLease = 30 * time.Second
)

// Options say how to reach a cluster. Credentials come from the environment, as in the nats CLI.
type Options struct {
	URL string
	// Lease applies if this process is the first to use the cluster; later ones adopt it.
	Lease time.Duration
	// Replicas is the number of copies of each stream: by default 3 on a cluster, else 1.
	Replicas int
	// Patience is how long to keep trying a server that does not answer at first.
	Patience time.Duration
	// Trouble, if set, hears when NATS stops answering, and nil when it is back.
	Trouble func(error)
}

// A Queue is a connection to NATS.
type Queue struct {
	options Options
	conn    *nats.Conn
	js      jetstream.JetStream
	storage jetstream.StorageType
	// stopServer is set if the server is inside this process.
	stopServer func()

	lease    atomic.Int64
	troubled atomic.Bool

	mu        sync.Mutex
	streams   map[string]jetstream.Stream
	consumers map[string]jetstream.Consumer
}

// Connect joins a cluster.
func Connect(ctx context.Context, options Options) (*Queue, error) {
	address := Redact(options.URL)
	for server := range strings.SplitSeq(options.URL, ",") {
		// The client's own message would quote the password.
		_, rest, found := strings.Cut(server, "://")
		if !found {
			rest = server
		}
		if u, err := url.Parse("nats://" + strings.TrimSpace(rest)); err != nil || u.Host == "" || strings.Contains(u.RequestURI()+u.Fragment, "@") {
			return nil, badinput.Errorf("the URL of the cluster is not of the form nats://HOST:PORT")
		}
	}
	for deadline := time.Now().Add(options.Patience); ; {
		conn, err := nats.Connect(options.URL, append(credentials(), nats.Name("bayesq"),
			nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond), nats.PingInterval(5*time.Second),
			// A request that waited in a buffer would take a task after its sender had given up.
			nats.ReconnectBufSize(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
		switch {
		case err == nil:
			return open(ctx, conn, options, jetstream.FileStorage)
		case isRefusal(err):
			return nil, badinput.Errorf("cannot join NATS at %s: %w; check NATS_TOKEN, NATS_CREDS, NATS_CA, NATS_CERT and NATS_KEY", address, err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("cannot reach NATS at %s: %w; `bayesq server --dir DIR` starts one", address, err)
		case options.Trouble != nil:
			options.Trouble(err)
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func credentials() (options []nats.Option) {
	if file := os.Getenv("NATS_CREDS"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if token := strings.TrimSpace(os.Getenv("NATS_TOKEN")); token != "" {
		options = append(options, nats.Token(token))
	}
	if user := os.Getenv("NATS_USER"); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if file := os.Getenv("NATS_CA"); file != "" {
		options = append(options, nats.RootCAs(file))
	}
	if file := os.Getenv("NATS_CERT"); file != "" {
		options = append(options, nats.ClientCert(file, os.Getenv("NATS_KEY")))
	}
	return options
}

// isRefusal reports whether trying to connect again would not help.
func isRefusal(err error) bool {
	text := strings.ToLower(err.Error())
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(*os.PathError)) ||
		strings.Contains(text, "authoriz") || strings.Contains(text, "tls") || strings.Contains(text, "certificate") ||
		errors.Is(err, nats.ErrSecureConnWanted) || errors.Is(err, nats.ErrTokenAlreadySet)
}

// Redact removes the token or password from a NATS URL, or from a list of them.
func Redact(urls string) string {
	servers := strings.Split(urls, ",")
	for i, server := range servers {
		if at := strings.LastIndexByte(server, '@'); at >= 0 {
			scheme, _, found := strings.Cut(server[:at], "://")
			if servers[i] = server[at+1:]; found {
				servers[i] = scheme + "://" + servers[i]
			}
		}
	}
	return strings.Join(servers, ",")
}

func open(ctx context.Context, conn *nats.Conn, options Options, storage jetstream.StorageType) (*Queue, error) {
	if options.Replicas == 0 {
		options.Replicas = 1
		if conn.ConnectedClusterName() != "" {
			options.Replicas = 3
		}
	}
	options.Lease = cmp.Or(options.Lease, DefaultLease)
	q := &Queue{
		options: options, conn: conn, storage: storage,
		streams: map[string]jetstream.Stream{}, consumers: map[string]jetstream.Consumer{},
	}
	q.lease.Store(int64(options.Lease))
	var err error
	if q.js, err = jetstream.New(conn); err == nil {
		err = q.retry(ctx, func(ctx context.Context) error {
			_, err := q.tasks(ctx)
			return err
		})
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("set up JetStream: %w", err)
	}
	return q, nil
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

// Embedded reports whether the server is inside this process.
func (q *Queue) Embedded() bool { return q.stopServer != nil }

// Healthy reports whether NATS is answering.
func (q *Queue) Healthy() bool { return q.conn.IsConnected() && !q.troubled.Load() }

// Lease returns how long a silent worker keeps its task.
func (q *Queue) Lease() time.Duration { return time.Duration(q.lease.Load()) }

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

// A final error ends retry at once.
type final struct{ error }

// retry calls op until it succeeds. Elections, restarts and lost streams all
// show as errors that pass, so any error but a final one is tried again.
func (q *Queue) retry(ctx context.Context, op func(context.Context) error) error {
	for failures := 0; ; failures++ {
		limited, cancel := context.WithTimeout(ctx, min(2*time.Second<<min(failures, 4), 30*time.Second))
		err := op(limited)
		cancel()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		switch {
		case err == nil:
			q.report(nil)
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case q.conn.IsClosed():
			return fmt.Errorf("the connection to NATS is closed: %w", cmp.Or(q.conn.LastError(), err))
		case errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return err
		case failures >= 3 || !q.conn.IsConnected():
			q.report(err)
		}
		q.dropHandles()
		if err := pause(ctx, min(25*time.Millisecond<<min(failures, 6), q.Tick())); err != nil {
			return err
		}
	}
}

func (q *Queue) report(err error) {
	if q.troubled.Swap(err != nil) == (err != nil) || q.options.Trouble == nil {
		return
	}
	if err != nil && !q.conn.IsConnected() {
		err = errors.New("the connection is lost")
	}
	q.options.Trouble(err)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// apiCode returns JetStream's number for an error, or 0.
func apiCode(err error) jetstream.ErrorCode {
	if api := (*jetstream.APIError)(nil); errors.As(err, &api) {
		return api.ErrorCode
	}
	return 0
}

// JetStream's numbers for errors that the client library does not name.
const (
	codeNoResources  = 10023
	codeNoStorage    = 10047
	codeNoPlacement  = 10005
	codeStoreRefused = 10077
)
