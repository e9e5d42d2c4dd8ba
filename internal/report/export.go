package report

import "github.com/bayesq/bayesq/internal/cluster/run"

// Export is how a page is written anywhere but into its run, by a command that reads these files and runs.
func Export(reads ...string) run.Export {
	return run.Export{Reads: reads, Recognize: run.Signed(" · bayesq</title>")}
}
