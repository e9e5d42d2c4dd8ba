package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	redrawEvery = 100 * time.Millisecond
	// A log gets its first line of progress after firstLine, and then ever fewer, down to one each lastLine.
	firstLine = 5 * time.Second
	lastLine  = 2 * time.Minute
	// alignedTrial is the width under which a trial's line has no room for padding.
	alignedTrial = 60
)

// A Display shows events: redrawn in place on a terminal, and elsewhere as an occasional plain line.
type Display struct {
	out   io.Writer
	quiet bool
	// size is nil unless out is a terminal.
	size  func() (width, height int)
	paint painter
	// listener, if set, takes every event, and nothing is shown.
	listener func(Event)

	mu        sync.Mutex // guards the fields below, and writing to out
	board     board
	drawn     int // the lines of the board that are on the screen
	timer     *time.Timer
	interval  time.Duration
	lastTrial string
	warned    []Warning
	closed    bool
}

// NewDisplay returns a display on out. A quiet one shows only warnings, and what the job is waiting for.
func NewDisplay(out io.Writer, quiet bool) *Display {
	d := &Display{out: out, quiet: quiet, paint: plain, board: board{chains: map[int]Chain{}}, interval: firstLine}
	if f, ok := out.(*os.File); ok && !quiet && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(f) {
		d.interval = redrawEvery
		d.size = func() (int, int) {
			if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 1 {
				return width - 1, height
			}
			return 79, 24
		}
		if os.Getenv("NO_COLOR") == "" {
			d.paint = coloured
		}
	}
	return d
}

// NewListener returns a display that shows nothing, but passes each event on, one at a time.
func NewListener(listener func(Event)) *Display { return &Display{listener: listener} }

// Show takes an event from any goroutine.
func (d *Display) Show(event Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	if d.listener != nil {
		d.listener(event)
		return
	}
	if waiting, ok := event.(Waiting); ok && d.size == nil && waiting != "" && waiting != d.board.waiting {
		d.print(Printable(waiting.text()))
	}
	d.board.update(event, time.Now())
	switch event := event.(type) {
	case Warning:
		// A detached job's come from the check here, from its service, and from its result.
		if !slices.Contains(d.warned, event) {
			d.warned = append(d.warned, event)
			d.print(d.paint(yellow, "warning:") + " " + string(event))
		}
	case Note:
		if !d.quiet {
			d.print(Printable(string(event)))
		}
	case Trial:
		d.lastTrial = Printable(event.text())
		if d.size != nil {
			line := d.lastTrial
			width, _ := d.size()
			if width < alignedTrial {
				line = strings.Join(strings.Fields(line), " ")
			}
			d.print(d.paint(trialColour(event), fit(line, width)))
		}
	}
	if d.timer == nil && !d.quiet {
		d.timer = time.AfterFunc(d.interval, d.tick)
	}
}

// Write shows a line as a Note.
func (d *Display) Write(line []byte) (int, error) {
	d.Show(Note(strings.TrimSuffix(string(line), "\n")))
	return len(line), nil
}

func (d *Display) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timer = nil
	if d.closed {
		return
	}
	if d.size != nil {
		d.draw("", true)
		return
	}
	if line := strings.Trim(d.lastTrial+"; "+d.board.summary(), "; "); line != "" {
		d.print(line)
		d.lastTrial, d.interval = "", min(2*d.interval, lastLine)
	}
}

// print writes a line that stays, above the board.
func (d *Display) print(line string) { d.draw(line+"\n", d.drawn > 0) }

// draw writes text in the board's place, and then the board if it is wanted, in one write.
func (d *Display) draw(text string, withBoard bool) {
	var frame strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	frame.WriteString(text)
	d.drawn = 0
	if withBoard {
		width, height := d.size()
		for _, line := range d.board.lines(width, height, d.paint) {
			frame.WriteString(line + "\n")
			d.drawn++
		}
	}
	fmt.Fprint(d.out, frame.String())
}

// Close leaves the final state of the bars on the screen, if they were ever drawn.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.timer != nil {
		d.timer.Stop()
	}
	if d.drawn > 0 {
		d.board.status, d.board.waiting = "", ""
		d.draw("", true)
		fmt.Fprintln(d.out)
	}
}

// A colour is an ANSI graphic rendition.
type colour string

const (
	normal colour = "0"
	faint  colour = "2"
	green  colour = "32"
	yellow colour = "33"
	blue   colour = "34"
)

type painter func(colour, string) string

func plain(_ colour, text string) string    { return text }
func coloured(c colour, text string) string { return "\x1b[" + string(c) + "m" + text + "\x1b[0m" }

func trialColour(t Trial) colour {
	switch {
	case t.State != "complete":
		return yellow
	case t.Value == t.Best:
		return green
	}
	return normal
}
