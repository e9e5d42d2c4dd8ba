package run

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

var number = regexp.MustCompile(`[0-9]+`)

// shape is the same for names that differ only in their numbers.
func shape(name string) string { return number.ReplaceAllString(name, "0") }

// find returns, sorted, the files that have any of the names, in which a number stands for any.
func (f *Folder) find(ctx context.Context, names []string) ([]string, error) {
	shapes, tops := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		top, _, _ := strings.Cut(shape(name), "/")
		shapes[shape(name)], tops[top] = true, true
	}
	list := f.objectsLike
	if f.IsLocal() {
		list = f.filesLike
	}
	found, err := list(ctx, tops)
	found = slices.DeleteFunc(found, func(name string) bool { return !shapes[shape(name)] })
	slices.Sort(found)
	return slices.Compact(found), badinput.Wrap(err)
}

// filesLike returns the entries of a local folder that have these shapes, and all that is under them.
// It walks nothing else, since the folder may be the user's home.
func (f *Folder) filesLike(ctx context.Context, tops map[string]bool) (names []string, _ error) {
	entries, err := os.ReadDir(f.Location)
	if err != nil {
		return nil, store.IgnoreAbsent(err)
	}
	for _, entry := range entries {
		if !tops[shape(entry.Name())] {
			continue
		}
		names = append(names, entry.Name())
		if !entry.IsDir() {
			continue
		}
		files, err := f.files.List(ctx, entry.Name()+"/")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			names = append(names, file.Name)
		}
	}
	return names, nil
}

// objectsLike is filesLike for S3, where it may return others too.
func (f *Folder) objectsLike(ctx context.Context, tops map[string]bool) (names []string, _ error) {
	var mu sync.Mutex // guards names
	err := store.Each(slices.Collect(maps.Keys(tops)), func(top string) error {
		prefix, _, _ := strings.Cut(top, "0")
		blobs, err := f.files.List(ctx, prefix)
		mu.Lock()
		defer mu.Unlock()
		for _, blob := range blobs {
			names = append(names, blob.Name)
		}
		return err
	})
	return names, err
}
