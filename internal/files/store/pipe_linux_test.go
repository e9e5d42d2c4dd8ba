package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func newFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPipeReadsLikeAFileForOneCommand(t *testing.T) {
	fifo := newFIFO(t)
	for _, content := range []string{"y\n1\n", "y\n2\n3\n"} {
		ctx, release := WithPipes(t.Context(), strings.NewReader(content))
		go func() { _ = os.WriteFile(fifo, []byte(content), 0o600) }()
		for _, location := range []string{fifo, Stdin, fifo, Stdin} {
			if got, err := ReadInput(ctx, "data", location, 100); err != nil || string(got) != content {
				t.Errorf("%s gave %q, %v, want %q", location, got, err, content)
			}
			if got, err := FingerprintFile(ctx, location); err != nil || got != Fingerprint([]byte(content)) {
				t.Errorf("%s has the fingerprint %q, %v", location, got, err)
			}
		}
		release()
	}
}

func TestAnEndlessPipeIsRefusedAtTheLimit(t *testing.T) {
	if _, err := ReadInput(t.Context(), "model", "/dev/zero", 1<<20); err == nil || !strings.Contains(err.Error(), "larger than 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestWaitingForAPipeEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := OpenFile(ctx, newFIFO(t)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
