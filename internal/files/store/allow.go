package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An AllowList holds the canonical names of the files, folders and s3:// prefixes that may be read.
type AllowList []string

// Canonical returns the name by which any process on this machine knows a file or a folder.
func Canonical(location string) (string, error) {
	if IsURL(location) {
		return strings.TrimRight(location, "/"), nil
	}
	absolute, err := filepath.Abs(location)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// find returns the entry that covers location, and the rest of location below it.
func (l AllowList) find(location string) (entry, rest string, ok bool) {
	// A job may name a great many files, so the list is searched only for the few names that could cover this one.
	slashed := filepath.ToSlash(location)
	for end := len(slashed); end >= 0; end = strings.LastIndex(slashed[:end], "/") {
		rest = strings.TrimPrefix(slashed[end:], "/")
		if end < len(slashed) && CheckName(rest) != nil {
			break
		}
		// A root ends with its separator.
		for _, entry := range []string{location[:end], location[:min(end+1, len(location))]} {
			if slices.Contains(l, entry) {
				return entry, rest, true
			}
		}
	}
	return "", "", false
}

// Covers reports whether the list names a canonical location, or a folder above it.
func (l AllowList) Covers(location string) bool {
	_, _, ok := l.find(location)
	return ok
}

// Open opens a file that the list covers. No link leads out of an allowed folder.
func (l AllowList) Open(ctx context.Context, location string) (File, error) {
	entry, rest, ok := l.find(location)
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is not under any --allow-read", location)
	case rest == "" || IsURL(location):
		return OpenFile(ctx, location)
	}
	f, err := os.OpenInRoot(entry, rest)
	if err != nil {
		return nil, err
	}
	return FromOS(f)
}

// Allow returns the list of the given locations, which must exist.
func Allow(locations []string) (l AllowList, _ error) {
	for _, location := range locations {
		canonical, err := Canonical(location)
		if err != nil {
			return nil, err
		}
		l = append(l, canonical)
	}
	return l, nil
}
