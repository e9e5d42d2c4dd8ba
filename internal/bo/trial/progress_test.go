//go:build unix

package trial

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/pkg/bo"
)

func TestCurvesAndMetricsAreRead(t *testing.T) {
	pattern := regexp.MustCompile(`loss=(\S+)`)
	for _, c := range []struct {
		script  string
		options Options
		want    string
	}{
		{`echo '{"step": 0, "value": 3}'; echo text; echo '{"step": 5, "value": NaN}'; echo '{"step": 9, "value": 1}'`, Options{}, "complete 1 map[step:9] [{0 3} {9 1}]"},
		{`echo '{"step": 1, "value": 3}'; echo '{"step": 2, "value": 9}'; echo '{"step": 2, "value": 2}'; echo 1`, Options{}, "complete 1 map[] [{1 3} {2 2}]"},
		{`echo loss=3, >&2; echo loss=2 >&2`, Options{Pattern: pattern}, "complete 2 map[] [{1 3} {2 2}]"},
		{`echo '{"ms": 7}'; echo loss=3`, Options{Pattern: pattern, Needs: []string{"ms"}}, "complete 3 map[ms:7] [{1 3}]"},
		{`echo '{"step": 1, "a": 3, "b": 4}'`, Options{Objectives: []string{"a", "b"}}, "complete 3 map[b:4 step:1] [{1 3}]"},
		{`echo '{"a": 3, "b": "fast"}'`, Options{Objectives: []string{"a", "b"}}, `b is "fast", not a finite number`},
		{`echo '{"b": 3}'`, Options{Objectives: []string{"a", "b"}}, "has no member a"},
	} {
		c.options.Progress = func([]bo.Progress) {}
		r, err := Run(t.Context(), exec.Command("sh", "-c", c.script), c.options)
		if got := fmt.Sprintln(r.State, r.Value, r.Metrics, r.Curve, r.Error); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.script, got, err, c.want)
		}
	}
}

func TestAStoppedTrialKeepsOnlyItsSteadyMetrics(t *testing.T) {
	stop := make(chan struct{})
	options := Options{Needs: []string{"ms", "elapsed"}, Stop: stop, Progress: func(curve []bo.Progress) {
		if len(curve) == 2 {
			close(stop)
		}
	}}
	const script = `for s in 1 2; do echo "{\"step\": $s, \"value\": 1, \"ms\": 10.$s, \"elapsed\": $s}"; done; sleep 600`
	r, err := Run(t.Context(), exec.Command("sh", "-c", script), options)
	if got := fmt.Sprint(r.State, r.Metrics); err != nil || got != "stoppedmap[ms:10.2]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestALongCurveIsThinnedEvenly(t *testing.T) {
	w := newWatcher(Options{Objectives: []string{ValueName}})
	for step := 1.0; step <= 100_000; step++ {
		w.add(step, 1/step)
	}
	for i, p := range w.curve[1:] {
		if p.Step-w.curve[i].Step > 1000 {
			t.Fatalf("there is a gap before step %g", p.Step)
		}
	}
	if n := len(w.curve); n > mostReports || w.curve[2].Step != 3 || w.curve[n-1].Step != 100_000 {
		t.Errorf("%d reports, from %v to %v", n, w.curve[:3], w.curve[n-1])
	}
}
