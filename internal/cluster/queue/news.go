package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"
)

// A Topic carries news by plain publish and subscribe. News only saves time:
// whatever matters is in the records too.
type Topic string

const (
	// Work carries an [Offer].
	Work Topic = "bayesq.work"
	// Stop carries the id of a run that has ended or been cancelled.
	Stop Topic = "bayesq.stop"
	// StopTask carries the id of a task that its plan wants to end early.
	StopTask Topic = "bayesq.stop-task"

	// Workers and Services are the topics of a [Survey].
	Workers  Topic = "bayesq.survey"
	Services Topic = "bayesq.services"
)

// An Offer says whose task has just been queued.
type Offer struct{ Kind, Run string }

// RunTopic carries news of a run's tasks to its coordinator.
func RunTopic(run string) Topic { return Topic("bayesq.news." + run) }

// Announce sends value to whoever listens now.
func (q *Queue) Announce(topic Topic, value any) {
	if data, err := json.Marshal(value); err == nil {
		_ = q.conn.Publish(string(topic), data)
	}
}

// Listen calls hear, one call at a time, until stop is called.
func Listen[T any](q *Queue, topic Topic, hear func(T)) (stop func(), err error) {
	return subscribe(q, string(topic), func(value T, _ *nats.Msg) { hear(value) })
}

// Answer replies to every Survey on a topic until stop is called.
func Answer[Question, Reply any](q *Queue, topic Topic, reply func(Question) Reply) (stop func(), err error) {
	return subscribe(q, string(topic), func(question Question, message *nats.Msg) {
		go func() {
			if data, err := json.Marshal(reply(question)); err == nil {
				_ = message.Respond(data)
			}
		}()
	})
}

func subscribe[T any](q *Queue, subject string, hear func(T, *nats.Msg)) (func(), error) {
	subscription, err := q.conn.Subscribe(subject, func(message *nats.Msg) {
		var value T
		if json.Unmarshal(message.Data, &value) == nil {
			hear(value, message)
		}
	})
	return func() { _ = subscription.Unsubscribe() }, err
}

// surveyPatience is how long a survey waits for a first reply, once NATS has found someone to ask.
const surveyPatience = 3 * time.Second

// Survey returns the first reply, and those that come within wait of it.
func Survey[Reply any](ctx context.Context, q *Queue, topic Topic, question any, wait time.Duration) ([]Reply, error) {
	data, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	inbox, err := q.conn.SubscribeSync(q.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // only a closed connection fails
	if err := q.conn.PublishRequest(string(topic), inbox.Subject, data); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	var replies []Reply
	for {
		message, err := inbox.NextMsgWithContext(waiting)
		if err != nil {
			return replies, ctx.Err()
		}
		if replies == nil {
			defer time.AfterFunc(wait, cancel).Stop()
		}
		var reply Reply
		if json.Unmarshal(message.Data, &reply) == nil {
			replies = append(replies, reply)
		}
	}
}
