package store

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Shipped describes copies of a user's files, which stand in for them on a machine that runs the user's job.
type Shipped struct {
	// Root holds each copy at the absolute path of its original, and Workdir is the user's working folder.
	Root, Workdir string
	// InPlace is what the job may use of this machine's own files, and of S3.
	InPlace AllowList
}

type shippedKey struct{}

// WithShipped returns a context under which every name of a user's file means its copy. Nothing else can be read.
func WithShipped(ctx context.Context, s Shipped) context.Context {
	return context.WithValue(ctx, shippedKey{}, s)
}

// Absolute returns the absolute name, with slashes, that a user's file has on the user's machine.
func Absolute(workdir, name string) string {
	name = filepath.ToSlash(name)
	isOnDrive := len(name) > 2 && name[1:3] == ":/"
	if isOnDrive {
		name = "/" + name[:1] + name[2:]
	}
	if !path.IsAbs(name) {
		name = path.Join(workdir, name)
	}
	return path.Clean("/" + name)
}

// LocalPath returns the path at which this process finds a user's file or folder: its name, unless it was shipped.
func LocalPath(ctx context.Context, name string) string {
	s, isShipped := ctx.Value(shippedKey{}).(Shipped)
	if !isShipped || IsURL(name) {
		return name
	}
	original := filepath.FromSlash(Absolute(s.Workdir, name))
	shipped := filepath.Join(s.Root, original)
	if _, err := os.Lstat(shipped); err == nil {
		return shipped
	}
	if filepath.IsAbs(name) {
		original = name
	}
	// A link is followed first, so that none leads out of what is allowed.
	if canonical, err := Canonical(original); err == nil && append(AllowList{s.Root}, s.InPlace...).Covers(canonical) {
		return canonical
	}
	return shipped
}

type usedKey struct{}

// WithUsed returns a context under which used hears, from any goroutine, of each of a user's files and run folders that is read.
func WithUsed(ctx context.Context, used func(name string)) context.Context {
	return context.WithValue(ctx, usedKey{}, used)
}

// Use is LocalPath for a file or a run folder that is about to be read. It refuses a URL that a
// shipped job may not read with this machine's credentials.
func Use(ctx context.Context, name string) (string, error) {
	if used, ok := ctx.Value(usedKey{}).(func(string)); ok {
		used(name)
	}
	s, isShipped := ctx.Value(shippedKey{}).(Shipped)
	if isShipped && IsURL(name) && !s.InPlace.Covers(strings.TrimRight(name, "/")) {
		return "", fmt.Errorf("%s is not under any --allow-read of the coordinator service", name)
	}
	return LocalPath(ctx, name), nil
}
