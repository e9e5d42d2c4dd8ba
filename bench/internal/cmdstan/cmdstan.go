// Package cmdstan builds and runs CmdStan models for the benchmarks.
package cmdstan

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bayesq/bayesq/bench/internal/peak"
)

// An Installation is a copy of CmdStan.
type Installation struct {
	Home    string
	Compile string
}

// Flags returns an Installation that [flag.Parse] fills in.
func Flags() *Installation {
	in := new(Installation)
	flag.StringVar(&in.Home, "cmdstan", os.Getenv("CMDSTAN"), "CmdStan's folder")
	flag.StringVar(&in.Compile, "compile", "", "a command that builds NAME from NAME.stan, in place of CmdStan's make")
	return in
}

// Version returns a name such as "CmdStan 2.39.0".
func (in *Installation) Version() (string, error) {
	makefile, err := os.ReadFile(filepath.Join(in.Home, "makefile"))
	match := regexp.MustCompile(`CMDSTAN_VERSION := (\S+)`).FindSubmatch(makefile)
	if match == nil {
		return "", errors.Join(errors.New("-cmdstan must name CmdStan's folder"), err)
	}
	return "CmdStan " + string(match[1]), nil
}

// A Model is the path of a model's executable.
type Model string

// Build compiles source as dir/name, unless it is there already.
func (in *Installation) Build(dir, name string, source []byte) (Model, error) {
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	previous, _ := os.ReadFile(path + ".stan")
	if _, err := os.Stat(path); err == nil && bytes.Equal(previous, source) {
		return Model(path), nil
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.RemoveAll(path), os.WriteFile(path+".stan", source, 0o644)); err != nil {
		return "", err
	}
	// Flags from the environment would override CmdStan's -O3.
	build := exec.Command("make", "-C", in.Home, path)
	build.Env = append(os.Environ(), "CXXFLAGS=", "CPPFLAGS=")
	if words := strings.Fields(in.Compile); len(words) > 0 {
		build = exec.Command(words[0], append(words[1:], path+".stan")...)
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return Model(path), nil
}

// A Table is CmdStan's output.
type Table struct {
	Names []string
	Rows  [][]float64
	CPU   time.Duration // of the whole process
	Peak  float64       // its resident bytes
}

// Run runs the model on a data file, with dir for its scratch files.
func (m Model) Run(dir, data string, digits int, args ...string) (*Table, error) {
	out := filepath.Join(dir, fmt.Sprintf("output-%d.csv", os.Getpid()))
	defer func() { _ = os.Remove(out) }()
	args = append(args, "data", "file="+data, "output", "file="+out, "profile_file="+filepath.Join(dir, "profile.csv"), "refresh=0", "sig_figs="+strconv.Itoa(digits))
	run := exec.Command(string(m), args...)
	if output, err := run.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(output[max(0, len(output)-400):]))
	}
	table, err := readTable(out)
	if err != nil {
		return nil, err
	}
	table.CPU = run.ProcessState.UserTime() + run.ProcessState.SystemTime()
	table.Peak = peak.Bytes(run.ProcessState)
	return table, nil
}

func readTable(path string) (*Table, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comment = '#'
	records, err := reader.ReadAll()
	if err != nil || len(records) < 2 {
		return nil, errors.Join(fmt.Errorf("%s holds no rows", path), err)
	}
	table := &Table{Names: records[0]}
	for _, record := range records[1:] {
		row := make([]float64, len(record))
		for i, field := range record {
			if row[i], err = strconv.ParseFloat(strings.Replace(field, "-nan", "nan", 1), 64); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

// LogProb returns the log density at an unconstrained point, followed by its
// gradient. If CmdStan rejects the point, the error wraps an [exec.ExitError].
func (m Model) LogProb(dir, data string, point []float64) ([]float64, error) {
	text, err := json.Marshal(map[string][]float64{"params_r": point})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "point.json")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return nil, err
	}
	table, err := m.Run(dir, data, 18, "log_prob", "unconstrained_params="+path, "random", "seed=1")
	if err != nil {
		return nil, err
	}
	return table.Rows[0], nil
}
