package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func failOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectExit demands an exit code, and phrases on standard error.
func expectExit(t *testing.T, r clitest.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range append(phrases, "") {
		if r.Code != code || !strings.Contains(r.Stderr, phrase) {
			t.Fatalf("want exit code %d and %q, got %d:\n%s%s", code, phrase, r.Code, r.Stdout, r.Stderr)
		}
	}
}

func wantPrinted(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

func wantWithin(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.10g, want %.10g within %.2g", what, got, want, tolerance)
	}
}

// writeFile returns the path of a new file, which may be run as a script.
func writeFile[Content string | []byte](t *testing.T, dir, name string, content Content) string {
	t.Helper()
	path := filepath.Join(dir, name)
	failOn(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func tableFile(t *testing.T, text string) string { return writeFile(t, t.TempDir(), "t.csv", text) }

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	failOn(t, err)
	return string(data)
}
