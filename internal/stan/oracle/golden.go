package oracle

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

// An Answer is a log density followed by its gradient. It is empty for a rejection.
type Answer []float64

// Finite reports whether the point was accepted, with a finite value and gradient.
func (a Answer) Finite() bool {
	return len(a) > 0 && !slices.ContainsFunc(a, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// Distance returns the largest difference from want, each over max(1, |want|).
func (a Answer) Distance(want Answer) (worst float64) {
	if len(a) != len(want) || !a.Finite() || !want.Finite() {
		return math.Inf(1)
	}
	for i, w := range want {
		worst = max(worst, math.Abs(a[i]-w)/max(1, math.Abs(w)))
	}
	return worst
}

func (a Answer) String() string { return strings.Trim(fmt.Sprintf("%.15g", []float64(a)), "[]") }

func parseAnswer(text string) (Answer, error) {
	answer := Answer{}
	for field := range strings.FieldsSeq(text) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, err
		}
		answer = append(answer, x)
	}
	return answer, nil
}

// A .golden file has this heading and the peer's name and version, then a line
// for each case: its code, a tab and its answer.
const heading = "# answers, format 1, from "

func goldenPath(casesPath string) string { return strings.TrimSuffix(casesPath, ".cases") + ".golden" }

// ReadAnswers returns the stored answers to a .cases file, by code.
func ReadAnswers(casesPath string) (map[string]Answer, error) {
	path, answers := goldenPath(casesPath), map[string]Answer{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return answers, nil
	} else if err != nil {
		return nil, err
	}
	first, rest, _ := strings.Cut(string(data), "\n")
	if !strings.HasPrefix(first, heading) {
		return nil, fmt.Errorf("%s does not start with %q", path, heading)
	}
	for line := range strings.Lines(rest) {
		code, numbers, _ := strings.Cut(line, "\t")
		if answers[code], err = parseAnswer(numbers); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return answers, nil
}

// WriteAnswers stores the peer's answers to the cases of a .cases file.
func WriteAnswers(casesPath, peer string, cases []Case, answers map[string]Answer) error {
	text := []byte(heading + peer + "\n")
	for _, c := range cases {
		if answer, ok := answers[c.Code]; ok {
			text = fmt.Appendf(text, "%s\t%s\n", c.Code, answer)
		}
	}
	return os.WriteFile(goldenPath(casesPath), text, 0o644)
}
