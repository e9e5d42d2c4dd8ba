package run_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if !badinput.Is(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

// put writes a file as a user would, here or in S3.
func put(t *testing.T, dir, name, text string) string {
	t.Helper()
	files := must(store.At(dir))
	ok(t, store.Write(t.Context(), files, name, store.Volatile, store.Bytes([]byte(text))))
	return files.Locate(name)
}

func holds(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := store.ReadAll(t.Context(), must(store.At(dir)), name); string(got) != want || (err != nil) != (want == absent) {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

// absent is what holds is told to want of a file that must not be there.
const absent = ""

func copyFolder(t *testing.T, dir string) string {
	to := filepath.Join(t.TempDir(), "copy")
	ok(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

// toySpec is the keys of a kind that reads one path.
type toySpec struct {
	Input string `key:"input,path"`
}

func (*toySpec) Kind() string          { return "toy" }
func (*toySpec) Check(*spec.Job) error { return nil }

func create(ctx context.Context, location string, outputs ...string) (*run.Folder, error) {
	f := must(run.At(ctx, location))
	if err := f.CheckRoom(ctx, false, outputs...); err != nil {
		return nil, err
	}
	return f, f.Begin(ctx, nil)
}

// newRun returns a complete run that has read input, with a result and a plan that both hold text.
func newRun(t *testing.T, location, input, text string) *run.Folder {
	t.Helper()
	f := must(create(t.Context(), location))
	fill(t, f, input, text)
	return f
}

func fill(t *testing.T, f *run.Folder, input, text string) {
	t.Helper()
	ctx := t.Context()
	ok(t, f.WriteJob(ctx, must(spec.New([]spec.Spec{new(toySpec)}, "toy", spec.Setting{Key: "input", Value: input}))))
	ok(t, must(f.Journal(ctx)).Plan(ctx, "choice", text))
	ok(t, store.Write(ctx, f.Blobs(), "kept/blob", store.Volatile, store.Bytes([]byte(text))))
	ok(t, f.WriteFile(ctx, "parts/1.txt", []byte(text)))
	ok(t, f.WriteResult(ctx, run.Result{Kind: "toy", Status: run.Complete}, nil))
}

func startS3(t *testing.T) string {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("needs SeaweedFS's weed on PATH, as an S3 server")
	}
	return clitest.StartS3(t)
}
