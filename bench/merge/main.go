//go:build unix

// Command merge checks that a large MCMC run samples, merges and summarises within its memory budget.
//
//	go run ./bench/merge -bayesq ./bayesq
//
// At the default size it needs about 5 GB of disk.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/bayesq/bayesq/bench/internal/peak"
	"github.com/bayesq/bayesq/internal/files/tablefile"
)

func main() {
	bayesq := flag.String("bayesq", "bayesq", "the program to measure")
	chains := flag.Int("chains", 16, "chains")
	draws := flag.Int("draws", 10000, "draws of each chain")
	variables := flag.Int("variables", 2000, "parameters")
	budget := flag.Int64("memory", 512, "the budget, in MiB")
	flag.Parse()
	if err := measure(*bayesq, *chains, *draws, *variables, *budget); err != nil {
		log.Fatal("FAIL: ", err)
	}
	fmt.Println("PASS")
}

func measure(bayesq string, chains, draws, variables int, budget int64) error {
	dir, err := os.MkdirTemp("", "merge")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	model, out := filepath.Join(dir, "wide.stan"), filepath.Join(dir, "run")
	if err := os.WriteFile(model, fmt.Appendf(nil, "parameters { vector[%d] x; } model { x ~ std_normal(); }", variables), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(bayesq, "mcmc", "sample", model, "-o", out, "--quiet", "--seed", "1",
		"--chains", strconv.Itoa(chains), "--draws", strconv.Itoa(draws), "--memory", fmt.Sprint(budget, "M"))
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	held := peak.Bytes(state) / (1 << 20)
	fmt.Printf("%d chains × %d draws × %d variables: %.0f s, %.0f CPU s, peak %.0f of %d MiB\n",
		chains, draws, variables, time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), held, budget)
	if !(held <= float64(budget)) {
		return fmt.Errorf("%.0f MiB over the budget", held-float64(budget))
	}
	for name, want := range map[string]int{"draws.parquet": chains * draws, "summary.parquet": variables} {
		f, err := tablefile.OpenParquet(context.Background(), filepath.Join(out, name))
		if err != nil {
			return err
		}
		if rows := f.Len(); f.Close() != nil || rows != want {
			return fmt.Errorf("%s has %d rows, want %d", name, rows, want)
		}
	}
	return nil
}
