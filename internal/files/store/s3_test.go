package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func write(ctx context.Context, s store.Store, name, text string) error {
	return store.Write(ctx, s, name, store.Durable, store.Bytes([]byte(text)))
}

// checkFaults gives each check a proxy of its own before the server.
func checkFaults(t *testing.T, bucket string) {
	for i, c := range []struct {
		name  string
		check func(t *testing.T, location string, proxy *clitest.S3Proxy)
	}{
		{"an outage is waited out", checkOutage},
		{"a long outage is not bad input", checkLongOutage},
		{"a read goes on from where it broke", checkBrokenReads},
		{"large blobs are joined by the server", checkJoining},
		{"a cancelled listing is an error", checkCancelledListing},
		{"holders take turns", checkTurns},
		{"a live holder keeps its lease through an outage", checkLeaseOutlastsOutage},
		{"a stalled holder replaces nothing of its successor's", checkFencing},
	} {
		t.Run(c.name, func(t *testing.T) {
			store.Hasten(t, time.Minute)
			c.check(t, fmt.Sprint(bucket, "/faults-", i), clitest.StartS3Proxy(t))
		})
	}
}

// loseAnswer carries out a request, and hangs up.
func loseAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func checkOutage(t *testing.T, location string, proxy *clitest.S3Proxy) {
	store.ShortenLease(t, 500*time.Millisecond) // so that renewals meet the faults too
	var calls atomic.Int64
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if n := calls.Add(1); n <= 20 || n%3 == 0 {
			clitest.SlowDown(w, r, server)
		} else if n%7 == 0 {
			loseAnswer(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	held, release, err := store.Hold(t.Context(), must(store.At(location)), "lock")
	ok(t, err)
	defer release()
	checkStore(t, held.Sub("run"), 1<<10)
}

func checkLongOutage(t *testing.T, location string, proxy *clitest.S3Proxy) {
	store.Hasten(t, 200*time.Millisecond)
	proxy.Inject(clitest.SlowDown)
	_, err := store.ReadInput(t.Context(), "data", location+"/data.json", 100)
	if err == nil || badinput.Is(badinput.Wrap(err)) || !strings.Contains(err.Error(), "503") {
		t.Errorf("got %v", err)
	}
	for _, args := range [][]string{
		{"mcmc", "sample", location + "/m.stan", "-o", t.TempDir()}, {"ngram", "train", location + "/text", "-o", t.TempDir()},
		{"bayes", "train", location + "/t.csv", "--label", "y", "-o", t.TempDir()}, {"probe", "-o", location}, {"report", location},
		{"bo", "run", "--function", "branin", "--history", location + "/t.csv", "-o", t.TempDir()}, {"probe", "--store", location, "-o", t.TempDir()},
		{"ngram", "perplexity", location}, {"bo", "ask", location}, {"bo", "tell", location, "1", "0"},
	} {
		if result := clitest.Run(t, args...); result.Code != 1 {
			t.Errorf("%v exits with %d: %s", args, result.Code, result.Stderr)
		}
	}
}

func checkBrokenReads(t *testing.T, location string, proxy *clitest.S3Proxy) {
	ctx, s, data := t.Context(), must(store.At(location)), make([]byte, 100_000)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	ok(t, write(ctx, s, "blob", string(data)))
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		whole := httptest.NewRecorder()
		server.ServeHTTP(whole, r)
		for name, values := range whole.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(whole.Code)
		_, _ = io.CopyN(w, whole.Body, 30_000) // the server hangs up on a body that is short
	})
	if got, err := store.ReadAll(ctx, s, "blob"); !bytes.Equal(got, data) {
		t.Errorf("read %d bytes, and %v", len(got), err)
	}
	r := must(s.Open(ctx, "blob", 5, 70_000))
	defer r.Close()
	ok(t, write(ctx, s, "blob", strings.Repeat("x", len(data))))
	if got, err := io.ReadAll(r); err == nil || !bytes.HasPrefix(data[5:], got) {
		t.Errorf("a read of a blob that was replaced gives %d bytes, and %v", len(got), err)
	}
}

