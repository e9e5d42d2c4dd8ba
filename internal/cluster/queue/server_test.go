package queue

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// serve starts bayesq's server, and returns its HOST:PORT.
func serve(t *testing.T, token string) string {
	ctx, stop := context.WithCancel(context.Background())
	urls, served := make(chan string), make(chan error, 1)
	options := ServerOptions{Dir: t.TempDir(), Listen: "127.0.0.1:0", Token: token, Log: slog.New(slog.DiscardHandler)}
	go func() {
		served <- Serve(ctx, options, func(_ context.Context, s Server) error { urls <- s.URL(); return nil })
	}()
	select {
	case err := <-served:
		stop()
		t.Fatal(err)
		return ""
	case url := <-urls:
		t.Cleanup(func() { stop(); <-served })
		return url[strings.Index(url, "//")+2:]
	}
}

// stock starts a NATS server as its makers ship it. DIR in its configuration is a new folder.
func stock(t *testing.T, config string) *server.Server {
	path := filepath.Join(t.TempDir(), "nats.conf")
	ok(t, os.WriteFile(path, []byte("listen: \"127.0.0.1:-1\"\n"+strings.ReplaceAll(config, "DIR", fmt.Sprintf("%q", t.TempDir()))), 0o600))
	options, err := server.ProcessConfigFile(path)
	ok(t, err)
	options.NoSigs, options.NoLog = true, true
	s, err := server.NewServer(options)
	ok(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func connect(t *testing.T, url string) *Queue {
	q, err := Connect(t.Context(), Options{URL: url})
	ok(t, err)
	t.Cleanup(q.Close)
	return q
}

// A tap relays connections to a server, and keeps all that passes.
type tap struct {
	address string
	mu      sync.Mutex
	seen    []byte
}

func (c *tap) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, p...)
	return len(p), nil
}

func (c *tap) saw(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.seen, []byte(text))
}

func newTap(t *testing.T, address string) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	c := &tap{address: listener.Addr().String()}
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(io.MultiWriter(c, to), from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", address); err == nil {
				go relay(server, client)
				go relay(client, server)
			}
		}
	}()
	return c
}

func TestATokenAloneHidesItselfAndTheSubjects(t *testing.T) {
	t.Parallel()
	const token = "open-sesame"
	stockAddress := stock(t, "jetstream {store_dir: DIR}, authorization {token: "+token+"}").Addr().String()
	// The stock server shows that the tap would see them.
	for address, wantSeen := range map[string]bool{serve(t, token): false, stockAddress: true} {
		wire := newTap(t, address)
		ok(t, connect(t, "nats://"+token+"@"+wire.address).Publish(t.Context(), "kind", "run.a.0", []byte("the data")))
		for _, secret := range []string{token, taskSubjects, "the data"} {
			if wire.saw(secret) != wantSeen {
				t.Errorf("%q was seen: %t, want %t", secret, !wantSeen, wantSeen)
			}
		}
	}
}

func TestAServerThatLacksTheTokenIsNotGivenIt(t *testing.T) {
	t.Parallel()
	private := NewToken()
	plain := stock(t, "jetstream {store_dir: DIR}").Addr().String()
	for name, c := range map[string]struct{ scheme, token, address, want string }{
		"another token":           {"nats", "open-sesame", serve(t, "another"), "its token is not the one given"},
		"no TLS, a private token": {"nats", private, plain, "unset NATS_TOKEN"},
		"no TLS, tls://":          {"tls", "open-sesame", plain, "secure connection"},
	} {
		wire := newTap(t, c.address)
		_, err := Connect(t.Context(), Options{URL: c.scheme + "://" + c.token + "@" + wire.address})
		if !badinput.Is(err) || !strings.Contains(err.Error(), c.want) || wire.saw(c.token) || wire.saw("CONNECT") {
			t.Errorf("%s: got %v, and the wire saw %q", name, err, wire.seen)
		}
	}
}

func TestAnAuthorityForAnotherClusterIsNamedAsTheObstacle(t *testing.T) {
	config, err := tokenTLS("of another cluster")
	ok(t, err)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	ok(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: config.Certificates[0].Certificate[0]}), 0o600))
	t.Setenv("NATS_CA", authority)
	if _, err := Connect(t.Context(), Options{URL: "nats://right@" + serve(t, "right")}); err == nil || !strings.Contains(err.Error(), "not from NATS_CA") {
		t.Errorf("got %v", err)
	}
}

