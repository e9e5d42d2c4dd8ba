package coordinator

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/plan"
)

func TestAPlanHearsATaskAndEndsItEarly(t *testing.T) {
	s := newScript(t)
	s.task = func(ctx context.Context, a plan.Attempt, _ step) (step, error) {
		for {
			a.Send(7)
			select {
			case <-a.StopAsked():
				return step{N: 1}, nil
			case <-ctx.Done():
				return step{}, ctx.Err()
			case <-time.After(5 * time.Millisecond):
			}
		}
	}
	s.plan = func(ctx context.Context, r *plan.Run) error {
		future, heard := s.submit(r, "endless", step{}), make(chan string, 1)
		future.Task().Listen(func(sent json.RawMessage) {
			select {
			case heard <- string(sent):
			default:
			}
		})
		if sent := <-heard; sent != "7" {
			t.Errorf("heard %s, want 7", sent)
		}
		future.Task().AskToStop()
		out, err := future.Wait(ctx)
		if out.N != 1 {
			t.Errorf("the stopped task gave %+v", out)
		}
		return err
	}
	require(t, s.execute(t.Context()))
}
