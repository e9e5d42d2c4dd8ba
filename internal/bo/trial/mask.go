package trial

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// A text shorter than leastSecret, such as 1 or yes, stands all over any log and gives nothing away.
	leastSecret = 4
	// One shorter than longSecret is masked only as a word, so that 1000 leaves 0.10003 alone.
	longSecret = 8
	// heldBytes is how much of a line without an end is held back from a stream.
	heldBytes = 64 << 10
)

// A Mask replaces the values of environment variables by ${NAME}. The nil Mask changes nothing.
type Mask struct {
	secrets []secret // the longest first, since it may hold a shorter one
}

type secret struct{ text, name string }

// NewMask returns the mask for each line of the values, by name, both as it is and as a quoted string would have it.
func NewMask(env map[string]string) *Mask {
	var secrets []secret
	for _, name := range slices.Sorted(maps.Keys(env)) {
		for _, line := range strings.FieldsFunc(env[name], func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); len(line) >= leastSecret {
				quoted := strconv.Quote(line)
				secrets = append(secrets, secret{line, name}, secret{quoted[1 : len(quoted)-1], name})
			}
		}
	}
	if secrets == nil {
		return nil
	}
	slices.SortStableFunc(secrets, func(a, b secret) int { return cmp.Compare(len(b.text), len(a.text)) })
	return &Mask{slices.Compact(secrets)}
}

// Apply returns text without the secrets.
func (m *Mask) Apply(text string) string {
	if m == nil {
		return text
	}
	for _, s := range m.secrets {
		text = s.replaceIn(text)
	}
	return text
}

func (s secret) replaceIn(text string) string {
	var masked strings.Builder
	copied := 0
	for from := 0; ; {
		i := strings.Index(text[from:], s.text)
		if i < 0 {
			return masked.String() + text[copied:]
		}
		start, end := from+i, from+i+len(s.text)
		from = start + 1
		if len(s.text) >= longSecret || !inWord(text, start-1, -1) && !inWord(text, end, 1) {
			masked.WriteString(text[copied:start] + "${" + s.name + "}")
			copied, from = end, end
		}
	}
}

// inWord reports whether a word or a number goes on at text[i], in the given direction.
func inWord(text string, i, direction int) bool {
	is := func(i int, low, high byte) bool { return i >= 0 && i < len(text) && text[i] >= low && text[i] <= high }
	return is(i, '0', '9') || is(i, 'a', 'z') || is(i, 'A', 'Z') || is(i, '.', '.') && is(i+direction, '0', '9')
}

// Result returns r without the secrets. Metrics that are numbers are the trial's results, and stay.
func (m *Mask) Result(r Result) Result {
	r.Error, r.Metrics = m.Apply(r.Error), maps.Clone(r.Metrics)
	for name, text := range r.Metrics {
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			r.Metrics[name] = m.Apply(text)
		}
	}
	return r
}

// A maskedStream passes whole lines on, so that no secret is split between two writes.
type maskedStream struct {
	mask *Mask
	out  io.Writer
	held []byte
}

func (s *maskedStream) Write(p []byte) (int, error) {
	if s.mask == nil {
		return s.out.Write(p)
	}
	s.held = append(s.held, p...)
	end := bytes.LastIndexAny(s.held, "\r\n") + 1
	if longest := len(s.mask.secrets[0].text); len(s.held)-end > heldBytes+longest {
		s.held = []byte(s.mask.Apply(string(s.held)))
		end = max(len(s.held)-longest, 0)
	}
	return len(p), s.pass(end)
}

// pass writes the first n bytes that are held.
func (s *maskedStream) pass(n int) error {
	_, err := io.WriteString(s.out, s.mask.Apply(string(s.held[:n])))
	s.held = append(s.held[:0], s.held[n:]...)
	return err
}
