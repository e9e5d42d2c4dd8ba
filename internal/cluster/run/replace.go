package run

import (
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// CheckReplaceable refuses to start afresh if that would remove one of the new job's inputs.
func (f *Folder) CheckReplaceable(ctx context.Context, inputs []string) error {
	names, err := f.Written(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	var ours fileSet
	for _, name := range names {
		ours.add(f.Path(name))
	}
	for _, input := range inputs {
		if ours.has(input) {
			return badinput.Errorf("%s would be replaced by the run that reads it; choose another --out, or copy it elsewhere first", input)
		}
	}
	return nil
}

// Clear removes the run, and nothing that is the user's. The caller holds the lock.
func (f *Folder) Clear(ctx context.Context) error {
	// The identity goes first, so that a crash cannot leave half a run to be resumed.
	if err := f.files.Delete(ctx, identityFile); err != nil {
		return err
	}
	f.Identity = Identity{}
	names, err := f.Written(ctx)
	if err == nil {
		err = store.Each(names, func(name string) error { return f.Remove(ctx, name) })
	}
	f.removeEmptyFolders(ctx, names)
	return errors.Join(err, f.files.DeleteAll(ctx, journalDir), f.files.DeleteAll(ctx, blobDir))
}

func (f *Folder) removeEmptyFolders(ctx context.Context, names []string) {
	for i, name := range names {
		if dir := path.Dir(name); dir != "." && f.IsLocal() && (i == 0 || dir != path.Dir(names[i-1])) {
			_ = f.files.Delete(ctx, dir) // only an empty folder goes
		}
	}
}

// Shelve moves the run into the hidden folder, from where Restore brings it back. The caller holds the lock.
func (f *Folder) Shelve(ctx context.Context) error {
	names, err := f.Written(ctx)
	if err != nil {
		return err
	}
	if !f.Begun() && len(names) == 0 {
		return f.Clear(ctx)
	}
	last, err := f.lastShelf(ctx)
	if err == nil {
		err = store.Each(names, func(name string) error { // edits stay in sight, and outlast the shelf
			_, err := f.makeRoom(ctx, name)
			return err
		})
	}
	if err != nil {
		return err
	}
	f.Identity = Identity{}
	f.written.Clear()
	defer f.removeEmptyFolders(ctx, names)
	// As in Clear, the identity goes first.
	return f.moveInSteps(ctx, ".", shelf(last+1), []string{identityFile}, names, []string{journalDir, blobDir, writtenDir, handoverFile})
}

// Shelved returns the location of the run that was last shelved, or "" if there is none.
func (f *Folder) Shelved(ctx context.Context) string {
	if last, _ := f.lastShelf(ctx); last > 0 {
		return f.Path(shelf(last))
	}
	return ""
}

// Restore removes the run, and puts back the one that was last shelved, if any. The caller holds the lock.
func (f *Folder) Restore(ctx context.Context) error {
	last, err := f.lastShelf(ctx)
	if err == nil {
		err = f.Clear(ctx)
	}
	if err != nil || last == 0 {
		return err
	}
	names, err := (&Folder{files: f.files.Sub(shelf(last))}).Written(ctx)
	if err == nil {
		err = store.Each(names, func(name string) error {
			_, err := f.makeRoom(ctx, name)
			return err
		})
	}
	if err == nil {
		err = f.files.DeleteAll(ctx, writtenDir)
	}
	if err == nil {
		err = f.moveInSteps(ctx, shelf(last), ".", []string{journalDir, blobDir, writtenDir, handoverFile}, names, []string{identityFile})
	}
	if err != nil {
		return err
	}
	return errors.Join(f.files.DeleteAll(ctx, shelf(last)), f.readIdentity(ctx))
}

// DiscardShelved deletes the runs that this one has replaced.
func (f *Folder) DiscardShelved(ctx context.Context) error {
	return f.files.DeleteAll(ctx, replacedDir)
}

func shelf(n int) string { return replacedDir + "/" + strconv.Itoa(n) }

// lastShelf returns the number of the run that was last shelved, or 0.
func (f *Folder) lastShelf(ctx context.Context) (int, error) {
	files, err := f.files.Sub(replacedDir).List(ctx, "")
	numbers := []int{0}
	for _, file := range files {
		dir, _, _ := strings.Cut(file.Name, "/")
		n, _ := strconv.Atoi(dir) // 0 for a stray file
		numbers = append(numbers, n)
	}
	return slices.Max(numbers), err
}

// moveInSteps moves files and folders from one folder to another, a step at a time.
func (f *Folder) moveInSteps(ctx context.Context, from, to string, steps ...[]string) error {
	for _, names := range steps {
		err := store.Each(names, func(name string) error { return f.files.Move(ctx, path.Join(from, name), path.Join(to, name)) })
		if err != nil {
			return err
		}
	}
	return nil
}
