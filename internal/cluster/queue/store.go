package queue

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/store"
)

const (
	// sizeToken ends the subject of a blob's last message, which holds its layout and makes it appear.
	sizeToken = "size"
	// leastReserved is what a job with next to no bulk data reserves.
	leastReserved = 16 << 20
)

// A layout says how a blob is cut. The size of its pieces is the writer's choice, by its server's max_payload.
type layout struct{ Size, Piece int64 }

// A Store keeps a run's blobs in a stream of their own, a message to a piece.
// Unlike JetStream's object store, it waits for the server after each piece,
// reads ranges, and leaks nothing when a writer is killed.
type Store struct {
	queue *Queue
	run   string
}

// Store returns the store of a run. It exists once Reserve has been called.
func (q *Queue) Store(run string) Store { return Store{q, run} }

func (s Store) name() string   { return streamPrefix + "BLOBS_" + s.run }
func (s Store) prefix() string { return "bayesq.blob." + s.run + "." }

func (s Store) subject(name, token string) string {
	return s.prefix() + base64.RawURLEncoding.EncodeToString([]byte(name)) + "." + token
}

// Reserve makes the store, with room for need bytes. It grows if the job turns out to need more.
func (s Store) Reserve(ctx context.Context, need int64) error {
	if need > limits.NATSStoreBytes {
		return fmt.Errorf("%w: NATS holds at most %d GiB for one job", store.ErrFull, limits.NATSStoreBytes>>30)
	}
	size := max(need, leastReserved)
	return s.queue.retry(ctx, func(ctx context.Context) error {
		if _, err := s.queue.js.Stream(ctx, s.name()); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		_, err := s.queue.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.name(), Subjects: []string{s.prefix() + ">"}, Storage: s.queue.storage, Replicas: s.queue.options.Replicas,
			MaxMsgsPerSubject: 1, MaxBytes: size, Discard: jetstream.DiscardNew,
		})
		if isOutOfRoom(err) {
			return final{fmt.Errorf("%w: the NATS server has no room for %d MiB more under its max_file_store", store.ErrFull, size>>20)}
		}
		return err
	})
}

// grow reserves half as much again, unless another writer just has.
func (s Store) grow(ctx context.Context) error {
	stream, err := s.queue.js.Stream(ctx, s.name())
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	config := info.Config
	if int64(info.State.Bytes)+2*int64(s.queue.pieceBytes()) < config.MaxBytes {
		return nil
	}
	if config.MaxBytes >= limits.NATSStoreBytes {
		return errStoreFull
	}
	config.MaxBytes = min(config.MaxBytes*3/2, limits.NATSStoreBytes)
	if _, err := s.queue.js.UpdateStream(ctx, config); !isOutOfRoom(err) {
		return err
	}
	return errStoreFull
}

var errStoreFull = final{fmt.Errorf("%w; raise the max_file_store of NATS, or give the job and its workers a --store", store.ErrFull)}

func (s Store) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := s.queue.stream(ctx, jetstream.StreamConfig{Name: s.name()})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, final{fs.ErrNotExist}
	}
	return stream, err
}

// Locate names a blob for messages.
func (s Store) Locate(name string) string { return name + " in NATS" }

// put waits, if NATS has lost the store, for the coordinator to reserve it again.
func (s Store) put(ctx context.Context, name, token string, data []byte) error {
	return store.Fail(s, "write", name, s.queue.retry(ctx, func(ctx context.Context) error {
		for {
			err := s.queue.send(ctx, s.subject(name, token), data)
			if !isOutOfRoom(err) {
				return err
			} else if !strings.Contains(err.Error(), "maximum bytes") {
				return errStoreFull // the limit is not the stream's own
			}
			if err := s.grow(ctx); err != nil {
				return err
			}
		}
	}))
}

func (s Store) get(ctx context.Context, name, token string) (data []byte, err error) {
	err = s.queue.retry(ctx, func(ctx context.Context) error {
		stream, err := s.stream(ctx)
		if err != nil {
			return err
		}
		message, err := stream.GetLastMsgForSubject(ctx, s.subject(name, token))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return final{fs.ErrNotExist}
		} else if err == nil {
			data = message.Data
		}
		return err
	})
	return data, store.Fail(s, "read", name, err)
}

// Create implements store.Store.
func (s Store) Create(ctx context.Context, name string, _ store.Durability) (store.Writer, error) {
	return &pieceWriter{ctx: ctx, store: s, name: name, piece: s.queue.pieceBytes()}, store.CheckName(name)
}

type pieceWriter struct {
	ctx       context.Context
	store     Store
	name      string
	piece     int
	buffer    bytes.Buffer
	sent      int64
	committed bool
}

func (w *pieceWriter) Write(p []byte) (int, error) {
	w.buffer.Write(p)
	return len(p), w.sendWhile(w.piece)
}

func (w *pieceWriter) sendWhile(atLeast int) error {
	for w.buffer.Len() >= atLeast {
		piece := w.buffer.Next(w.piece)
		if err := w.store.put(w.ctx, w.name, strconv.FormatInt(w.sent/int64(w.piece), 10), piece); err != nil {
			return err
		}
		w.sent += int64(len(piece))
	}
	return nil
}

func (w *pieceWriter) Commit() error {
	err := w.sendWhile(1)
	if err == nil {
		err = w.store.put(w.ctx, w.name, sizeToken, fmt.Append(nil, w.sent, w.piece))
	}
	w.committed = err == nil
	return err
}

func (w *pieceWriter) Abort() {
	if !w.committed && w.sent > 0 {
		_ = w.store.Delete(w.ctx, w.name)
	}
}

func (s Store) layout(ctx context.Context, name string) (l layout, err error) {
	data, err := s.get(ctx, name, sizeToken)
	if err != nil {
		return l, err
	}
	if _, err := fmt.Sscan(string(data), &l.Size, &l.Piece); err != nil || l.Piece <= 0 {
		return l, store.Fail(s, "read", name, fs.ErrNotExist) // so it is made again
	}
	return l, nil
}

// Size implements store.Store.
func (s Store) Size(ctx context.Context, name string) (int64, error) {
	l, err := s.layout(ctx, name)
	return l.Size, err
}

// Open implements store.Store.
func (s Store) Open(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	l, err := s.layout(ctx, name)
	if err != nil {
		return nil, err
	}
	end := l.Size
	if size != store.ToEnd {
		end = min(end, offset+size)
	}
	return io.NopCloser(&pieceReader{ctx: ctx, store: s, name: name, piece: l.Piece, at: offset, end: end}), nil
}

type pieceReader struct {
	ctx     context.Context
	store   Store
	name    string
	piece   int64
	at, end int64
	rest    []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 && r.at < r.end {
		piece, err := r.store.get(r.ctx, r.name, strconv.FormatInt(r.at/r.piece, 10))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		// A lost piece cuts the blob short, which its checksum shows.
		piece = piece[min(r.at%r.piece, int64(len(piece))):]
		r.rest = piece[:min(r.end-r.at, int64(len(piece)))]
	}
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.rest)
	r.rest, r.at = r.rest[n:], r.at+int64(n)
	return n, nil
}

// Delete implements store.Store.
func (s Store) Delete(ctx context.Context, name string) error {
	return store.IgnoreAbsent(s.queue.purge(ctx, s.stream, s.subject(name, "*")))
}
