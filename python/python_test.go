//go:build unix

// Package python_test builds the wheel, installs it, and runs the tests in tests/ against it.
package python_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// run returns what a command that must succeed has printed.
func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, env
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", argv, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestTheWheelAndCmdStanPy(t *testing.T) {
	python, _ := exec.LookPath(cmp.Or(os.Getenv("BAYESQ_PYTHON"), "python3"))
	maker, err := exec.LookPath("make")
	if err != nil || exec.Command(python, "-c", "import arviz, cmdstanpy, pip, pyarrow, pytest").Run() != nil {
		t.Skip("this needs make, and python3 or $BAYESQ_PYTHON with arviz, cmdstanpy, pyarrow and pytest")
	}
	dir := t.TempDir()
	binary, venv := filepath.Join(dir, "built"), filepath.Join(dir, "venv")
	run(t, "..", nil, "go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/bayesq")
	wheel := run(t, ".", nil, python, "build_wheels.py", "--platform", runtime.GOOS+"/"+runtime.GOARCH, "--binary", binary, "--out", dir)

	// From here on there is no compiler, no CmdStan, no cluster and no checkout: the PATH has the environment and make.
	env := []string{"PATH=" + filepath.Join(venv, "bin"), "HOME=" + dir, "TMPDIR=" + dir, "PYTHONDONTWRITEBYTECODE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"}
	fresh := filepath.Join(venv, "bin", "python")
	run(t, dir, env, python, "-m", "venv", "--without-pip", venv)
	run(t, dir, env, python, "-m", "pip", "--python", fresh, "install", "--no-index", wheel)
	if err := os.Symlink(maker, filepath.Join(venv, "bin", "make")); err != nil {
		t.Fatal(err)
	}
	run(t, dir, env, filepath.Join(venv, "bin", "bayesq"), "init", "mcmc", "example")
	if got := run(t, dir, env, fresh, "-c", `import bayesq; print(bayesq.run("example/eight-schools.yaml", quiet=True)["converged"])`); got != "True" {
		t.Errorf("with nothing else installed, eight schools gives %s", got)
	}

	installed := run(t, dir, env, fresh, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))")
	tests, err := filepath.Abs("tests")
	if err != nil {
		t.Fatal(err)
	}
	t.Log(run(t, dir, append(env, "PYTHONPATH="+installed), python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", filepath.Join(dir, "tests"), tests))
}