func checkJoining(t *testing.T, location string, proxy *clitest.S3Proxy) {
	ctx, s := t.Context(), must(store.At(location))
	parts := [][]byte{bytes.Repeat([]byte("first"), 1<<20), []byte("last")}
	var blobs []store.Blob
	for i, part := range parts {
		blobs = append(blobs, must(store.WriteBlob(ctx, s, fmt.Sprint("part+", i), store.Volatile, store.Bytes(part))))
	}
	alone := must(store.WriteBlob(ctx, s, "smaller than a part", store.Volatile, store.Bytes(parts[0][:1<<20])))
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet {
			t.Errorf("%s was fetched", r.URL.Path)
		}
		server.ServeHTTP(w, r)
	})
	ok(t, store.Transfer(ctx, s, "whole", s, blobs...))
	ok(t, store.Transfer(ctx, s, "copy", s, alone))
	proxy.Inject(nil)
	if !bytes.Equal(must(store.ReadAll(ctx, s, "copy")), parts[0][:1<<20]) {
		t.Error("the copy has other bytes")
	}
	if !bytes.Equal(must(store.ReadAll(ctx, s, "whole")), bytes.Join(parts, nil)) {
		t.Error("the joined blob has other bytes")
	}
}

func checkCancelledListing(t *testing.T, location string, proxy *clitest.S3Proxy) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.FormValue("continuation-token") != "" {
			cancel()
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>more</NextContinuationToken><Contents><Key>a</Key></Contents></ListBucketResult>`)
	})
	if found, err := must(store.At(location)).List(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", found, err)
	}
}

// checkTurns has leases of full length, and few holders: SeaweedFS delays each conditional write
// that meets another by seconds, and a holder whose renewal waits for a whole lease is rightly replaced.
func checkTurns(t *testing.T, location string, _ *clitest.S3Proxy) {
	const holders = 4
	ctx, s := t.Context(), must(store.At(location))
	var all sync.WaitGroup
	for range holders {
		all.Go(func() {
			held, release, err := store.Hold(ctx, s, "lock")
			for errors.Is(err, store.ErrHeld) {
				held, release, err = store.Hold(ctx, s, "lock")
			}
			if err == nil {
				defer release()
				text, _ := store.ReadAll(ctx, held, "count")
				n, _ := strconv.Atoi(string(text))
				err = write(ctx, held, "count", strconv.Itoa(n+1))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if count := string(must(store.ReadAll(ctx, s, "count"))); count != strconv.Itoa(holders) {
		t.Errorf("%d holders counted to %s", holders, count)
	}
}

func checkLeaseOutlastsOutage(t *testing.T, location string, proxy *clitest.S3Proxy) {
	const lease = 2 * time.Second
	store.ShortenLease(t, lease)
	ctx, s := t.Context(), must(store.At(location))
	held, release, err := store.Hold(ctx, s, "lock")
	ok(t, err)
	defer release()
	proxy.Inject(clitest.SlowDown)
	time.AfterFunc(2*lease, func() { proxy.Inject(nil) })
	if _, _, err := store.Hold(ctx, s, "lock"); !errors.Is(err, store.ErrHeld) {
		t.Errorf("a second holder gets %v", err)
	}
	ok(t, write(ctx, held, "large", strings.Repeat("x", 17<<20)))
}

// checkFencing holds up the first holder's requests on their way, after every check that it can make itself.
func checkFencing(t *testing.T, location string, proxy *clitest.S3Proxy) {
	store.ShortenLease(t, 500*time.Millisecond)
	ctx := t.Context()
	first, release, err := store.Hold(ctx, must(store.At(location)), "lock")
	ok(t, err)
	ok(t, write(ctx, first, "old", "first"))
	var arrived sync.WaitGroup
	arrived.Add(2)
	onTheirWay, resume := make(chan struct{}), make(chan struct{})
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-onTheirWay:
			<-resume
		default:
			if !strings.HasSuffix(r.URL.Path, "/lock") {
				arrived.Done()
				<-resume
			}
		}
		server.ServeHTTP(w, r)
	})
	late := make(chan error, 2)
	for _, name := range []string{"old", "new"} {
		go func() { late <- write(ctx, first, name, "late") }()
	}
	arrived.Wait()
	close(onTheirWay)

	t.Setenv("AWS_ENDPOINT_URL", proxy.Server)
	second, releaseSecond, err := store.Hold(ctx, must(store.At(location)), "lock")
	if err == nil {
		defer releaseSecond()
		err = errors.Join(write(ctx, second, "old", "second"), write(ctx, second, "new", "second"))
	}
	close(resume)
	ok(t, err)
	for _, err := range []error{<-late, <-late, first.Delete(ctx, "old")} {
		if !errors.Is(err, store.ErrOusted) {
			t.Errorf("the first holder gets %v", err)
		}
	}
	release()
	for _, name := range []string{"old", "new"} {
		if got := string(must(store.ReadAll(ctx, second, name))); got != "second" {
			t.Errorf("%s holds %q", name, got)
		}
	}
	ok(t, write(ctx, second, "old", "again"))
}
