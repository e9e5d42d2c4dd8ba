package progress

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// cells treats characters of ambiguous width as narrow whatever the locale, as terminals do by default.
var cells = runewidth.Condition{StrictEmojiNeutral: true}

// Width returns the number of terminal cells that s fills.
func Width(s string) int { return cells.StringWidth(s) }

// Printable replaces the control characters in a user's text, so that it stays on its line and cannot drive the terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !unicode.IsControl(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		}
		return unicode.ReplacementChar
	}, s)
}

// fit shortens a line to a width by whole words, since a number that is cut reads as another.
func fit(text string, width int) string {
	if text = Printable(text); Width(text) <= width {
		return text
	}
	head := cells.Truncate(text, width-1, "")
	if end := strings.LastIndexByte(head, ' '); end > 0 {
		head = head[:end+1]
	}
	return head + "…"
}

// amount writes a count with three digits or so, as in "12.3 MB" or "4.56M n-grams".
func amount(n float64, unit string) string {
	prefix := ""
	for _, larger := range []string{"k", "M", "G", "T"} {
		if n < 999.5 {
			break
		}
		n, prefix = n/1000, larger
	}
	if unit == "B" {
		return fmt.Sprintf("%.3g %sB", n, prefix)
	}
	return fmt.Sprintf("%.3g%s %s", n, prefix, unit)
}

func roughly(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
