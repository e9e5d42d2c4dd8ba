package trial

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
)

const wantedForm = `print a number such as 0.25, or JSON such as {"value": 0.25}, as the last line, or set value_pattern`

// punctuation matches what a pattern such as loss=(\S+) takes in after the number, as in "loss=0.1," or
// "loss=0.1,acc=0.9". A comma before a digit stays, and is refused: "0,5" and "1,234" are not 0 and 1.
var punctuation = regexp.MustCompile(`[.,;:|)\]}]+$|[,;|][A-Za-z_].*`)

// readValue finds a trial's value and metrics in what the scanners have seen of its two streams.
func readValue(stdout, stderr *lineScanner, objectives []string) (value float64, metrics map[string]string, err error) {
	text := stdout.last
	switch {
	case stdout.pattern != nil:
		// The order of lines between two pipes is not known, so the first stream to match decides.
		text = stdout.match
		if !stdout.matched {
			text = stderr.match
		}
		if !stdout.matched && !stderr.matched {
			return 0, nil, fmt.Errorf("no line matches value_pattern %s; the last line was %q", stdout.pattern, stdout.excerpt(cmp.Or(stdout.last, stderr.last)))
		}
		text = punctuation.ReplaceAllString(text, "")
	case text == "":
		return 0, nil, errors.New("nothing on standard output; " + wantedForm)
	case strings.HasPrefix(text, "{"):
		if metrics, err = readObject(text); err != nil {
			return 0, nil, fmt.Errorf("the last line, %q, %w; %s", stdout.excerpt(text), err, wantedForm)
		}
		name := valueMember(metrics, objectives[0])
		if _, ok := metrics[name]; !ok && name != ValueName {
			return 0, metrics, fmt.Errorf("the last line, %q, has no member %s", stdout.excerpt(text), name)
		}
		text = metrics[name]
		delete(metrics, name)
	}
	value, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil && stdout.pattern != nil:
		return 0, nil, fmt.Errorf("value_pattern %s found %q, which is not a number; put the parentheses around the number alone", stdout.pattern, stdout.excerpt(text))
	case err != nil:
		return 0, metrics, fmt.Errorf("the last line, %q, gives no number; %s", stdout.excerpt(stdout.last), wantedForm)
	case math.IsNaN(value) || math.IsInf(value, 0):
		return 0, metrics, fmt.Errorf("the value is %s, not a finite number", text)
	}
	return value, metrics, nil
}

// ValueName names the objective of a study that names none.
const ValueName = "value"

// valueMember returns the member of an object that holds the first objective, for which value may stand.
func valueMember(members map[string]string, objective string) string {
	if members[objective] == "" && members[ValueName] != "" {
		return ValueName
	}
	return objective
}

// stringOrNonFinite matches the bare words that Python writes into JSON, and strings, so as to skip them.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// readObject returns the text of each member of a JSON object that is not null.
func readObject(line string) (map[string]string, error) {
	line = stringOrNonFinite.ReplaceAllStringFunc(line, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return strconv.Quote(match)
	})
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &members) != nil {
		return nil, errors.New("is not valid JSON")
	}
	if len(members) > limits.TrialMetrics {
		return nil, fmt.Errorf("has over %d metrics", limits.TrialMetrics)
	}
	texts := make(map[string]string)
	for name, raw := range members {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		if text != "" {
			texts[name] = text
		}
	}
	return texts, nil
}
