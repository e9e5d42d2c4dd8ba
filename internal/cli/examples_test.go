//go:build unix

package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/configs"
	"github.com/bayesq/bayesq/internal/cli"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// A terminal is a folder in which scripts are pasted, one after another.
type terminal struct{ dir, path string }

func (term terminal) paste(script string) error {
	sh := exec.Command("sh", "-ex", "-c", script)
	sh.Dir, sh.Env = term.dir, append(os.Environ(), "PATH="+term.path)
	if output, err := sh.CombinedOutput(); err != nil {
		return fmt.Errorf("%w:\n%s", err, output)
	}
	return nil
}

// invocation finds bayesq where a shell would take it for a command, and its arguments up to any operator.
var invocation = regexp.MustCompile(`(?m)(?:^|[|&;(#]|\) |srun ) *(?:\w+=\S+ )*(?:bayesq|go run \./cmd/bayesq) ((?:'[^'\n]*'|"[^"\n]*"|[^|&;<>#)'"\n])*)`)

// parseCommands checks each use of bayesq in a script against the real commands and flags, and runs nothing.
// Unless whole is set, arguments and required flags may be left out, as they are in prose.
func parseCommands(script string, whole bool) (err error) {
	for _, match := range invocation.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		if problem := parseArguments(match[1], whole); problem != nil {
			err = errors.Join(err, fmt.Errorf("bayesq %s: %w", match[1], problem))
		}
	}
	return err
}

func parseArguments(text string, whole bool) error {
	words, err := shellquote.Split(text)
	if err != nil {
		return err
	}
	cmd, rest, err := cli.RootCommand().Find(words)
	if err != nil {
		return err
	}
	if cmd.DisableFlagParsing {
		return cmd.ValidateArgs(rest)
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if !whole && !cmd.HasSubCommands() || cmd.Flags().Changed("help") {
		return nil
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestParseCommandsFindsMistakesWhereverTheyStand(t *testing.T) {
	for script, want := range map[string]string{
		"bayesq mcmc smaple model.stan":                           "unknown command",
		"echo a | bayesq ngram score runs/x --word > out":         "unknown flag",
		"NATS_TOKEN=$(cat token) bayesq worker \\\n  --nat URL":   "unknown flag",
		"ids=$(sbatch --wrap 'exec srun bayesq worker --idle 1')": "unknown flag",
		"go run ./cmd/bayesq run # a job":                         "accepts 1 arg",
		"true && bayesq server":                                   "required flag",
	} {
		if err := parseCommands(script, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", script, err, want)
		}
	}
}

// onlyParsed names the commands whose examples need a cluster, or a shell of their own.
var onlyParsed = []string{"server", "coordinator", "worker", "jobs", "completion"}

func TestEveryHelpHasAnExampleThatRunsInAnEmptyFolder(t *testing.T) {
	path := clitest.SearchPath(t)
	for commands := []*cobra.Command{cli.RootCommand()}; len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		commands = append(commands, cmd.Commands()...)
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(cmd.Example, cmd.CommandPath()) {
				t.Fatal("there is no example of this command")
			}
			err := parseCommands(cmd.Example, true)
			runs := !slices.ContainsFunc(onlyParsed, func(name string) bool { return strings.HasPrefix(cmd.CommandPath(), "bayesq "+name) })
			if err == nil && runs {
				err = terminal{t.TempDir(), path}.paste(cmd.Example)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

var (
	codeBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	inlineCode = regexp.MustCompile("`([^`]+)`")
	remote     = regexp.MustCompile(`--nats|nats://|s3://|bayesq server`)
)

// A block with a line that starts with exemption is only parsed. The comment tells the reader, too, that the block cannot be pasted as it is.
const exemption = "# Needs "

// The sh blocks of each page run in order, in a folder of their own that has configs/.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("there are no docs")
	}
	path := clitest.SearchPath(t)
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			term := terminal{t.TempDir(), path}
			if err := errors.Join(err, os.CopyFS(filepath.Join(term.dir, "configs"), configs.Files)); err != nil {
				t.Fatal(err)
			}
			for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
				if err := checkBlock(term, block[1], block[2]); err != nil {
					t.Errorf("%s\n%v", block[0], err)
				}
			}
			for _, span := range inlineCode.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(text), ""), -1) {
				if err := parseCommands(strings.NewReplacer("\n", " ", " ...", "").Replace(span[1]), false); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func checkBlock(term terminal, language, code string) error {
	switch {
	case language != "sh" && language != "text" && invocation.MatchString(code):
		return errors.New("a block of commands must be marked sh")
	case language != "sh":
		return nil
	}
	if err := parseCommands(code, true); err != nil || strings.Contains("\n"+code, "\n"+exemption) {
		return err
	}
	if remote.MatchString(code) {
		return fmt.Errorf("a test must reach no cluster or bucket; start the block with a comment such as %q", exemption+"a cluster.")
	}
	if err := term.paste(code); err != nil {
		return fmt.Errorf("%w\nIf the block cannot run here, start it with a comment such as %q", err, exemption+"a script of your own.")
	}
	return nil
}

// A job file's comments may show commands, which are for the folder that holds the file.
func TestTheCommandsInExampleJobsRun(t *testing.T) {
	jobs, _ := filepath.Glob("../../configs/*.yaml")
	suggestion, found := regexp.MustCompile(`(?m)^#   (.*bayesq .*\n)`), 0
	for _, job := range jobs {
		text, err := os.ReadFile(job)
		if err != nil {
			t.Fatal(err)
		}
		var script string
		for _, line := range suggestion.FindAllStringSubmatch(string(text), -1) {
			script += line[1]
		}
		if script == "" {
			continue
		}
		found++
		term := terminal{t.TempDir(), clitest.SearchPath(t)}
		if err := errors.Join(os.CopyFS(term.dir, configs.Files), term.paste("bayesq run "+filepath.Base(job)+"\n"+script)); err != nil {
			t.Errorf("%s: %v", job, err)
		}
	}
	if found == 0 {
		t.Error("no job shows a command")
	}
}
