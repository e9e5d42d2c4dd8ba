package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

type tally struct {
	programs      int
	valid         int // stanc accepts them
	accepted      int // of the valid
	refusedByName int // of the valid
	onlyOurs      int // bayesq accepts them and stanc does not, as with old syntax
}

func (t tools) compareVerdicts(p project) error {
	paths, err := p.programs()
	if err != nil {
		return err
	}
	var n tally
	for _, path := range paths {
		if err := t.compareVerdict(p, path, &n); err != nil {
			return err
		}
	}
	percent := 100 * float64(n.accepted) / float64(n.valid)
	fmt.Printf("%s: %d programs; stanc accepts %d; of those bayesq accepts %d (%.1f%%, target %.0f%%) and refuses %d by name; it also accepts %d of the rest\n",
		p.name, n.programs, n.valid, n.accepted, percent, p.percent, n.refusedByName, n.onlyOurs)
	if n.valid == 0 || percent < p.percent || n.accepted+n.refusedByName < n.valid {
		return fmt.Errorf("%s: too few programs are accepted", p.name)
	}
	return nil
}

func (t tools) compareVerdict(p project, path string, n *tally) error {
	ours, theirs, err := t.prepare(p, path)
	if err != nil {
		return err
	}
	includes := "--include-paths=" + filepath.Dir(path)
	valid, _, err := verdict(filepath.Join(t.peer.Home, "bin", "stanc"), "--info", includes, theirs)
	if err != nil {
		return err
	}
	accepted, message, err := verdict(t.bayesq, "mcmc", "check", includes, ours)
	if err != nil {
		return err
	}
	n.programs++
	if valid {
		n.valid++
	}
	switch {
	case valid && accepted:
		n.accepted++
	case valid && strings.Contains(message, " is not supported: "):
		n.refusedByName++
		fmt.Println("refused:", message)
	case valid:
		fmt.Println("WRONGLY REJECTED:", message)
	case accepted:
		n.onlyOurs++
		fmt.Println("only bayesq accepts:", path)
	default:
		fmt.Println("both reject:", message)
	}
	return nil
}

// prepare returns the files that bayesq and stanc are to read for the program at path.
func (t tools) prepare(p project, path string) (ours, theirs string, err error) {
	source, err := os.ReadFile(path)
	switch {
	case err != nil:
		return "", "", err
	case p.chunks:
		ours, err = t.write(p, filepath.Base(path), fmt.Appendf(nil, "functions {\n%s\n}\n", source))
		return ours, ours, err
	case p.oldSyntax:
		theirs, err = t.write(p, filepath.Base(path), modernize(source))
		return path, theirs, err
	}
	return path, path, nil
}

// write puts a program in the cache.
func (t tools) write(p project, name string, source []byte) (path string, err error) {
	path = filepath.Join(t.cache, "programs", p.name, name)
	return path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, source, 0o644))
}

var (
	oldArray    = regexp.MustCompile(`\b((?:int|real|vector|row_vector|matrix|simplex)(?:<[^>\n]*>)?(?:\[[^\]\n]*\])?) +(\w+) *\[([^\]\n]*)\]`)
	oldArgument = regexp.MustCompile(`\b(int|real|vector|row_vector|matrix) *(\[,*\])`)
	oldAbs      = regexp.MustCompile(`\bfabs\(`)
)

// modernize rewrites the commonest forms that Stan 2.33 removed.
func modernize(source []byte) []byte {
	source = oldArray.ReplaceAll(source, []byte("array[$3] $1 $2"))
	source = oldArgument.ReplaceAll(source, []byte("array$2 $1"))
	return oldAbs.ReplaceAll(source, []byte("abs("))
}

// verdict reports whether a command succeeds, and the first line that it prints.
func verdict(command string, args ...string) (ok bool, message string, err error) {
	out, err := exec.Command(command, args...).CombinedOutput()
	message, _, _ = strings.Cut(string(out), "\n")
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return false, message, nil
	}
	return err == nil, message, err
}
