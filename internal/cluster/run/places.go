package run

// How the locations that a user gives relate to each other and to run folders, through links too.

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/spec"
)

// resolve returns where a location leads, whether or not anything is there yet.
func resolve(location string) string {
	const mostLinks = 40
	for range mostLinks {
		if canonical, err := store.Canonical(location); err == nil {
			return canonical
		}
		absolute, _ := filepath.Abs(location) // without a working folder, the write itself fails
		dir, name := splitLocation(absolute)
		if name == "" {
			return location
		}
		dir = resolve(dir)
		link, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			return filepath.Join(dir, name)
		}
		location = link
		if !filepath.IsAbs(link) {
			location = filepath.Join(dir, link)
		}
	}
	return location
}

// splitLocation returns the folder of a resolved location and its name, which is empty for a root or a bucket.
func splitLocation(location string) (dir, name string) {
	if !store.IsURL(location) {
		_, name = filepath.Split(location)
		return filepath.Dir(location), name
	}
	if i := strings.LastIndex(location, "/"); store.IsURL(location[:i]) {
		return location[:i], location[i+1:]
	}
	return location, ""
}

// runsAbove returns the run folders that a resolved location lies in.
func runsAbove(ctx context.Context, location string) []*Folder {
	var dirs []string
	for dir, name := splitLocation(location); name != ""; dir, name = splitLocation(dir) {
		dirs = append(dirs, dir)
	}
	return runsAt(ctx, dirs)
}

// runsAt returns those of the locations that are run folders, of any format and however damaged.
func runsAt(ctx context.Context, locations []string) []*Folder {
	var runs []*Folder
	for _, location := range locations {
		files, err := store.At(location)
		if err != nil || store.IsPipe(location) {
			continue
		}
		f := &Folder{Location: location, files: files}
		if f.Has(ctx, identityFile) || f.isMarked(ctx, JobFile) || f.Has(ctx, JobFile) && f.Has(ctx, ResultFile) {
			runs = append(runs, f)
		}
	}
	return runs
}

// nameOf returns the name in a folder from runsAbove of the location that it is above.
func (f *Folder) nameOf(location string) string {
	return strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(location, f.Location)), "/")
}

// checkOutsideState refuses a location in the hidden folder of a run.
func checkOutsideState(ctx context.Context, location string) error {
	target := resolve(location)
	if !strings.Contains(target, stateDir) {
		return nil
	}
	for _, f := range runsAbove(ctx, target) {
		if strings.HasPrefix(f.nameOf(target)+"/", stateDir+"/") {
			return badinput.Errorf("%s is in the hidden folder of the run %s; choose another name", location, f.Location)
		}
	}
	return nil
}

// reads reports whether the run's job names the file at a resolved location, a folder above it, or a pattern that matches it.
func (f *Folder) reads(ctx context.Context, location string) bool {
	data, err := f.jobText(ctx)
	if err != nil {
		return false
	}
	texts, _ := spec.RecordedTexts(f.Path(JobFile), data) // a damaged job names nothing
	var named fileSet
	for _, text := range texts {
		if !store.IsURL(text) && !filepath.IsAbs(text) {
			text = f.Path(text)
		}
		named.add(text)
		text = resolve(text)
		matches, _ := doublestar.Match(filepath.ToSlash(text), filepath.ToSlash(location))
		if matches || (store.AllowList{text}).Covers(location) {
			return true
		}
	}
	return named.has(location)
}

// A fileSet knows its files under any of their names.
type fileSet struct {
	urls []string
	// local goes by size, since only os.SameFile can compare two files.
	local map[int64][]os.FileInfo
}

func (s *fileSet) add(locations ...string) {
	if s.local == nil {
		s.local = map[int64][]os.FileInfo{}
	}
	for _, location := range locations {
		if store.IsURL(location) {
			s.urls = append(s.urls, resolve(location))
		} else if info, err := os.Stat(location); err == nil {
			s.local[info.Size()] = append(s.local[info.Size()], info)
		}
	}
}

func (s *fileSet) has(location string) bool {
	if store.IsURL(location) {
		return slices.Contains(s.urls, resolve(location))
	}
	info, err := os.Stat(location)
	return err == nil && slices.ContainsFunc(s.local[info.Size()], func(other os.FileInfo) bool { return os.SameFile(info, other) })
}
