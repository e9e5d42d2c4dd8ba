package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Spellings gives one name to the cells that programs write differently for the same category: an accent
// that is composed or not, TRUE and true, and 3 and the 3.0 that pandas makes of it in a column with a gap.
// The name is the spelling that was met first. The zero value knows none.
type Spellings struct {
	names   map[string]string // by spelling
	ofPlain map[string]string // by plainSpelling
}

// NewSpellings returns Spellings under which each of these names stays itself.
func NewSpellings(names []string) *Spellings {
	s := new(Spellings)
	for _, name := range names {
		s.Name(name)
		s.names[name] = name
	}
	return s
}

// Name returns the name of a cell's category, which it adds if that is new.
func (s *Spellings) Name(cell string) string {
	if name, ok := s.names[cell]; ok {
		return name
	}
	if s.names == nil {
		s.names, s.ofPlain = map[string]string{}, map[string]string{}
	}
	cell = strings.Clone(cell) // which would otherwise keep its whole row in memory
	plain := plainSpelling(cell)
	if _, ok := s.ofPlain[plain]; !ok {
		s.ofPlain[plain] = cell
	}
	s.names[cell] = s.ofPlain[plain]
	return s.ofPlain[plain]
}

// Known is like Name, but returns a new category as it is, without adding it.
func (s *Spellings) Known(cell string) string {
	if name, ok := s.names[cell]; ok {
		return name
	}
	return cmp.Or(s.ofPlain[plainSpelling(cell)], cell)
}

func plainSpelling(cell string) string {
	if IsBoolean(cell) {
		return strings.ToLower(cell)
	}
	if whole, ok := strings.CutSuffix(cell, ".0"); ok && whole != "" && strings.Trim(whole, "-0123456789") == "" {
		return whole
	}
	return norm.NFC.String(cell)
}

// IsBoolean reports whether a cell is true or false, in any letter case.
func IsBoolean(cell string) bool {
	return len(cell) == len("true") && strings.EqualFold(cell, "true") || len(cell) == len("false") && strings.EqualFold(cell, "false")
}

// amount matches a number with its digits grouped, or with a sign of currency or a percent sign.
var amount = regexp.MustCompile(`^[-+−]?(\p{Sc} ?[-+]?\d[\d.,' ]*|\d[\d.,' ]*[ \x{a0}\x{202f}]?[\p{Sc}%]|[1-9]\d{0,2}([,.' ’]\d{3})+([.,]\d+)?)$`)

// IsAmount reports whether a cell was meant as a number, whether or not it can be read as one.
func IsAmount(cell string) bool { return IsNumber(cell) || amount.MatchString(cell) }

// dateLayouts are the forms of dates, months and times whose order as text is not their order in time.
var dateLayouts = func() []string {
	layouts := []string{"Jan", "January", "Jan 2006", "January 2006", "Jan-2006", "Jan-06", "1/2006", "2006-1"}
	for _, day := range []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "2.1.06", "1/2/2006", "2/1/2006", "1/2/06", "2/1/06", "1-2-2006", "2-1-2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "2Jan2006", "Jan 2, 2006", "January 2, 2006", "2006年1月2日",
	} {
		layouts = append(layouts, day, day+" 15:04", day+" 15:04:05", day+" 3:04 PM", day+" 3:04:05 PM")
	}
	return layouts
}()

// SortLevels sorts the distinct values of a column: dates by time, and other text by code point.
// It fails if they are dates whose order depends on whether the day or the month comes first.
func SortLevels(levels []string) error {
	slices.Sort(levels)
	var chosen []string
	for _, layout := range dateLayouts {
		sorted := sortedAsDates(levels, layout)
		if sorted == nil {
			continue
		}
		for i := range chosen {
			if chosen[i] != sorted[i] {
				return fmt.Errorf("either of the dates %q and %q could be the earlier; write dates as 2024-01-31", chosen[i], sorted[i])
			}
		}
		chosen = sorted
	}
	copy(levels, chosen)
	return nil
}

// sortedAsDates returns nil unless every level has the layout.
func sortedAsDates(levels []string, layout string) []string {
	times := map[string]time.Time{}
	for _, level := range levels {
		t, err := time.Parse(layout, level)
		if err != nil {
			return nil
		}
		times[level] = t
	}
	return slices.SortedStableFunc(slices.Values(levels), func(a, b string) int { return times[a].Compare(times[b]) })
}
