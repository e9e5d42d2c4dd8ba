// Command bayesq runs Bayesian inference, n-gram training and Bayesian optimization, on a laptop or a cluster.
package main

import (
	"os"

	"github.com/bayesq/bayesq/internal/cli"
)

func main() { os.Exit(cli.Main()) }
