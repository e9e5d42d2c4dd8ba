// Package clitest runs bayesq for tests and benchmarks: inside the process, or as real processes.
package clitest

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/cli"
)

// T is the part of testing.T that this package needs, so that a benchmark program can use it too.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// asBayesq, as a program's first argument, makes it act as bayesq with the rest.
const asBayesq = "-as-bayesq"

// ActAsBayesq must be the first call of a program that uses Start, which runs that same program again.
func ActAsBayesq() {
	if len(os.Args) > 1 && os.Args[1] == asBayesq {
		os.Args = os.Args[1:]
		os.Exit(cli.Main())
	}
	// Nothing here may reach the user's own cluster or cloud account.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "NATS_") || strings.HasPrefix(name, "AWS_") || name == "BAYESQ_NATS" {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": "unset", "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": s3Key, "AWS_SECRET_ACCESS_KEY": S3Secret,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		_ = os.Setenv(name, value)
	}
}

// The keys of the S3 server that tests start.
const (
	s3Key    = "test"
	S3Secret = "secret-of-the-test-bucket"
)

// Main is the TestMain of a package that uses Start.
func Main(m *testing.M) {
	ActAsBayesq()
	os.Exit(m.Run())
}

// A Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs bayesq inside this process.
func Run(t T, args ...string) Result { return RunInput(t, "", args...) }

// RunInput is Run with text on standard input.
func RunInput(t T, stdin string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := cli.Run(context.Background(), args, strings.NewReader(stdin), &stdout, &stderr)
	return Result{code, stdout.String(), stderr.String()}
}

// OK is Run for a command that must succeed.
func OK(t T, args ...string) Result {
	t.Helper()
	r := Run(t, args...)
	if r.Code != 0 {
		t.Fatalf("bayesq %s exited with %d:\n%s%s", strings.Join(args, " "), r.Code, r.Stdout, r.Stderr)
	}
	return r
}
