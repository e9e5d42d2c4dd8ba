package progress

import (
	"math"
	"strings"
	"testing"
	"time"
)

func sampleBoard() *board {
	b, start := &board{chains: map[int]Chain{}}, time.Now()
	b.update(Stage{Title: "Counting", Done: 10e6, Total: 110e6, Unit: "B"}, start)
	b.update(Stage{Title: "Counting", Done: 30e6, Total: 110e6, Unit: "B"}, start.Add(4*time.Second))
	b.update(Chain{1, "sampling", 1000, 1000, 3, 0.25, "北京-1"}, start)
	b.update(Chain{2, "warm-up", 50, 200, 0, 0.125, "node\x1b[2J"}, start)
	b.update(Status("R-hat so far 1.03"), start)
	return b
}

func TestBoardFitsAnyTerminal(t *testing.T) {
	b := sampleBoard()
	b.update(Waiting("a worker that accepts the job. 北京-1 declines: no --allow-command matches"), time.Now())
	for width := 10; width < 140; width++ {
		for _, line := range b.lines(width, 24, plain) {
			if Width(line) > width || strings.ContainsAny(line, "\x1b\n") {
				t.Fatalf("at width %d: %q", width, line)
			}
		}
	}
	if lines := sampleBoard().lines(100, 5, plain); len(lines) > 4 || !strings.Contains(strings.Join(lines, "\n"), "chain 2") {
		t.Errorf("a low terminal shows %q", lines)
	}
}

func TestSpeedCountsOnlyThisProcess(t *testing.T) {
	if got, want := sampleBoard().summary(), "Counting: 27% 16s left 5 MB/s; chain 2: warm-up 50/200 0 divergent; R-hat so far 1.03"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLogGetsOccasionalPlainLines(t *testing.T) {
	for quiet, want := range map[bool]string{
		false: "Resuming.\nWaiting for a worker\nwarning: careful\ntrial  2/10  failed        best 0.5           x=1\n",
		true:  "Waiting for a worker\nwarning: careful\n",
	} {
		var log strings.Builder
		d := NewDisplay(&log, quiet)
		for _, event := range []Event{
			Note("Resuming."), Waiting("a worker"), Waiting("a worker"), Warning("careful"),
			Trial{1, 10, "complete", 0.5, 0.5, "x=0", LocalWorker}, Trial{2, 10, "failed", math.NaN(), 0.5, "x=1", LocalWorker},
		} {
			d.Show(event)
		}
		if !quiet {
			d.tick()
		}
		d.Close()
		if log.String() != want {
			t.Errorf("quiet %v: got %q, want %q", quiet, log.String(), want)
		}
	}
}

func TestTerminalRedrawsInPlaceBelowLinesThatStay(t *testing.T) {
	var screen strings.Builder
	d := NewDisplay(&screen, false)
	d.size = func() (int, int) { return 20, 24 }
	d.Show(Chain{Chain: 1, Phase: "warm-up", Total: 10})
	d.tick()
	d.Show(Note("hello"))
	d.Close()
	const row, erase = "chain 1  warm-up\n", "\r\x1b[1A\x1b[J"
	if want := row + erase + "hello\n" + row + erase + row + "\n"; screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}

func TestALineIsCutBetweenWords(t *testing.T) {
	for width, want := range map[int]string{24: "best 5.64183e-05 激活=中", 21: "best 5.64183e-05 …", 16: "best …", 3: "be…"} {
		if got := fit("best 5.64183e-05 激活=中", width); got != want {
			t.Errorf("in %d cells: got %q, want %q", width, got, want)
		}
	}
}
