package study

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/shell"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/pkg/bo"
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
	i := slices.IndexFunc(b.Command, func(arg string) bool { return len(placeholders(arg)) > 0 })
	switch {
	case i < 0:
		return argv
	case b.isOptionOf(i):
		return argv[:i-1]
	}
	return argv[:i]
}

// isOptionOf reports whether argument i is a placeholder alone, after an option of the same name, as in --lr {lr}.
func (b *Spec) isOptionOf(i int) bool {
	names := placeholders(b.Command[i])
	plain := strings.NewReplacer("-", "", "_", "", ".", "").Replace
	return i > 1 && len(names) == 1 && b.Command[i] == "{"+names[0]+"}" &&
		strings.HasPrefix(b.Command[i-1], "-") && strings.EqualFold(plain(b.Command[i-1]), plain(names[0]))
}

// Dangling returns an option that would be left without its argument where a conditional parameter is inactive, and that parameter.
func (b *Spec) Dangling() (option, param string, found bool) {
	for i := 1; i < len(b.Command); i++ {
		before := b.Command[i-1]
		if !strings.HasPrefix(before, "-") || before == "--" || strings.ContainsAny(before, "={") || strings.HasPrefix(b.Command[i], "-") || b.isOptionOf(i) {
			continue
		}
		for _, p := range b.Space() {
			if p.When != nil && p.Type != bo.Flag && slices.Contains(placeholders(b.Command[i]), p.Name) {
				return before, p.Name, true
			}
		}
	}
	return "", "", false
}

// An Invocation is the command and the environment of one trial, with their placeholders, and the text for each of those.
type Invocation struct {
	Command     []string
	Env, Values map[string]string
}

// Invocation leaves out whatever holds the placeholder of an inactive parameter, and flags that are off.
func (s *Study) Invocation(point bo.Point) Invocation {
	in := Invocation{Env: s.Spec.PrivateEnv(), Values: s.Values(point)}
	var inactive, off []string
	for j, p := range s.Space {
		switch {
		case p.Type == bo.Flag && point[j] == 1:
			in.Values[p.Name] = "--" + p.Name
		case p.Type == bo.Flag:
			in.Values[p.Name], off = "", append(off, "{"+p.Name+"}")
		case !bo.IsActive(point[j]):
			inactive = append(inactive, p.Name)
		}
	}
	isLeftOut := func(text string) bool {
		return slices.Contains(off, text) || slices.ContainsFunc(placeholders(text), func(name string) bool { return slices.Contains(inactive, name) })
	}
	for i, arg := range s.Spec.Command {
		if !isLeftOut(arg) {
			in.Command = append(in.Command, arg)
		} else if s.Spec.isOptionOf(i) && !slices.Contains(off, arg) {
			in.Command = in.Command[:len(in.Command)-1]
		}
	}
	maps.DeleteFunc(in.Env, func(_, text string) bool { return isLeftOut(text) })
	return in
}

// filled returns the command of a trial and its extra environment, with "." as the trial's folder.
func (s *Study) filled(t Trial) (argv []string, env map[string]string) {
	in := s.Invocation(t.Point)
	in.Values[TrialPlaceholder], in.Values[TrialDirPlaceholder] = strconv.Itoa(t.Number), "."
	argv, env = (&Spec{Command: in.Command, Env: in.Env}).Fill(in.Values)
	if len(s.Spec.Unplaced()) > 0 {
		env["BAYESQ_PARAMS"] = s.ParamsJSON(t.Point)
	}
	return argv, env
}

// CommandLine returns the command of a trial, or nil if the job has none.
func (s *Study) CommandLine(t Trial) []string {
	argv, _ := s.filled(t)
	return argv
}

// ShellCommand returns the command of a trial for a user to paste, or "" if the job has none.
// It takes the hidden values of env from the shell, which names any that is not set.
func (s *Study) ShellCommand(t Trial) string {
	argv, env := s.filled(t)
	if argv == nil {
		return ""
	}
	var inherited []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if s.Spec.Env[name] != Hidden {
			continue
		}
		delete(env, name)
		if shellVariable.MatchString(name) {
			inherited = append(inherited, fmt.Sprintf(`%s="${%[1]s?}" `, name))
		}
	}
	return strings.Join(inherited, "") + shell.Command(argv, env)
}

var shellVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)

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
