package corpus

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/files/store"
)

// Stdin is the pattern for standard input, and StdinName its name in messages.
const Stdin, StdinName = "-", "standard input"

const globCharacters = "*?[{"

// runMark is the hidden folder that every run folder has.
const runMark = ".bayesq"

// Found is the files of text that some patterns name, and what else they came upon.
type Found struct{ Files, others []string }

// PassedOver returns what is not in Files.
func (f Found) PassedOver() (p PassedOver) {
	for _, name := range f.others {
		p.addName(name)
	}
	return p
}

// Find returns the files that patterns name, each a file, a folder, a glob, any of those in S3, or Stdin.
// In folders and globs it passes over run folders and a dataset's paperwork, and in folders hidden names too.
func Find(ctx context.Context, patterns []string) (Found, error) {
	var all Found
	shardFolders := map[string]bool{}
	for _, pattern := range patterns {
		shardFolders[filepath.Dir(pattern)] = shardFolders[filepath.Dir(pattern)] || isShard(pattern)
	}
	for _, pattern := range patterns {
		found, err := find(ctx, pattern)
		switch named := slices.Equal(found.Files, []string{pattern}); {
		case err != nil:
			return Found{}, badinput.Wrap(err)
		case len(found.Files) == 0 && len(found.others) > 0:
			return Found{}, badinput.Errorf("%s: no text there; %s", pattern, found.PassedOver())
		case len(found.Files) == 0:
			return Found{}, badinput.Errorf("%s: no files there", pattern)
		case named && shardFolders[filepath.Dir(pattern)] && isNotText(filepath.ToSlash(pattern), false): // a shell expanded dataset/*
			found = Found{others: found.Files}
		}
		slices.Sort(found.Files)
		all.Files, all.others = append(all.Files, found.Files...), append(all.others, found.others...)
	}
	read := map[string]bool{}
	for _, name := range all.Files {
		read[name] = true
	}
	all.others = slices.DeleteFunc(all.others, func(name string) bool { return read[name] })
	return all, nil
}

func find(ctx context.Context, pattern string) (Found, error) {
	if pattern == Stdin {
		return Found{Files: []string{Stdin}}, nil
	}
	if store.IsURL(pattern) {
		return findObjects(ctx, pattern)
	}
	info, err := os.Stat(store.LocalPath(ctx, pattern))
	switch {
	case err != nil && strings.ContainsAny(pattern, globCharacters):
		return findMatches(ctx, pattern)
	case errors.Is(err, fs.ErrNotExist):
		return Found{}, badinput.Errorf("%s: no such file or folder", pattern)
	case err != nil || !info.IsDir():
		return Found{Files: []string{pattern}}, err
	}
	return findInFolder(ctx, pattern)
}

// A listing is the files under a folder, or those of them that match a glob.
type listing struct {
	files  []string // from the folder, with slashes
	isGlob bool
	isRun  func(folder string) bool
	locate func(file string) string
}

// screen sets apart what is not text. A folder that is passed over is named once.
func (l listing) screen() (found Found) {
	var paperwork []string
	l.files = slices.DeleteFunc(l.files, func(file string) bool {
		part, left := l.leftOut(file)
		if left {
			found.others = append(found.others, part)
		}
		return left
	})
	amongShards := slices.ContainsFunc(l.files, isShard)
	for _, file := range l.files {
		if isNotText(file, amongShards) {
			paperwork = append(paperwork, l.locate(file))
		} else {
			found.Files = append(found.Files, l.locate(file))
		}
	}
	if l.isGlob && len(found.Files) == 0 { // such as **/README.md
		found.Files, paperwork = paperwork, nil
	}
	found.others = append(slices.Compact(found.others), paperwork...)
	return found
}

// leftOut returns the name, for a user, of the run folder or hidden part of a path that keeps a file out.
func (l listing) leftOut(file string) (name string, left bool) {
	for i, c := range file {
		if c == '/' && l.isRun(file[:i]) {
			return l.locate(file[:i]) + " (a run folder)", true
		}
	}
	if part, hidden := hiddenPart(file); hidden && !l.isGlob {
		return l.locate(part), true
	}
	return "", false
}

// localListing takes the folder as the user names it, and its path on this machine.
func localListing(folder, here string) listing {
	locate := func(file string) string { return filepath.Join(folder, filepath.FromSlash(file)) }
	runs := map[string]bool{}
	return listing{locate: locate, isRun: func(folder string) bool {
		if _, known := runs[folder]; !known {
			_, err := os.Stat(filepath.Join(here, filepath.FromSlash(folder), runMark))
			runs[folder] = err == nil
		}
		return runs[folder]
	}}
}

func findMatches(ctx context.Context, pattern string) (Found, error) {
	folder, glob := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	here, err := store.Use(ctx, folder)
	if err != nil {
		return Found{}, err
	}
	files, err := doublestar.Glob(os.DirFS(here), glob, doublestar.WithFailOnIOErrors(), doublestar.WithFilesOnly(), doublestar.WithNoHidden())
	l := localListing(folder, here)
	l.files, l.isGlob = files, true
	return l.screen(), err
}

func findInFolder(ctx context.Context, folder string) (Found, error) {
	here, err := store.Use(ctx, folder)
	if err != nil {
		return Found{}, err
	}
	l := localListing(folder, here)
	var others []string
	err = fs.WalkDir(os.DirFS(here), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (isHidden(entry.Name()) || l.isRun(name)):
			l.files = append(l.files, name+"/") // stands for all that it holds
			return fs.SkipDir
		case entry.IsDir():
		case entry.Type().IsRegular() || isHidden(entry.Name()) || !isOtherThanFile(filepath.Join(here, name)):
			l.files = append(l.files, name)
		default:
			others = append(others, l.locate(name)+" (a pipe, or a link to a folder)")
		}
		return nil
	})
	found := l.screen()
	found.others = append(found.others, others...)
	return found, err
}

// isOtherThanFile is false for a broken link, so that opening it says that text is missing.
func isOtherThanFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

func findObjects(ctx context.Context, pattern string) (Found, error) {
	prefix, folder := pattern, strings.TrimSuffix(pattern, "/")+"/"
	wildcard := strings.IndexAny(pattern, globCharacters)
	if wildcard >= 0 {
		prefix = pattern[:wildcard]
		folder = prefix[:strings.LastIndexByte(prefix, '/')+1]
	}
	objects, err := store.ListURL(ctx, prefix)
	runs := map[string]bool{}
	l := listing{isGlob: wildcard >= 0, isRun: func(name string) bool { return runs[name] }, locate: func(file string) string { return folder + file }}
	for _, o := range objects {
		file, inFolder := strings.CutPrefix(o.Name, folder)
		if run, _, found := strings.Cut(file, "/"+runMark+"/"); found && inFolder {
			runs[run] = true
		}
		switch matches, _ := doublestar.Match(pattern, o.Name); {
		case strings.HasSuffix(o.Name, "/"):
		case o.Name == pattern:
			return Found{Files: []string{pattern}}, err
		case inFolder && (matches || !l.isGlob || strings.HasPrefix(o.Name, strings.TrimSuffix(pattern, "/")+"/")):
			l.files = append(l.files, file)
		}
	}
	return l.screen(), err
}

// NameOf returns what messages call a file that Find returned.
func NameOf(file string) string {
	if file == Stdin {
		return StdinName
	}
	return file
}
