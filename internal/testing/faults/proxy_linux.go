package faults

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// A proxy stands between clients and a server, so that their connections can be delayed and cut.
type proxy struct {
	address string
	delay   time.Duration // each way

	mu      sync.Mutex
	open    context.Context // ends when the connections are cut
	cutOpen context.CancelFunc
}

func startProxy(t clitest.T, server string) *proxy { return startProxyOn(t, "127.0.0.1", server, 0) }

func startProxyOn(t clitest.T, host, server string, delay time.Duration) *proxy {
	listener, err := net.Listen("tcp", host+":0")
	check(t, err)
	p := &proxy{address: listener.Addr().String(), delay: delay}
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
	go func() { p.carry(server, client); done() }()
	go func() { p.carry(client, server); done() }()
	<-ctx.Done()
}

// carry passes each read on after the delay, and reads on meanwhile, as a long wire does.
func (p *proxy) carry(to io.Writer, from io.Reader) {
	type packet struct {
		due  time.Time
		data []byte
	}
	wire := make(chan packet, 256)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			wire <- packet{time.Now().Add(p.delay), bytes.Clone(buffer[:n])}
			if err != nil {
				return
			}
		}
	}()
	for sent := range wire {
		time.Sleep(time.Until(sent.due))
		_, _ = to.Write(sent.data) // the reader of that connection ends the relay
	}
}

// cut drops every connection, and refuses new ones for a while.
func (p *proxy) cut(d time.Duration) {
	p.cutOpen()
	time.Sleep(d)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open, p.cutOpen = context.WithCancel(context.Background())
}
