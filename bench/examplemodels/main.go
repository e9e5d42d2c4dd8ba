// Command examplemodels runs "bayesq mcmc check" and stanc over a checkout of
// stan-dev/example-models, or any folder of Stan programs, and compares their verdicts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const targetPercent = 97

type tally struct {
	programs      int
	valid         int // stanc accepts them
	accepted      int // of the valid
	refusedByName int // of the valid
	onlyOurs      int // bayesq accepts them and stanc does not, as with old syntax
}

func main() {
	models := flag.String("models", "", "folder of Stan programs")
	stanc := flag.String("stanc", "stanc", "path of stanc")
	bayesq := flag.String("bayesq", "bayesq", "path of bayesq")
	flag.Parse()

	var t tally
	err := filepath.WalkDir(*models, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".stan" {
			return err
		}
		return t.compare(path, *stanc, *bayesq)
	})
	if err != nil {
		log.Fatal(err)
	}
	percent := 100 * float64(t.accepted) / float64(t.valid)
	fmt.Printf("%d programs; stanc accepts %d; of those bayesq accepts %d (%.1f%%, target %d%%) and refuses %d by name\n",
		t.programs, t.valid, t.accepted, percent, targetPercent, t.refusedByName)
	fmt.Printf("bayesq also accepts %d of the %d that stanc rejects\n", t.onlyOurs, t.programs-t.valid)
	if t.valid == 0 || percent < targetPercent || t.accepted+t.refusedByName < t.valid {
		fmt.Println("FAIL")
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func (t *tally) compare(path, stanc, bayesq string) error {
	valid, _, err := verdict(stanc, "--info", "--include-paths="+filepath.Dir(path), path)
	if err != nil {
		return err
	}
	accepted, message, err := verdict(bayesq, "mcmc", "check", path)
	if err != nil {
		return err
	}
	t.programs++
	if valid {
		t.valid++
	}
	switch {
	case valid && accepted:
		t.accepted++
	case valid && strings.Contains(message, " is not supported: "):
		t.refusedByName++
		fmt.Println("refused:", message)
	case valid:
		fmt.Println("WRONGLY REJECTED:", message)
	case accepted:
		t.onlyOurs++
		fmt.Println("only bayesq accepts:", path)
	}
	return nil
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
