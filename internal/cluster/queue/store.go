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

	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/store"
)

const (
	pieceSize = 512 << 10
	// sizeToken ends the subject of a blob's last message, which holds its size and makes it appear.
	sizeToken = "size"
)

// A Store keeps a run's blobs in a stream of their own, a message to a piece.
// Unlike JetStream's object store, it waits for the server after each piece,
// reads ranges, and leaks nothing when a writer is killed.
type Store struct {
	queue *Queue
	run   string
}

// Store returns the store of a run. It exists once Reserve has been called.
func (q *Queue) Store(run string) Store { return Store{q, run} }

func (s Store) name() string   { return "BAYESQ_BLOBS_" + s.run }
func (s Store) prefix() string { return "bayesq.blob." + s.run + "." }

func (s Store) subject(name, token string) string {
	return s.prefix() + base64.RawURLEncoding.EncodeToString([]byte(name)) + "." + token
}

// Reserve makes the store, with room to spare beyond need bytes if the server has it.
func (s Store) Reserve(ctx context.Context, need int64) error {
	if need > limits.NATSStoreBytes {
		return fmt.Errorf("%w: NATS holds at most %d GiB for one job", store.ErrFull, limits.NATSStoreBytes>>30)
	}
	least := max(need, 16<<20)
	return s.queue.retry(ctx, func(ctx context.Context) error {
		if _, err := s.queue.js.Stream(ctx, s.name()); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		for size := min(max(4*need, 1<<30), limits.NATSStoreBytes); ; size = max(size/2, least) {
			_, err := s.queue.js.CreateStream(ctx, jetstream.StreamConfig{
				Name: s.name(), Subjects: []string{s.prefix() + ">"}, Storage: s.queue.storage, Replicas: s.queue.options.Replicas,
				MaxMsgsPerSubject: 1, MaxBytes: size, Discard: jetstream.DiscardNew,
			})
			switch {
			case size > least && (isOutOfRoom(err) || apiCode(err) == codeStreamTooLarge):
			case isOutOfRoom(err):
				return final{fmt.Errorf("%w: the NATS server has no room for %d MiB more under its max_file_store", store.ErrFull, least>>20)}
			default:
				return err
			}
		}
	})
}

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
		err := s.queue.send(ctx, s.subject(name, token), data)
		if isOutOfRoom(err) {
			return final{fmt.Errorf("%w; give the job and its workers a --store", store.ErrFull)}
		}
		return err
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
	return &pieceWriter{ctx: ctx, store: s, name: name}, store.CheckName(name)
}

type pieceWriter struct {
	ctx       context.Context
	store     Store
	name      string
	buffer    bytes.Buffer
	sent      int64
	committed bool
}

func (w *pieceWriter) Write(p []byte) (int, error) {
	w.buffer.Write(p)
	return len(p), w.sendWhile(pieceSize)
}

func (w *pieceWriter) sendWhile(atLeast int) error {
	for w.buffer.Len() >= atLeast {
		piece := w.buffer.Next(pieceSize)
		if err := w.store.put(w.ctx, w.name, strconv.FormatInt(w.sent/pieceSize, 10), piece); err != nil {
			return err
		}
		w.sent += int64(len(piece))
	}
	return nil
}

func (w *pieceWriter) Commit() error {
	err := w.sendWhile(1)
	if err == nil {
		err = w.store.put(w.ctx, w.name, sizeToken, strconv.AppendInt(nil, w.sent, 10))
	}
	w.committed = err == nil
	return err
}

func (w *pieceWriter) Abort() {
	if !w.committed && w.sent > 0 {
		_ = w.store.Delete(w.ctx, w.name)
	}
}

// Size implements store.Store.
func (s Store) Size(ctx context.Context, name string) (int64, error) {
	data, err := s.get(ctx, name, sizeToken)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(data), 10, 64)
}

// Open implements store.Store.
func (s Store) Open(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	end, err := s.Size(ctx, name)
	if err != nil {
		return nil, err
	}
	if size != store.ToEnd {
		end = min(end, offset+size)
	}
	return io.NopCloser(&pieceReader{ctx: ctx, store: s, name: name, at: offset, end: end}), nil
}

type pieceReader struct {
	ctx     context.Context
	store   Store
	name    string
	at, end int64
	rest    []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 && r.at < r.end {
		piece, err := r.store.get(r.ctx, r.name, strconv.FormatInt(r.at/pieceSize, 10))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		// A lost piece cuts the blob short, which its checksum shows.
		piece = piece[min(r.at%pieceSize, int64(len(piece))):]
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
