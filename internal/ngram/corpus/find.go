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

// Find returns the files that patterns name, each a file, a folder, a glob, any of those in S3, or Stdin.
// In folders it passes over hidden files, names that start with "_" (such as Spark's _SUCCESS), and run folders.
func Find(ctx context.Context, patterns []string) ([]string, error) {
	var files []string
	for _, pattern := range patterns {
		found, err := []string{Stdin}, error(nil)
		if store.IsURL(pattern) {
			found, err = findObjects(ctx, pattern)
		} else if pattern != Stdin {
			found, err = findFiles(pattern)
		}
		if err != nil {
			return nil, badinput.Wrap(err)
		}
		if len(found) == 0 {
			return nil, badinput.Errorf("%s: no files there", pattern)
		}
		slices.Sort(found)
		files = append(files, found...)
	}
	return files, nil
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func findFiles(pattern string) ([]string, error) {
	info, err := os.Stat(pattern)
	switch {
	case err != nil && strings.ContainsAny(pattern, globCharacters):
		return doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors(), doublestar.WithFilesOnly(), doublestar.WithNoHidden())
	case errors.Is(err, fs.ErrNotExist):
		return nil, badinput.Errorf("%s: no such file or folder", pattern)
	case err != nil || !info.IsDir():
		return []string{pattern}, err
	}
	var files []string
	err = fs.WalkDir(os.DirFS(pattern), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(pattern, name)
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := os.Stat(filepath.Join(path, runMark)); err == nil || isHidden(entry.Name()) {
				return fs.SkipDir
			}
		} else if !isHidden(entry.Name()) {
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

func findObjects(ctx context.Context, pattern string) ([]string, error) {
	prefix := pattern
	if i := strings.IndexAny(pattern, globCharacters); i >= 0 {
		prefix = pattern[:i]
	}
	objects, err := store.ListURL(ctx, prefix)
	runs := map[string]bool{}
	for _, o := range objects {
		if folder, _, found := strings.Cut(o.Name, "/"+runMark+"/"); found {
			runs[folder] = true
		}
	}
	var urls []string
	for _, o := range objects {
		place := strings.TrimSuffix(pattern, "/")
		rest, inFolder := strings.CutPrefix(o.Name, place+"/")
		for name := range strings.SplitSeq(rest, "/") {
			place += "/" + name
			inFolder = inFolder && !isHidden(name) && !runs[place]
		}
		if matches, _ := doublestar.Match(pattern, o.Name); (matches || inFolder || o.Name == pattern) && !strings.HasSuffix(o.Name, "/") {
			urls = append(urls, o.Name)
		}
	}
	return urls, err
}

// IsStream reports whether a file that Find returned can be read only once, from its start.
func IsStream(name string) bool {
	info, err := os.Stat(name)
	return name == Stdin || err == nil && !info.Mode().IsRegular()
}
