package faults

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A proxy stands between clients and a server, so that their connections can be cut.
type proxy struct {
	address string

	mu      sync.Mutex
	open    context.Context // ends when the connections are cut
	cutOpen context.CancelFunc
}

func startProxy(t clitest.T, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &proxy{address: listener.Addr().String()}
	p.open, p.cutOpen = context.WithCancel(context.Background())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, server)
		}
	}()
	return p
}

func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	p.mu.Lock()
	ctx, done := context.WithCancel(p.open)
	p.mu.Unlock()
	defer done()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(server, client); done() }()
	go func() { _, _ = io.Copy(client, server); done() }()
	<-ctx.Done()
}

// cut drops every connection, and refuses new ones for a while.
func (p *proxy) cut(d time.Duration) {
	p.cutOpen()
	time.Sleep(d)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open, p.cutOpen = context.WithCancel(context.Background())
}
