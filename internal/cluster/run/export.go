package run

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// An Export is whatever a command writes that is no file of a run. All such files are written through it.
//
// No file says which runs have read it, so an export replaces only what is empty or looks like an earlier
// export of its own sort. It spares even that if it is one of the command's inputs, or an input or a result
// of a run nearby. In a run folder, it spares all that does not say that bayesq wrote it.
type Export struct {
	// Reads has the files and the run folders that the command reads.
	Reads []string
	// Recognize says where an existing file seems to come from.
	Recognize func(store.File) Origin
}

// An Origin is what the content of a file says of it.
type Origin int

const (
	// Foreign is a file of another sort than the export writes.
	Foreign Origin = iota
	// Alike is a file of the same format, which does not say who wrote it.
	Alike
	// Exported is a file of the same sort that bayesq wrote.
	Exported
)

// Signed returns a Recognize for files that have a signature in their first few kilobytes.
func Signed(signature string) func(store.File) Origin {
	return func(f store.File) Origin {
		head, _ := io.ReadAll(io.NewSectionReader(f, 0, 8<<10)) // what cannot be read is not recognized
		if strings.Contains(string(head), signature) {
			return Exported
		}
		return Foreign
	}
}

// A File is one of a set to export.
type File struct {
	Name string
	Fill func(io.Writer) error
}

// Write makes a file, here or in S3, that appears whole or not at all. A link is followed, and a pipe or a device is written to.
func (e Export) Write(ctx context.Context, location string, fill func(io.Writer) error) error {
	if isStream(location) {
		out, err := os.OpenFile(location, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return badinput.Wrap(err)
		}
		return errors.Join(fill(out), out.Close())
	}
	if err := e.Check(ctx, location); err != nil {
		return err
	}
	dir, name := splitLocation(resolve(location))
	files, err := store.At(dir)
	if err == nil {
		err = store.Write(ctx, files, name, store.Durable, fill)
	}
	if errors.Is(err, os.ErrPermission) {
		return badinput.Wrap(err)
	}
	return err
}

// isStream reports whether a location is a pipe or a device, or stands for a file that the shell has opened.
func isStream(location string) bool {
	return location != store.Stdin && store.IsPipe(location) ||
		location == "/dev/stdout" || location == "/dev/stderr" || strings.HasPrefix(location, "/dev/fd/") || strings.HasPrefix(location, "/proc/self/fd/")
}

// CheckSet refuses a folder to which WriteSet would not write, so that a command can stop before its work.
func (e Export) CheckSet(ctx context.Context, dir string, family ...string) error {
	_, err := e.earlierSet(ctx, dir, family)
	return err
}

// WriteSet writes files to a folder, and removes the rest of an earlier set: the other files
// with any of the names in family, where a number stands for any.
func (e Export) WriteSet(ctx context.Context, dir string, family []string, files []File) error {
	earlier, err := e.earlierSet(ctx, dir, family)
	if err != nil {
		return err
	}
	tree, err := store.At(dir)
	if err != nil {
		return badinput.Wrap(err)
	}
	for _, file := range files {
		if err := e.Check(ctx, tree.Locate(file.Name)); err != nil {
			return err
		}
	}
	// All go first, so that a failure cannot leave a mixture of two sets.
	if err := store.Each(earlier, func(name string) error { return tree.Delete(ctx, name) }); err != nil {
		return err
	}
	for _, file := range files {
		if err := e.Write(ctx, tree.Locate(file.Name), file.Fill); err != nil {
			return err
		}
	}
	return nil
}

func (e Export) earlierSet(ctx context.Context, dir string, family []string) ([]string, error) {
	tree, err := store.At(dir)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, badinput.Errorf("%s is a file, not a folder", dir)
	}
	names, err := (&Folder{Location: dir, files: tree}).find(ctx, family)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := e.Check(ctx, tree.Locate(name)); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Check refuses a location that Write would not write to.
func (e Export) Check(ctx context.Context, location string) error {
	if isStream(location) {
		return nil
	}
	target := resolve(location)
	if err := checkOutsideState(ctx, location); err != nil {
		return err
	}
	enclosing := runsAbove(ctx, target)
	for _, f := range enclosing {
		if f.isMarked(ctx, f.nameOf(target)) {
			return badinput.Errorf("%s is a file of the run %s; choose another name", location, f.Location)
		}
	}
	file, err := store.OpenFile(ctx, target)
	if err != nil {
		return badinput.Wrap(store.IgnoreAbsent(err))
	}
	defer file.Close()
	var inputs fileSet
	inputs.add(e.Reads...)
	if inputs.has(target) {
		return badinput.Errorf("%s is an input of this command; choose another name", location)
	}
	for _, f := range slices.Concat(enclosing, e.runsNear(ctx, target)) {
		if f.reads(ctx, target) {
			return badinput.Errorf("%s is an input of the run %s; choose another name", location, f.Location)
		}
	}
	switch origin := e.Recognize(file); {
	case file.Size() == 0 || origin == Exported || origin == Alike && len(enclosing) == 0:
		return nil
	case origin == Alike:
		return badinput.Errorf("%s is in a run folder, and nothing says that bayesq wrote it; choose another name, or remove the file yourself", location)
	}
	return badinput.Errorf("%s exists, and is not what this command writes; choose another name, or remove the file yourself", location)
}

// runsNear returns the runs that the command reads and, on this machine, those beside them,
// beside target, and in the working folder, or in the folder "runs" of any of these.
func (e Export) runsNear(ctx context.Context, target string) []*Folder {
	locations, parents := slices.Clone(e.Reads), []string{resolve(".")}
	for _, location := range append(slices.Clone(e.Reads), target) {
		if dir, _ := splitLocation(resolve(location)); !store.IsURL(dir) {
			parents = append(parents, dir, filepath.Dir(dir))
		}
	}
	slices.Sort(parents)
	for _, parent := range slices.Compact(parents) {
		for _, dir := range []string{parent, filepath.Join(parent, "runs")} {
			entries, _ := os.ReadDir(dir) // what cannot be listed holds no run that we know of
			for _, entry := range entries {
				if !entry.Type().IsRegular() {
					locations = append(locations, filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	return runsAt(ctx, locations)
}
