package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Refusal is an answer of NATS that waiting does not cure. It names the setting to change.
type Refusal struct {
	Cause error
	// Remedy names the server's setting, in the words of its configuration file.
	Remedy string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("NATS refuses the job (%v): %s", r.Cause, r.Remedy)
}
func (r *Refusal) Unwrap() error { return r.Cause }

// JetStream's numbers for errors that the client library does not name.
const (
	codeAccountFull    = 10002
	codeNoPlacement    = 10005
	codeNoResources    = 10023
	codeNoMemory       = 10028
	codeNoStorage      = 10047
	codeStoreRefused   = 10077
	codeStreamTooLarge = 10122
)

// apiCode returns JetStream's number for an error, or 0.
func apiCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// settingRemedies holds, by JetStream's number, the errors that only a change of the server's configuration ends.
var settingRemedies = map[jetstream.ErrorCode]string{
	10026:              "raise the account's max_consumers; bayesq needs one for each kind of job",
	10027:              "raise the account's max_streams, or remove old jobs with `bayesq jobs rm`; bayesq needs one, and two for each job",
	10039:              "turn jetstream on for the account",
	10052:              "the server's limits do not allow bayesq's streams",
	10054:              "raise the max_msg_size of bayesq's streams",
	10065:              "another stream has taken subjects under bayesq.>; give bayesq an account of its own",
	10113:              "turn off the account's max_bytes_required, or give bayesq an account without it",
	10120:              "give the account JetStream limits for this number of --replicas",
	10121:              "raise max_ack_pending in the limits of the server or the account",
	codeStreamTooLarge: "raise the account's disk_max_stream_bytes, or give the job and its workers a --store",
}

const (
	permissions = "let the user publish and subscribe to bayesq.>, $JS.API.>, $JS.ACK.> and _INBOX.>"
	noRoom      = "its store is full. Raise max_file_store or the account's max_file, free its disk, or remove old jobs with `bayesq jobs rm`"
	noJetStream = "no JetStream answers. Turn it on or, behind a leaf node, name its domain in NATS_JS_DOMAIN. " +
		"A server also turns it off when it cannot write to its disk"

	// settlingTime is how long an answer must stand, if NATS also gives it while nodes start or elect a leader.
	settlingTime = 15 * time.Second
)

func isOutOfRoom(err error) bool {
	switch apiCode(err) {
	case codeAccountFull, codeNoResources, codeNoMemory, codeNoStorage:
		return true
	case codeNoPlacement:
		return strings.Contains(err.Error(), "storage")
	case codeStoreRefused:
		return strings.Contains(err.Error(), "maximum bytes") || strings.Contains(err.Error(), "no space")
	}
	return false
}

// isUnserved reports whether a request found no JetStream to go to.
func isUnserved(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled)
}

// refusalIn returns the refusal that an error of a call begun at start stands for, or nil if it is an outage.
// The refusal is final once the call has met nothing else for as long as patience.
func (q *Queue) refusalIn(err error, start time.Time) (_ *Refusal, patience time.Duration) {
	if remedy, ok := settingRemedies[apiCode(err)]; ok {
		return &Refusal{err, remedy}, 0
	}
	hasJetStream, _ := q.conn.ConnectedServerJetStream()
	switch denied := q.denied.Load(); {
	case errors.Is(err, nats.ErrMaxPayload):
		return &Refusal{err, fmt.Sprintf("its max_payload is %d bytes; raise it to 1MB, the default", q.conn.MaxPayload())}, 0
	case denied != nil && denied.at.After(start) && apiCode(err) == 0:
		return &Refusal{denied.err, permissions}, 0
	case isOutOfRoom(err) && q.conn.ConnectedClusterName() == "":
		return &Refusal{err, noRoom}, 0
	case errors.Is(err, errWriteDropped):
		return &Refusal{err, "its disk is full or has failed. Free some space, and restart it"}, 5 * time.Second
	case isOutOfRoom(err):
		return &Refusal{err, noRoom}, settlingTime
	case isUnserved(err):
		// A leaf node that has served this process is only cut off from its hub.
		if hasJetStream || !q.served.Load() {
			return &Refusal{err, noJetStream}, settlingTime
		}
	}
	return nil, 0
}

var errWriteDropped = errors.New("the server drops writes")

// send writes a message to its stream. A single server that cannot write to its disk gives no answer, ever after.
// That differs from slowness in that it still answers, at once, a later write whose condition fails.
func (q *Queue) send(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) error {
	_, err := q.js.Publish(ctx, subject, data, options...)
	if !errors.Is(err, context.DeadlineExceeded) || q.conn.ConnectedClusterName() != "" {
		return err
	}
	probe, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if _, answer := q.js.Publish(probe, subject, nil, jetstream.WithExpectLastSequence(math.MaxInt64)); apiCode(answer) == jetstream.JSErrCodeStreamWrongLastSequence {
		return errWriteDropped
	}
	return err
}

// A denial is a want of permission. The server tells of it apart from the request, which just times out.
type denial struct {
	err error
	at  time.Time
}

func (q *Queue) noteDenial(_ *nats.Conn, _ *nats.Subscription, err error) {
	// News and acknowledgements may be lost, and no request waits for them.
	harmless := func(subject string) bool { return strings.Contains(err.Error(), `"`+subject) }
	switch {
	case !errors.Is(err, nats.ErrPermissionViolation):
		return
	case !slices.ContainsFunc([]string{string(Work), string(Stop), string(RunTopic("")), string(Workers), string(Services), "$JS.ACK."}, harmless):
		q.denied.Store(&denial{err, time.Now()})
	}
	// Nothing else would tell why a worker or a service is never found.
	if q.options.Warn != nil && !q.warnedOfDenial.Swap(true) {
		q.options.Warn(fmt.Sprintf("%v; %s", err, permissions))
	}
}
