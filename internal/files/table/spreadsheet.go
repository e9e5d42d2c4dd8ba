package table

import (
	"strconv"
	"strings"
)

// SpreadsheetText returns text as a CSV cell that no spreadsheet will run as a
// formula, by putting an apostrophe first where needed. Numbers are unchanged.
func SpreadsheetText(text string) string {
	trimmed := strings.TrimLeft(text, " ")
	if trimmed == "" || !strings.ContainsRune("=+-@\t\r\n", rune(trimmed[0])) {
		return text
	}
	if _, err := strconv.ParseFloat(trimmed, 64); err == nil {
		return text
	}
	return "'" + text
}
