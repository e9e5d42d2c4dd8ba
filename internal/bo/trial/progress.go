package trial

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/pkg/bo"
)

const (
	// mostReports bounds a curve. Past it, every other report is dropped, but for the first few, which say most.
	mostReports, firstReports = 512, 16
	// A metric is steady if it stays within this share of its first value.
	steadyShare = 0.2
)

// A watcher follows a trial's lines for its curve, and for the metrics that the study needs.
type watcher struct {
	objective string
	needs     []string
	byPattern bool
	notify    func([]bo.Progress)

	mu    sync.Mutex // guards the rest, which the scanners of both streams write
	curve []bo.Progress
	// reports counts the steps, of which the curve has one in each stride, and the last.
	reports, stride int
	stdoutMatched   bool
	first, latest   map[string]string
}

func newWatcher(o Options) *watcher {
	needs := slices.DeleteFunc(slices.Concat(o.Objectives[1:], o.Needs), func(name string) bool { return name == o.Objectives[0] })
	return &watcher{
		objective: o.Objectives[0], needs: needs, byPattern: o.Pattern != nil, notify: o.Progress, stride: 1,
		first: make(map[string]string), latest: make(map[string]string),
	}
}

// Number returns the number that text spells, or NaN. True and false are 1 and 0.
func Number(text string) float64 {
	text = strings.TrimSpace(text)
	if v, err := strconv.ParseFloat(text, 64); err == nil {
		return v
	}
	if i := slices.Index([]string{"false", "true"}, strings.ToLower(text)); i >= 0 {
		return float64(i)
	}
	return math.NaN()
}

func (w *watcher) object(line string) {
	if len(w.needs) == 0 && !strings.Contains(line, `"step"`) {
		return
	}
	members, _ := readObject(line) // a line that is no JSON has no members
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range w.needs {
		if text, ok := members[name]; ok {
			if _, seen := w.first[name]; !seen {
				w.first[name] = text
			}
			w.latest[name] = text
		}
	}
	if step, ok := members["step"]; ok && !w.byPattern {
		w.add(Number(step), Number(members[valueMember(members, w.objective)]))
	}
}

// matchOnStdout takes over from standard error, as it does for the trial's value.
func (w *watcher) matchOnStdout(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stdoutMatched {
		w.stdoutMatched, w.curve, w.reports, w.stride = true, nil, 0, 1
	}
	w.add(float64(w.reports+1), Number(punctuation.ReplaceAllString(text, "")))
}

func (w *watcher) matchOnStderr(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stdoutMatched {
		w.add(float64(w.reports+1), Number(punctuation.ReplaceAllString(text, "")))
	}
}

// add extends the curve. The caller holds the lock.
func (w *watcher) add(step, value float64) {
	if math.IsNaN(step+value) || math.IsInf(step+value, 0) {
		return
	}
	if w.reports%w.stride != 0 && len(w.curve) > firstReports {
		w.curve = w.curve[:len(w.curve)-1]
	}
	w.reports++
	w.curve = bo.Extend(w.curve, bo.Progress{Step: step, Value: value})
	if len(w.curve) > mostReports {
		kept := w.curve[:firstReports]
		for i := firstReports; i < len(w.curve); i += 2 {
			kept = append(kept, w.curve[i])
		}
		w.curve, w.stride = kept, 2*w.stride
	}
	if w.notify != nil {
		w.notify(w.curve)
	}
}

// steadyMetrics returns the metrics of a trial that was stopped which would have been much the same at its end.
// Others, such as the time so far, would mislead the search.
func (w *watcher) steadyMetrics() map[string]string {
	steady := make(map[string]string)
	for name, text := range w.latest {
		if first := Number(w.first[name]); math.Abs(Number(text)-first) <= steadyShare*math.Abs(first) {
			steady[name] = text
		}
	}
	return steady
}

// complete adds to the metrics of a trial's last line those that the study needs from earlier ones.
func (w *watcher) complete(metrics map[string]string) (map[string]string, error) {
	for _, name := range w.needs {
		text, ok := w.latest[name]
		if !ok {
			return metrics, fmt.Errorf(`the job names %s, which is no parameter, and no JSON line has it; print a line such as {"%s": 0.25, "%s": 12}`, name, w.objective, name)
		}
		if v := Number(text); math.IsNaN(v) || math.IsInf(v, 0) {
			return metrics, fmt.Errorf("%s is %.40q, not a finite number", name, text)
		}
		if metrics == nil {
			metrics = make(map[string]string)
		}
		metrics[name] = text
	}
	return metrics, nil
}
