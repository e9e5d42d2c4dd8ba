// Package spell suggests what a user meant by a name that is not known.
package spell

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxLength bounds the quadratic cost of comparing two names.
const maxLength = 100

// Nearest returns the candidate closest to word, ignoring letter case, or "" if
// none is within one edit per three letters. The first of equals wins.
func Nearest(word string, candidates []string) string {
	typed := []rune(strings.ToLower(word))
	if len(typed) > maxLength {
		return ""
	}
	best, limit := "", (len(typed)+1)/3
	for _, candidate := range candidates {
		known := []rune(strings.ToLower(candidate))
		if candidate == word || len(known) > len(typed)+limit || len(typed) > len(known)+limit {
			continue
		}
		if d := Distance(typed, known); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// Hint returns ` (did you mean "x"?)` to end a message with, or "".
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// Distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b (the optimal string alignment distance).
func Distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			substitute := old[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Twins returns a warning if two of a column's distinct values are most likely one,
// typed in two ways: in other letter case or Unicode form, or with a full stop.
func Twins(column string, values []string) (warning string, found bool) {
	seen := make(map[string]string, len(values))
	for _, value := range values {
		key := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(value)), ".")
		if other, ok := seen[key]; ok {
			both := fmt.Sprintf("%q and %q", other, value)
			if norm.NFC.String(other) == norm.NFC.String(value) { // which look the same unless escaped
				both = fmt.Sprintf("%+q and %+q", other, value)
			}
			return fmt.Sprintf("column %q has both %s, which count as different values", column, both), true
		}
		seen[key] = value
	}
	return "", false
}
