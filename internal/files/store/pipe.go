package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/bayesq/bayesq/internal/files/textio"
)

// Stdin is the location that stands for standard input.
const Stdin = "-"

// IsPipe reports whether location can be read only once: standard input, a FIFO or a device.
func IsPipe(location string) bool {
	return location == Stdin || textio.IsStream(location)
}

// pipes holds what the pipes of one command have given.
type pipes struct {
	stdin  io.Reader
	mu     sync.Mutex // guards copies, and is held while a pipe is copied
	copies map[string]File
}

type pipesKey struct{}

// WithPipes returns a context under which a pipe reads like a file: it is copied to a temporary file
// when first opened, and later opens read that. [Stdin] is stdin or, if nil, the process's own.
// Calling release frees the copies. A context that keeps pipes already is returned as it is.
func WithPipes(ctx context.Context, stdin io.Reader) (_ context.Context, release func()) {
	if ctx.Value(pipesKey{}) != nil {
		return ctx, func() {}
	}
	p := &pipes{stdin: stdin, copies: map[string]File{}}
	return context.WithValue(ctx, pipesKey{}, p), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, f := range p.copies {
			_ = f.Close() // nothing reads it any more
		}
	}
}

func openPipe(ctx context.Context, location string, most int64) (File, error) {
	p, keeps := ctx.Value(pipesKey{}).(*pipes)
	if !keeps {
		return copyPipe(ctx, location, nil, most)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.copies[location] == nil {
		f, err := copyPipe(ctx, location, p.stdin, most)
		if err != nil {
			return nil, err
		}
		p.copies[location] = f
	}
	return LeftOpen(p.copies[location]), nil
}

// LeftOpen returns f for a reader that must not close it, since its owner will.
func LeftOpen(f File) File { return sharedFile{f} }

type sharedFile struct{ File }

func (sharedFile) Close() error { return nil }

func copyPipe(ctx context.Context, location string, stdin io.Reader, most int64) (File, error) {
	file, err := os.CreateTemp("", "bayesq-pipe-")
	if err != nil {
		return nil, fmt.Errorf("keep a copy of %s: %w", location, err)
	}
	// Without a name, the copy goes with the process however that ends. Windows refuses until it is closed.
	temp := tempFile{file, os.Remove(file.Name()) != nil}
	var size int64
	copied := make(chan error, 1)
	go func() { // because opening or reading a pipe may wait for ever, and Ctrl-C must not
		var err error
		size, err = readPipe(file, location, stdin, most)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, temp.Close())
	}
	return section{io.NewSectionReader(file, 0, size), temp}, nil
}

func readPipe(dst io.Writer, location string, stdin io.Reader, most int64) (int64, error) {
	if location == Stdin {
		return io.Copy(dst, io.LimitReader(cmp.Or[io.Reader](stdin, os.Stdin), most))
	}
	pipe, err := os.Open(location)
	if err != nil {
		return 0, err
	}
	defer pipe.Close()
	return io.Copy(dst, io.LimitReader(pipe, most))
}

type tempFile struct {
	file    *os.File
	hasName bool
}

func (t tempFile) Close() error {
	err := t.file.Close()
	if t.hasName {
		return errors.Join(err, os.Remove(t.file.Name()))
	}
	return err
}
