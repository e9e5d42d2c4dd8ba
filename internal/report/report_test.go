package report

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/report/plot"
)

func TestUsersTextStaysText(t *testing.T) {
	const text = `</title><img src=x>`
	p := &Page{Title: text, Subtitle: text, Verdict: text, Error: text, Notes: []string{text}}
	s := p.AddSection(text, text)
	s.AddFact(text, text)
	s.AddListing(text, text)
	s.AddFigure(text, text, plot.Ranking(text, []string{text}, []float64{1}))
	s.Table = NewGrid(text)
	s.Table.AddRow(true, text)
	var page strings.Builder
	if err := p.Write(&page); err != nil {
		t.Fatal(err)
	}
	if html := page.String(); strings.Contains(html, "<img") || !strings.Contains(html, "&lt;img") {
		t.Errorf("the text is markup, or absent, in\n%s", html)
	}
}

func TestTheStatusOverrulesAGoodVerdict(t *testing.T) {
	for _, c := range []struct {
		result  run.Result
		tone    Tone
		verdict string
		notes   []string
	}{
		{run.Result{}, Good, "Converged.", nil},
		{run.Result{Warnings: []string{"a gap", "a gap"}}, Caution, "Converged.", []string{"a gap"}},
		{run.Result{Status: run.Partial}, Caution, "The run is not finished", []string{"Converged."}},
		{run.Result{Status: run.Failed}, Bad, "The run failed", []string{"Converged."}},
	} {
		p := &Page{Tone: Good, Verdict: "Converged."}
		p.addStatus(c.result)
		if p.Tone != c.tone || !strings.HasPrefix(p.Verdict, c.verdict) || !slices.Equal(p.Notes, c.notes) {
			t.Errorf("%+v gave %+v", c.result, p)
		}
	}
}

func TestTheTimelineCountsAttempts(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }
	var p Page
	p.addTimeline([]run.Span{
		{Task: "a", Worker: "one", Started: at(0), Ended: at(2), End: "failed"},
		{Task: "b", Worker: "two", Started: at(1), Ended: at(4), End: task.Done},
		{Task: "a", Worker: "two", Started: at(4), Ended: at(5), End: task.Done},
		{Task: "still running", Worker: "one", Started: at(5)},
		{Task: "never started"},
	})
	want := []fact{{"tasks", "3"}, {"retries", "1"}, {"workers", "2"}, {"time in tasks", "6 s"}}
	if s := p.Sections[0]; !cmp.Equal(s.Facts, want) || s.Table.Rows != 1 {
		t.Errorf("got %v and %d setbacks, want %v and 1", s.Facts, s.Table.Rows, want)
	}
}

func TestNumbers(t *testing.T) {
	got := []string{Number(123456.7), Number(0.00123456), Number(math.NaN()), Count(999), Count(1234567), Percent(0.1234), Fixed(1.005e7, 2), Fixed(1, 2)}
	if diff := cmp.Diff([]string{"123457", "0.001235", "–", "999", "1,234,567", "12.3%", "10050000", "1.00"}, got); diff != "" {
		t.Error(diff)
	}
}
