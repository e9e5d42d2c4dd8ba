// Package bundle carries a user's files to another machine as a tar archive.
package bundle

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/files/store"
)

// Add writes a user's file, or a folder without what it holds, to an archive under another name.
func Add(ctx context.Context, archive *tar.Writer, name, entry string) error {
	info, errStat := os.Stat(store.LocalPath(ctx, name))
	if errStat == nil && info.IsDir() {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: entry + "/", Mode: 0o700})
	}
	f, err := store.OpenFile(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	header := &tar.Header{Name: entry, Size: f.Size(), Mode: 0o600, ModTime: time.Now()}
	if errStat == nil && info.Mode().IsRegular() {
		// The fingerprint of a huge file holds its time, and a study's own files keep their right to run.
		header.ModTime, header.Mode = info.ModTime().Truncate(time.Second), int64(info.Mode().Perm())
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, io.NewSectionReader(f, 0, f.Size()))
	return err
}

// Unpack makes the files of an archive under dir. It makes no link, and nothing outside dir.
func Unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := filepath.FromSlash(strings.TrimLeft(header.Name, "/"))
		// The name of a folder ends in a separator, so this makes the folder itself.
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		} else if header.Typeflag == tar.TypeDir {
			continue
		}
		f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600|fs.FileMode(header.Mode&0o100))
		if err != nil {
			return err
		}
		_, err = io.Copy(f, archive)
		if err := errors.Join(err, f.Close(), root.Chtimes(name, header.ModTime, header.ModTime)); err != nil {
			return err
		}
	}
}
