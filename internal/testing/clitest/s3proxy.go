package clitest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"time"
)

// An S3Fault handles a request in place of the server, to which it may pass it on.
type S3Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Delay is the fault of a server that is far away.
func Delay(d time.Duration) S3Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		time.Sleep(d)
		server.ServeHTTP(w, r)
	}
}

// SlowDown is the fault of a server that throttles every request.
func SlowDown(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	http.Error(w, "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>", http.StatusServiceUnavailable)
}

// An S3Proxy stands before the server of StartS3.
type S3Proxy struct {
	// Server is the URL behind the proxy.
	Server string
	// Calls counts the requests.
	Calls atomic.Int64
	fault atomic.Pointer[S3Fault]
}

// Inject applies a fault to the requests from now on, or none if it is nil.
func (p *S3Proxy) Inject(fault S3Fault) { p.fault.Store(&fault) }

// StartS3Proxy sends the stores that are opened from now on, here and in children, through a proxy.
func StartS3Proxy(t T) *S3Proxy {
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	must(t, err)
	server := httputil.NewSingleHostReverseProxy(target) // which keeps the Host that was signed
	server.Transport, server.ErrorLog = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}, log.New(io.Discard, "", 0)
	p := &S3Proxy{Server: target.String()}
	p.Inject(nil)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Calls.Add(1)
		if fault := *p.fault.Load(); fault != nil {
			fault(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	setEndpoint(t, front.URL)
	return p
}
