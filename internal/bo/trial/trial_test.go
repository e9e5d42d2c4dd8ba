//go:build unix

package trial

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestValueIsReadOrTheCauseNamed(t *testing.T) {
	for _, c := range []struct {
		script, pattern string
		value           float64
		metrics         map[string]string
		problem         string
	}{
		{script: `printf 'epoch 1\r\n -1.5e-3 \r\n\n'; echo 9 >&2`, value: -1.5e-3},
		{script: `printf '10%%\r\033[32m7\033[0m'`, value: 7},
		{script: `echo '{"value": 2, "a": NaN, "b": "NaN x", "c": null}'`, value: 2, metrics: map[string]string{"a": "NaN", "b": "NaN x"}},
		{script: `echo loss=3; echo loss=2 loss=1; echo done`, pattern: `loss=(\S+)`, value: 1},
		{script: `echo loss=4 >&2`, pattern: `loss=(\S+)`, value: 4},
		{script: `echo done`, pattern: `loss=(\S+)`, problem: `the last line was "done"`},
		{script: `echo loss=0.1, acc=0.9`, pattern: `loss=(\S+)`, value: 0.1},
		{script: `echo loss=0.1,acc=0.9`, pattern: `loss=(\S+)`, value: 0.1},
		{script: `echo '[loss=1e-3].'`, pattern: `loss=(\S+)`, value: 1e-3},
		{script: `echo loss=0,5,`, pattern: `loss=(\S+)`, problem: `found "0,5"`},
		{script: `echo loss=4k`, pattern: `loss=(\S+)`, problem: `found "4k"`},
		{script: `echo loss: 3`, problem: `"loss: 3", gives no number; print a number`},
		{script: `echo 0,5`, problem: `"0,5", gives no number`},
		{script: `echo "{'value': 1}"`, problem: "not valid JSON"},
		{script: `echo nan`, problem: "not a finite number"},
		{script: `true`, problem: "nothing on standard output"},
		{script: `echo 1; echo out of memory >&2; exit 3`, problem: "exit status 3: out of memory"},
	} {
		var options Options
		if c.pattern != "" {
			options.Pattern = regexp.MustCompile(c.pattern)
		}
		report, err := Run(t.Context(), exec.Command("sh", "-c", c.script), options)
		if err != nil || report.Value != c.value || (report.State == Complete) != (c.problem == "") ||
			!strings.Contains(report.Error, c.problem) || !cmp.Equal(report.Metrics, c.metrics, cmpopts.EquateEmpty()) {
			t.Errorf("%s: got %+v, %v", c.script, report.Result, err)
		}
	}
}

// Every process of the command holds a pipe open, so its end shows that all have gone.
func TestNothingOutlivesATrial(t *testing.T) {
	for _, c := range []struct {
		name, script    string
		timeout, cancel time.Duration
		want            State
	}{
		{"timeout", `trap '' TERM; sleep 600 & wait`, 300 * time.Millisecond, time.Hour, TimedOut},
		{"child left behind", `sleep 600 & echo 1`, 0, time.Hour, Complete},
		{"cancelled", `sleep 600 & wait`, 0, 300 * time.Millisecond, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), c.cancel)
			defer cancel()
			cmd := exec.Command("sh", "-c", c.script)
			cmd.ExtraFiles = []*os.File{w}
			report, err := Run(ctx, cmd, Options{Timeout: c.timeout})
			if report.State != c.want || (err != nil) != (c.want == "") {
				t.Errorf("got %+v, %v", report.Result, err)
			}
			err = errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(time.Minute)))
			if _, readErr := io.ReadAll(r); errors.Join(err, readErr, r.Close()) != nil {
				t.Errorf("a process lives on: %v, %v", err, readErr)
			}
		})
	}
}

// onOutput calls itself at each write.
type onOutput func()

func (f onOutput) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestATrialTerminatedWithItsWorkerHasNotFailed(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`echo; kill $$`, `echo; exit 143`} {
		ctx, cancel := context.WithCancel(t.Context())
		stopWorkerSoon := onOutput(func() { time.AfterFunc(grace/20, cancel) })
		if report, err := Run(ctx, exec.Command("sh", "-c", script), Options{Live: stopWorkerSoon}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %+v, %v", script, report.Result, err)
		}
		cancel()
	}
	if report, err := Run(t.Context(), exec.Command("sh", "-c", `kill $$`), Options{}); err != nil || report.State != Failed {
		t.Errorf("terminated alone: got %+v, %v", report.Result, err)
	}
}

func TestLongLogKeepsBothEnds(t *testing.T) {
	c := &clip{headLimit: 3, tailLimit: 2}
	for _, piece := range []string{"ab", "cdefghi", "j", "k"} {
		_, _ = c.Write([]byte(piece))
	}
	if got, want := string(c.bytes()), "abc\n[bayesq left out 6 bytes here]\njk"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
