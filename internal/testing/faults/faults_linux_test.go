package faults_test

import (
	"flag"
	"os/exec"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
	"github.com/bayesq/bayesq/internal/testing/faults"
)

var faultSeed = flag.Uint64("fault-seed", 1, "the seed of the fault tests")

const manifests = "../../../deploy/k8s"

func TestMain(m *testing.M) { clitest.Main(m) }

func TestEveryFault(t *testing.T) {
	t.Parallel()
	options := faults.Options{Seed: *faultSeed, Manifests: manifests, Nodes: 1}
	options.Faults = options.Kinds()
	report := faults.Run(t, options)
	t.Logf("%+v", report)
	if report.Interrupted == 0 || report.Detached == 0 {
		t.Error("no fault interrupted a task, or no job was detached")
	}
}

func TestThreeNodesAndS3(t *testing.T) {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("needs SeaweedFS's weed on PATH, as an S3 server")
	}
	t.Parallel()
	t.Logf("%+v", faults.Run(t, faults.Options{Seed: *faultSeed, Manifests: manifests, Nodes: 3, S3: true, Faults: 1, Only: []string{faults.KillLeader}}))
}
