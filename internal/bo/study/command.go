package study

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/spell"
)

// braces matches a literal brace, a placeholder, or a brace that is neither.
var braces = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

// fill replaces each placeholder by what value returns for its name. Values are never scanned in turn.
func fill(text string, value func(name string) string) string {
	return braces.ReplaceAllStringFunc(text, func(match string) string {
		if len(match) == 1 || match == "{{" || match == "}}" {
			return match[:1]
		}
		return value(match[1 : len(match)-1])
	})
}

func placeholders(text string) (names []string) {
	fill(text, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

func checkPlaceholders(text string, known []string) error {
	const remedy = "write {{ and }} for literal braces"
	for _, name := range placeholders(text) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the placeholder {%s} has no parameter%s; there are %s; %s", name, spell.Hint(name, known), strings.Join(known, ", "), remedy)
		}
	}
	if slices.ContainsFunc(braces.FindAllString(text, -1), func(match string) bool { return len(match) == 1 }) {
		return fmt.Errorf("%q has a brace with no partner; %s", text, remedy)
	}
	return nil
}

// Fill returns the command and its extra environment, with values in place of the placeholders.
// Each argument stays one argument.
func (b *Spec) Fill(values map[string]string) (argv []string, env map[string]string) {
	value := func(name string) string { return values[name] }
	for _, arg := range b.Command {
		argv = append(argv, fill(arg, value))
	}
	env = make(map[string]string)
	for name, text := range b.Env {
		env[name] = fill(text, value)
	}
	return argv, env
}

// Uses reports whether the command or its environment has the named placeholder.
func (b *Spec) Uses(name string) bool {
	uses := func(text string) bool { return slices.Contains(placeholders(text), name) }
	for _, text := range b.PrivateEnv() {
		if uses(text) {
			return true
		}
	}
	return slices.ContainsFunc(b.Command, uses)
}

// FixedCommand returns the leading arguments that are the same in every trial.
func (b *Spec) FixedCommand() []string {
	argv, _ := b.Fill(nil)
	if i := slices.IndexFunc(b.Command, func(arg string) bool { return len(placeholders(arg)) > 0 }); i >= 0 {
		return argv[:i]
	}
	return argv
}

// LiteralCommand returns the command with a NUL, which no file's name has, for each placeholder.
func (b *Spec) LiteralCommand() (argv []string) {
	for _, arg := range b.Command {
		argv = append(argv, fill(arg, func(string) string { return "\x00" }))
	}
	return argv
}

func (b *Spec) placeholderNames() []string {
	return append(paramNames(b.Space()), TrialPlaceholder, TrialDirPlaceholder)
}

// Unplaced returns the parameters that have no placeholder, and so reach the command only in BAYESQ_PARAMS.
func (b *Spec) Unplaced() []string {
	return slices.DeleteFunc(paramNames(b.Space()), b.Uses)
}
