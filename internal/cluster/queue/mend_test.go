package queue

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bayesq/bayesq/internal/files/store"
)

// whileServing runs a server on dir until use returns.
func whileServing(t *testing.T, dir string, use func(Server, *Queue)) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ok(t, Serve(ctx, ServerOptions{Dir: dir, Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}, func(_ context.Context, s Server) error {
		defer stop()
		q, err := s.Join(Options{})
		ok(t, err)
		defer q.Close()
		use(s, q)
		return nil
	}))
}

func streamFile(dir, stream, name string) string {
	return filepath.Join(dir, "jetstream", "$G", "streams", stream, name)
}

func TestAServerKilledWhileItChangedAStreamComesBackHealthy(t *testing.T) {
	t.Parallel()
	stream := Store{run: "run"}.name()
	for name, c := range map[string]struct {
		interrupt func(settings, sum string) error
		wantKept  bool
	}{
		"not interrupted": {func(_, _ string) error { return nil }, true},
		"before the settings were written": {func(settings, sum string) error {
			return errors.Join(os.Remove(sum), os.Rename(settings, settings+".tmp"))
		}, false},
		"before their checksum was written": {func(_, sum string) error { return os.Remove(sum) }, true},
		"before their checksum was replaced": {func(_, sum string) error {
			earlier := time.Now().Add(-time.Hour)
			return errors.Join(os.WriteFile(sum, []byte("0123456789abcdef"), 0o600), os.Chtimes(sum, earlier, earlier))
		}, true},
		"as the deletion began": {func(settings, _ string) error { return os.Remove(settings) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, ctx := filepath.Join(t.TempDir(), "data [1]"), t.Context()
			whileServing(t, dir, func(_ Server, q *Queue) {
				ok(t, q.Store("run").Reserve(ctx, 0))
				ok(t, store.Write(ctx, q.Store("run"), "blob", store.Volatile, store.Bytes([]byte("data"))))
			})
			ok(t, c.interrupt(streamFile(dir, stream, "meta.inf"), streamFile(dir, stream, "meta.sum")))
			whileServing(t, dir, func(s Server, q *Queue) {
				if health := s.nats.Healthz(&server.HealthzOptions{}); health.Status != "ok" {
					t.Errorf("the server's health is %+v", health)
				}
				if data, err := store.ReadAll(ctx, q.Store("run"), "blob"); (string(data) == "data") != c.wantKept {
					t.Errorf("the blob reads as %q, with %v", data, err)
				}
			})
			if _, err := os.Stat(streamFile(dir, stream, "")); errors.Is(err, fs.ErrNotExist) == c.wantKept {
				t.Errorf("looking for the stream's folder gives %v", err)
			}
		})
	}
}

func TestTheStreamsOfOtherProgramsAreNotMended(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	whileServing(t, dir, func(_ Server, q *Queue) {
		_, err := q.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ORDERS"})
		ok(t, err)
	})
	ok(t, os.Remove(streamFile(dir, "ORDERS", "meta.inf")))
	whileServing(t, dir, func(Server, *Queue) {})
	_, err := os.Stat(streamFile(dir, "ORDERS", "msgs"))
	ok(t, err)
}
