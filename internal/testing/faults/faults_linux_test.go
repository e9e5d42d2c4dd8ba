package faults_test

import (
	"flag"
	"maps"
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

func needS3(t *testing.T) {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("needs SeaweedFS's weed on PATH, as an S3 server")
	}
}

func TestThreeNodesAndS3(t *testing.T) {
	needS3(t)
	t.Parallel()
	t.Logf("%+v", faults.Run(t, faults.Options{Seed: *faultSeed, Manifests: manifests, Nodes: 3, S3: true, Faults: 1, Only: []string{faults.KillLeader}}))
}

func TestAJobWhoseFirstWritesFailResumes(t *testing.T) {
	needS3(t)
	const most = 8
	stopped := faults.RefuseWrites(t, most)
	if want := map[string]int{"mcmc": most, "ngram": most, "bo": most}; !maps.Equal(stopped, want) {
		t.Errorf("the runs that stopped are %v, want %v", stopped, want)
	}
}
