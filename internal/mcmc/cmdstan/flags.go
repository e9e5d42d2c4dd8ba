package cmdstan

import (
	"fmt"
	"slices"
	"strings"
)

// flags is the command line of stanc or stansummary.
type flags struct {
	values map[string][]string // by the long name; a switch has one empty value
	files  []string
}

// parseFlags reads --name=VALUE, --name VALUE and switches. short maps flags such as -s to their long names.
func parseFlags(args, valued, switches []string, short map[string]string) (flags, error) {
	f := flags{values: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			f.files = append(f.files, args[i])
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if long, ok := short[name]; ok {
			name = long
		}
		switch {
		case slices.Contains(switches, name):
		case !slices.Contains(valued, name):
			return f, fmt.Errorf("bayesq cannot honour %s. Leave it out; it takes --%s", args[i], strings.Join(slices.Concat(valued, switches), ", --"))
		case !hasValue && i+1 == len(args):
			return f, fmt.Errorf("%s needs a value", args[i])
		case !hasValue:
			i++
			value = args[i]
		}
		f.values[name] = append(f.values[name], value)
	}
	return f, nil
}

func (f flags) has(name string) bool { return f.values[name] != nil }

// last returns the value of a flag, or "". cmdstanr quotes some for a shell even where there is none.
func (f flags) last(name string) string {
	if !f.has(name) {
		return ""
	}
	return unquote(f.values[name][len(f.values[name])-1])
}

// list returns all the values of a flag, split at commas.
func (f flags) list(name string) (items []string) {
	for _, value := range f.values[name] {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, unquote(strings.TrimSpace(item)))
		}
	}
	return items
}

func unquote(text string) string {
	if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1]
	}
	return text
}
