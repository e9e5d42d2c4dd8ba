package queue

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A call carries a stream of bytes to a coordinator service and another back, by plain messages, so that neither
// needs room in JetStream. The reader of a stream asks for each piece, a few at a time; nothing is sent again,
// and so a call that loses a message fails as a whole.
const (
	serviceSubjects = "bayesq.service."
	streamSubjects  = "bayesq.stream."

	// piecesInFlight hides the round trip to a distant service.
	piecesInFlight = 8
	// A writer with nothing to say sends an empty piece every keepAlive. Either end gives up after silence.
	keepAlive = time.Second
	silence   = 20 * time.Second

	numberHeader, endHeader = "Number", "End"
)

// ErrNoAnswer is the failure of a call whose other end is absent, or has gone.
var ErrNoAnswer = errors.New("the coordinator service does not answer")

// Call sends a service what request writes, and returns its reply, which the caller must close.
func (q *Queue) Call(ctx context.Context, service string, request func(io.Writer) error) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	ours, err := q.offer(ctx, func(_ context.Context, w io.Writer) error {
		err := request(w)
		if err != nil {
			cancel(err)
		}
		return err
	})
	if err != nil {
		cancel(nil)
		return nil, err
	}
	waiting, stop := context.WithTimeout(ctx, silence)
	defer stop()
	answer, err := q.conn.RequestWithContext(waiting, serviceSubjects+service, []byte(ours))
	if err != nil {
		defer cancel(nil)
		return nil, noAnswer(ctx)
	}
	return q.pull(ctx, string(answer.Data), func() { cancel(nil) })
}

func noAnswer(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return ErrNoAnswer
}

// Attend answers the calls to a service, each on a goroutine, until ctx ends. The context of handle also ends when its caller goes.
func (q *Queue) Attend(ctx context.Context, service string, handle func(ctx context.Context, request io.Reader, reply io.Writer) error) error {
	subscription, err := q.conn.Subscribe(serviceSubjects+service, func(call *nats.Msg) {
		ours, err := q.offer(ctx, func(ctx context.Context, reply io.Writer) error {
			request, err := q.pull(ctx, string(call.Data), func() {})
			if err != nil {
				return err
			}
			defer request.Close()
			return handle(ctx, request, reply)
		})
		if err == nil {
			_ = call.Respond([]byte(ours)) // if it is lost, the offer lapses
		}
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	}
	return err
}

// offer returns the token of a subject at which what fill writes can be pulled.
func (q *Queue) offer(ctx context.Context, fill func(context.Context, io.Writer) error) (string, error) {
	token := strings.TrimPrefix(nats.NewInbox(), nats.InboxPrefix)
	pulls, err := q.conn.SubscribeSync(streamSubjects + token)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	out := &outbox{ctx: ctx, limit: q.pieceBytes(), filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
	go func() { out.close(fill(ctx, out)) }()
	go func() {
		defer cancel()
		defer pulls.Unsubscribe() //nolint:errcheck // only a closed connection fails
		for number, ended := 0, false; ; number++ {
			waiting, stop := context.WithTimeout(ctx, silence)
			pull, err := pulls.NextMsgWithContext(waiting)
			stop()
			if err != nil || pull.Reply == "" {
				return
			}
			if ended {
				continue // the reader has asked ahead, and will say when it is done
			}
			// Behind a leaf node, the reader's server may allow less than ours.
			most, _ := strconv.Atoi(string(pull.Data))
			piece := out.next(max(most, 1))
			piece.Header.Set(numberHeader, strconv.Itoa(number))
			ended = piece.Header.Get(endHeader) != ""
			if pull.RespondMsg(piece) != nil {
				return
			}
		}
	}()
	return token, nil
}

// An outbox holds the next piece of a stream. A write waits while it is full.
type outbox struct {
	ctx             context.Context
	limit           int
	filled, emptied chan struct{}

	mu   sync.Mutex // guards the rest
	data []byte
	end  string
}

const endWhole, endBroken = "whole", "broken"

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (o *outbox) Write(p []byte) (written int, _ error) {
	for {
		o.mu.Lock()
		n := min(len(p)-written, o.limit-len(o.data))
		o.data = append(o.data, p[written:written+n]...)
		o.mu.Unlock()
		signal(o.filled)
		written += n
		if written == len(p) {
			return written, o.ctx.Err()
		}
		select {
		case <-o.emptied:
		case <-o.ctx.Done():
			return written, ErrNoAnswer
		}
	}
}

func (o *outbox) close(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.end = endWhole
	if err != nil {
		o.end = endBroken
	}
	signal(o.filled)
}

// next waits a while for data, and moves at most so many bytes into a message.
func (o *outbox) next(most int) *nats.Msg {
	select {
	case <-o.filled:
	case <-time.After(keepAlive):
	}
	// A writer in full flow fills the piece meanwhile.
	time.Sleep(time.Millisecond)
	o.mu.Lock()
	defer o.mu.Unlock()
	piece := &nats.Msg{Data: o.data, Header: nats.Header{endHeader: {o.end}}}
	o.data = nil
	if len(piece.Data) > most {
		piece.Data, o.data = piece.Data[:most], piece.Data[most:]
		piece.Header.Del(endHeader)
		signal(o.filled)
	}
	signal(o.emptied)
	return piece
}

// A puller reads a stream that was offered.
type puller struct {
	ctx     context.Context
	conn    *nats.Conn
	subject string
	pieces  *nats.Subscription
	closed  func()
	// most is the size of the largest piece that this end can take, in decimal.
	most []byte

	asked, got int
	rest       []byte
	end        string
}

func (q *Queue) pull(ctx context.Context, token string, closed func()) (io.ReadCloser, error) {
	pieces, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		closed()
		return nil, err
	}
	p := &puller{ctx: ctx, conn: q.conn, subject: streamSubjects + token, pieces: pieces, closed: closed, most: []byte(strconv.Itoa(q.pieceBytes()))}
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReader(p), p}, nil
}

func (p *puller) Read(buffer []byte) (int, error) {
	for len(p.rest) == 0 {
		switch p.end {
		case endWhole:
			return 0, io.EOF
		case endBroken:
			return 0, noAnswer(p.ctx)
		}
		p.receive()
	}
	n := copy(buffer, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func (p *puller) receive() {
	for ; p.asked < p.got+piecesInFlight; p.asked++ {
		_ = p.conn.PublishRequest(p.subject, p.pieces.Subject, p.most) // one that is lost shows as silence
	}
	waiting, stop := context.WithTimeout(p.ctx, silence)
	defer stop()
	piece, err := p.pieces.NextMsgWithContext(waiting)
	if err != nil || piece.Header.Get(numberHeader) != strconv.Itoa(p.got) {
		p.end = endBroken
		return
	}
	p.got++
	p.rest, p.end = piece.Data, piece.Header.Get(endHeader)
}

// Close tells the writer to stop.
func (p *puller) Close() error {
	defer p.closed()
	_ = p.conn.Publish(p.subject, nil) // else the writer gives up after a silence
	return p.pieces.Unsubscribe()
}
