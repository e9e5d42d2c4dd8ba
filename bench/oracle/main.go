// Oracle asks CmdStan for the answers that internal/stan/oracle lacks, in one
// compile for each file of cases. Run it from the root of the project:
//
//	go run ./bench/oracle -cmdstan ~/cmdstan NAME...
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/internal/stan/oracle"
)

func main() {
	log.SetFlags(0)
	peer := cmdstan.Flags()
	flag.Parse()
	var err error
	for _, name := range flag.Args() {
		err = errors.Join(err, complete(peer, filepath.Join("internal", "stan", "oracle", "testdata", name+".cases")))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// complete adds the missing answers to a file of cases, and drops those of cases that are gone.
func complete(peer *cmdstan.Installation, path string) error {
	version, err := peer.Version()
	if err != nil {
		return err
	}
	file, err := oracle.ReadCases(path)
	if err != nil {
		return err
	}
	answers, err := oracle.ReadAnswers(path)
	if err != nil {
		return err
	}
	missing := oracle.File{Functions: file.Functions}
	for _, c := range file.Cases {
		if _, ok := answers[c.Code]; !ok && c.Exact == nil {
			missing.Cases = append(missing.Cases, c)
		}
	}
	log.Printf("%s: %d new cases", path, len(missing.Cases))
	if len(missing.Cases) > 0 {
		err = ask(peer, missing, answers)
	}
	return errors.Join(err, oracle.WriteAnswers(path, version, file.Cases, answers))
}

func ask(peer *cmdstan.Installation, file oracle.File, answers map[string]oracle.Answer) error {
	dir, err := os.MkdirTemp("", "oracle")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	model, err := peer.Build(dir, "cases", []byte(file.Program()))
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "data.json")
	var surprises error
	for i, c := range file.Cases {
		if err := os.WriteFile(data, file.Data(i), 0o644); err != nil {
			return err
		}
		numbers, err := model.LogProb(dir, data, c.Point())
		if _, rejected := errors.AsType[*exec.ExitError](err); err != nil && !rejected {
			return err
		}
		answer := oracle.Answer(numbers)
		answers[c.Code] = answer
		if answer.Finite() == c.Rejects {
			surprises = errors.Join(surprises, fmt.Errorf("line %d: %s\n\tCmdStan gave [%v]", c.Line, c.Code, answer), err)
		}
	}
	return surprises
}
