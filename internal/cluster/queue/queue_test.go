package queue

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

func embed(t *testing.T) *Queue {
	q, err := Embed(t.Context(), t.TempDir())
	ok(t, err)
	t.Cleanup(q.Close)
	return q
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRacersAgreeOnTheFirstWrite(t *testing.T) {
	q := embed(t)
	_, err := Update(t.Context(), q, JobKey("run"), func(*int, bool) bool { return true })
	ok(t, err)
	var racers sync.WaitGroup
	seen := make([]int, 16)
	for i := range seen {
		racers.Go(func() {
			var err error
			seen[i], err = Update(t.Context(), q, TaskKey("run.a.0"), func(winner *int, found bool) bool {
				if !found {
					*winner = i + 1
				}
				return !found
			})
			_, errCount := Update(t.Context(), q, TaskKey("run.count.0"), func(n *int, _ bool) bool { *n++; return true })
			if err = errors.Join(err, errCount); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for _, winner := range seen {
		if winner == 0 || winner != seen[0] {
			t.Fatalf("the racers saw %v", seen)
		}
	}
	if n, _, _ := Get[int](t.Context(), q, TaskKey("run.count.0")); n != len(seen) {
		t.Errorf("%d of %d updates took", n, len(seen))
	}
}

func TestATaskIsQueuedOnceAndComesBackWhenStreamsAreLost(t *testing.T) {
	q, ctx := embed(t), t.Context()
	take := func() *Delivery {
		delivery, err := q.Take(ctx, "kind")
		ok(t, err)
		return delivery
	}
	await := func() *Delivery {
		t.Helper()
		for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if delivery := take(); delivery != nil {
				return delivery
			}
		}
		t.Fatal("a task that was published never came")
		return nil
	}
	publish := func(id string) { ok(t, q.Publish(ctx, "kind", id, []byte(id))) }
	publish("run.a.0")
	publish("run.a.0")
	first := await()
	publish("run.a.0")
	if take() != nil {
		t.Fatal("a task that was queued or running was queued again")
	}
	publish("other.b.0")
	ok(t, first.Requeue(ctx))
	if got := string(await().Data()) + " " + string(await().Data()); got != "other.b.0 run.a.0" {
		t.Errorf("after Requeue the order is %s", got)
	}
	ok(t, q.js.DeleteStream(ctx, taskStream))
	publish("run.a.0")
	if got := string(await().Data()); got != "run.a.0" {
		t.Errorf("the queue that was made again gave %s", got)
	}
}

func TestStoreKeepsToItsLimit(t *testing.T) {
	if err := embed(t).Store("run").Reserve(t.Context(), 5<<30); !errors.Is(err, store.ErrFull) {
		t.Errorf("got %v", err)
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"nats://host:4222":                  "nats://host:4222",
		"nats://token@host:4222":            "nats://host:4222",
		"user:p@ss/w@host":                  "host",
		"tls://u:ab@one,tls://u:ab@two:422": "tls://one,tls://two:422",
		"token@one,nats://token@two":        "one,nats://two",
	} {
		if got := Redact(url); got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}

// These servers are only configured, never started.
func TestServerRefusesStrangers(t *testing.T) {
	for _, c := range []struct{ listen, token, config, want string }{
		{listen: "127.0.0.1:1"}, {listen: "[::1]:1"}, {listen: "0.0.0.0:1", token: "t"},
		{config: "listen: 0.0.0.0:1, authorization {users: [{user: u, password: p}]}"},
		{listen: "0.0.0.0:1", want: "--token-file"}, {listen: ":1", want: "--token-file"}, {config: "port: 1", want: "--token-file"},
		{config: "port: 1, no_auth_user: u, authorization {users: [{user: u, password: p}]}", want: "--token-file"},
		{token: "t", config: "cluster {name: c, port: 2}", want: "join this cluster"},
		{listen: "4222", want: "HOST:PORT"},
	} {
		options := ServerOptions{Listen: c.listen, Token: c.token}
		if c.config != "" {
			options.Config = filepath.Join(t.TempDir(), "nats.conf")
			ok(t, os.WriteFile(options.Config, []byte(c.config), 0o600))
		}
		if _, err := options.resolve(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

func TestImpossibleOptionsAreRefusedNotWaitedOut(t *testing.T) {
	url := serve(t, "")
	for want, options := range map[string]Options{
		"a single server": {URL: url, Replicas: 3},
		"from 1 to 5":     {URL: url, Replicas: 6},
		"at least 100ms":  {URL: url, Lease: -time.Second},
	} {
		if _, err := Connect(t.Context(), options); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want bad input with %q", options, err, want)
		}
	}
}

func TestAServerThatIsNotUpYetIsReportedOnce(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for range 3 {
			if conn, err := listener.Accept(); err == nil {
				_ = conn.Close()
			}
		}
	}()
	reports := 0
	_, err = Connect(ctx, Options{URL: listener.Addr().String(), Patience: time.Hour, Trouble: func(error) { reports++ }})
	if !errors.Is(err, context.Canceled) || reports != 1 {
		t.Errorf("got %v after %d reports", err, reports)
	}
}
