// Package shell writes commands for a user to paste into a POSIX shell.
package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns s as one word that the shell reads back unchanged.
func Quote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Command returns a command and its extra environment as one line.
func Command(argv []string, env map[string]string) string {
	var words []string
	if len(env) > 0 {
		words = append(words, "env")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, Quote(name+"="+env[name]))
	}
	for _, arg := range argv {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}
