package trial

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/bayesq/bayesq/internal/base/limits"
)

// A clip keeps the start and the end of a stream of any length. It is safe for concurrent writers.
type clip struct {
	headLimit, tailLimit int
	live                 io.Writer

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (c *clip) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live != nil {
		_, _ = c.live.Write(p) // a copy for watching is not worth a trial
	}
	c.total += int64(len(p))
	n := min(len(p), c.headLimit-len(c.head))
	c.head, c.tail = append(c.head, p[:n]...), append(c.tail, p[n:]...)
	if len(c.tail) > 2*c.tailLimit {
		c.tail = append(c.tail[:0], c.end()...)
	}
	return len(p), nil
}

func (c *clip) end() []byte { return c.tail[max(len(c.tail)-c.tailLimit, 0):] }

func (c *clip) bytes() []byte {
	var gap []byte
	if dropped := c.total - int64(len(c.head)+len(c.end())); dropped > 0 {
		gap = fmt.Appendf(nil, "\n[bayesq left out %d bytes here]\n", dropped)
	}
	return slices.Concat(c.head, gap, c.end())
}

// A lineScanner remembers the last line of a stream that is not blank, and the last match of a pattern.
// A carriage return ends a line too, as progress bars use it.
type lineScanner struct {
	pattern *regexp.Regexp
	// onMatch and onObject are given each match of the pattern, and each line that may be a JSON object.
	onMatch, onObject func(text string)
	mask              *Mask
	partial           []byte

	last    string
	match   string
	matched bool
}

func (s *lineScanner) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			s.extend(rest)
			break
		}
		s.extend(rest[:end])
		s.endLine()
		rest = rest[end+1:]
	}
	return len(p), nil
}

// extend lets a line grow to one byte past the limit, which marks it as too long.
func (s *lineScanner) extend(p []byte) {
	s.partial = append(s.partial, p[:min(len(p), limits.TrialLine+1-len(s.partial))]...)
}

func (s *lineScanner) endLine() {
	line := strings.TrimSpace(printable(string(s.partial)))
	if len(s.partial) > limits.TrialLine {
		line = fmt.Sprintf("[a line of over %d bytes]", limits.TrialLine)
	} else if s.pattern != nil {
		for _, groups := range s.pattern.FindAllStringSubmatch(line, -1) {
			s.match, s.matched = groups[len(groups)-1], true
			s.onMatch(s.match)
		}
	}
	if s.onObject != nil && strings.HasPrefix(line, "{") {
		s.onObject(line)
	}
	s.partial = s.partial[:0]
	if line != "" {
		s.last = line
	}
}

var terminalCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// printable drops colours, byte order marks and other codes that would act on the user's terminal.
func printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = terminalCode.ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r == '\uFEFF' || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// excerpt makes a line fit for a message. It masks before it cuts, which might leave half a secret.
func (s *lineScanner) excerpt(line string) string {
	const most = 200
	line = s.mask.Apply(line)
	if runes := []rune(line); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return line
}