// useAll does what every job does.
func useAll(ctx context.Context, url string) error {
	q, err := Connect(ctx, Options{URL: url})
	if err != nil {
		return err
	}
	defer q.Close()
	if err := q.Store("run").Reserve(ctx, 0); err != nil {
		return err
	}
	if _, err := Update(ctx, q, JobKey("run"), func(*int, bool) bool { return true }); err != nil {
		return err
	}
	return q.Publish(ctx, "kind", "run.a.0", nil)
}

func TestAPermanentRefusalNamesItsSetting(t *testing.T) {
	t.Parallel()
	account := func(limits, user string) string {
		return fmt.Sprintf("jetstream {store_dir: DIR}\nno_auth_user: u\naccounts {A {jetstream: {%s}, users: [{user: u, password: p %s}]}}", limits, user)
	}
	for want, config := range map[string]string{
		"max_bytes_required":    account("max_bytes_required: true", ""),
		"disk_max_stream_bytes": account("disk_max_stream_bytes: 1M", ""),
		"max_streams":           account("max_streams: 2", ""),
		"publish and subscribe": account("", `, permissions: {publish: {deny: "bayesq.record.>"}}`),
		"max_file_store":        "jetstream {store_dir: DIR, max_file_store: 2M}",
		"NATS_JS_DOMAIN":        "",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := useAll(ctx, stock(t, config).ClientURL()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAWantOfPermissionForNewsIsWarnedOf(t *testing.T) {
	t.Parallel()
	url := stock(t, `jetstream {store_dir: DIR}, no_auth_user: u
		authorization {users: [{user: u, password: p, permissions: {subscribe: "_INBOX.>"}}]}`).ClientURL()
	warnings := make(chan string, 1)
	q, err := Connect(t.Context(), Options{URL: url, Warn: func(text string) { warnings <- text }})
	ok(t, err)
	defer q.Close()
	_, err = Listen(q, Services, func(int) {})
	ok(t, err)
	if text := <-warnings; !strings.Contains(text, string(Services)) {
		t.Errorf("got %q", text)
	}
}

// hubAndLeaf starts a hub with JetStream and a leaf node without, each with more settings.
func hubAndLeaf(t *testing.T, ofHub, ofLeaf string) (hub, leaf *server.Server) {
	hub = stock(t, "jetstream {store_dir: DIR, domain: hub}\nleafnodes {listen: \"127.0.0.1:-1\"}\n"+ofHub)
	status, err := hub.Varz(nil)
	ok(t, err)
	t.Setenv("NATS_JS_DOMAIN", "hub")
	return hub, stock(t, fmt.Sprintf("leafnodes {remotes: [{url: \"nats://127.0.0.1:%d\"}]}\n%s", status.LeafNode.Port, ofLeaf))
}

func TestJetStreamBehindALeafNodeIsReachedByItsDomain(t *testing.T) {
	_, leaf := hubAndLeaf(t, "", "")
	ok(t, useAll(t.Context(), leaf.ClientURL()))
}

func TestAMessageTooLargeForALeafNodesLinkIsRefused(t *testing.T) {
	smallHub, largeLeaf := hubAndLeaf(t, "max_payload: 200000", "")
	largeHub, smallLeaf := hubAndLeaf(t, "", "max_payload: 200000")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	storeAt := func(s *server.Server) Store { return connect(t, s.ClientURL()).Store("run") }
	data := store.Bytes(randomBytes(1 << 20))
	ok(t, storeAt(smallHub).Reserve(ctx, 0))
	ok(t, storeAt(largeHub).Reserve(ctx, 0))
	ok(t, store.Write(ctx, storeAt(largeHub), "blob", store.Volatile, data))

	writer, written := storeAt(largeLeaf), make(chan error, 1)
	go func() { written <- store.Write(ctx, writer, "blob", store.Volatile, data) }()
	blob, err := storeAt(smallLeaf).Open(ctx, "blob", 0, store.ToEnd)
	ok(t, err)
	_, err = io.ReadAll(blob)
	for what, err := range map[string]error{"reading": err, "writing": <-written} {
		if refusal, is := errors.AsType[*Refusal](err); !is || !strings.Contains(refusal.Remedy, "max_payload") {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestACallFitsTheSmallerEndOfALeafNodesLink(t *testing.T) {
	for _, limits := range [][2]string{{"max_payload: 200000", ""}, {"", "max_payload: 200000"}} {
		hub, leaf := hubAndLeaf(t, limits[0], limits[1])
		service, data := connect(t, hub.ClientURL()), randomBytes(3<<20+1)
		ok(t, service.Attend(t.Context(), "echo", func(_ context.Context, request io.Reader, reply io.Writer) error {
			_, err := io.Copy(reply, request)
			return err
		}))
		ok(t, service.Flush(t.Context()))
		reply, err := connect(t, leaf.ClientURL()).Call(t.Context(), "echo", store.Bytes(data))
		ok(t, err)
		if got, err := io.ReadAll(reply); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%q: %d bytes came back as %d, with %v", limits, len(data), len(got), err)
		}
		ok(t, reply.Close())
	}
}

func TestALeafNodesLinkMayFallAFewTimes(t *testing.T) {
	hub, leaf := hubAndLeaf(t, "", "")
	q, tries := connect(t, leaf.ClientURL()), 0
	// Each try is lost on its way, until the link has fallen one time fewer than is refused.
	ok(t, q.retry(t.Context(), func(ctx context.Context) error {
		switch tries++; {
		case tries == 1:
			return context.DeadlineExceeded
		case tries > cutsToRefuse:
			return nil
		}
		links, err := hub.Leafz(nil)
		ok(t, err)
		ok(t, hub.DisconnectClientByID(links.Leafs[0].ID))
		<-ctx.Done()
		return ctx.Err()
	}))
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestTheStoreGrowsFromASmallReservationWithinSmallMessages(t *testing.T) {
	t.Parallel()
	q, ctx := connect(t, stock(t, "max_payload: 200000\njetstream {store_dir: DIR, max_file_store: 40M}").ClientURL()), t.Context()
	s, data := q.Store("run"), randomBytes(20<<20)
	ok(t, s.Reserve(ctx, 1000))
	ok(t, store.Write(ctx, s, "large", store.Volatile, store.Bytes(data)))
	part, err := s.Open(ctx, "large", 123_456, 654_321)
	ok(t, err)
	if got, err := io.ReadAll(part); err != nil || !bytes.Equal(got, data[123_456:][:654_321]) {
		t.Errorf("a range read back as %d other bytes, with %v", len(got), err)
	}
	if err := store.Write(ctx, s, "too much", store.Volatile, store.Bytes(data)); !store.IsFull(err) {
		t.Errorf("past the server's limit: got %v", err)
	}
}

func TestACallCarriesStreamsBothWays(t *testing.T) {
	t.Parallel()
	q, ctx := embed(t), t.Context()
	gone := make(chan struct{})
	ok(t, q.Attend(ctx, "echo", func(ctx context.Context, request io.Reader, reply io.Writer) error {
		data, err := io.ReadAll(request)
		switch string(data) {
		case "fail":
			return errors.New("failed")
		case "wait":
			_, _ = reply.Write([]byte{0})
			<-ctx.Done()
			close(gone)
		}
		return errors.Join(err, store.Bytes(data)(reply))
	}))
	call := func(service string, data []byte) ([]byte, error) {
		reply, err := q.Call(ctx, service, store.Bytes(data))
		if err != nil {
			return nil, err
		}
		defer reply.Close()
		return io.ReadAll(reply)
	}
	for _, size := range []int{0, 1, 512 << 10, 9<<20 + 1} {
		if got, err := call("echo", randomBytes(size)); err != nil || !bytes.Equal(got, randomBytes(size)) {
			t.Errorf("%d bytes came back as %d, with %v", size, len(got), err)
		}
	}
	for service, request := range map[string]string{"echo": "fail", "absent": ""} {
		if _, err := call(service, []byte(request)); !errors.Is(err, ErrNoAnswer) {
			t.Errorf("%s gives %v", service, err)
		}
	}
	reply, err := q.Call(ctx, "echo", store.Bytes([]byte("wait")))
	ok(t, err)
	_, err = reply.Read(make([]byte, 1))
	ok(t, errors.Join(err, reply.Close()))
	<-gone
}
