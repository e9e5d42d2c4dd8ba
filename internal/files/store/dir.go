package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// unfinishedName matches the names that place gives to files that are still being written.
// A run folder may hold the user's files too, so the ending alone is not enough.
var unfinishedName = regexp.MustCompile(`\.[A-Z2-7]{8}\.unfinished$`)

// A Dir is a store in a folder. Every access goes through an os.Root, so that
// neither ".." nor a symbolic link leads out of it.
type Dir struct {
	root, prefix string
}

// Sub returns the store in the folder dir.
func (d Dir) Sub(dir string) Tree { return Dir{d.root, path.Join(d.prefix, dir)} }

// Locate returns the path of a blob.
func (d Dir) Locate(name string) string {
	return filepath.Join(d.root, filepath.FromSlash(d.prefix), filepath.FromSlash(name))
}

// within calls use with the root and the path of name under it.
func (d Dir) within(op, name string, use func(root *os.Root, file string) error) error {
	if err := CheckName(name); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return Fail(d, op, name, err)
	}
	defer root.Close()
	return Fail(d, op, name, use(root, path.Join(d.prefix, name)))
}

// place calls create with a temporary name beside name, making folders as needed.
func (d Dir) place(name string, create func(root *os.Root, temp string) error) (string, error) {
	temp := name + "." + rand.Text()[:8] + ".unfinished"
	err := d.within("write", temp, create)
	if !errors.Is(err, fs.ErrNotExist) {
		return temp, err
	}
	if err := os.MkdirAll(d.root, 0o777); err != nil {
		return "", Fail(d, "write", name, err)
	}
	return temp, d.within("write", temp, func(root *os.Root, file string) error {
		if err := root.MkdirAll(path.Dir(file), 0o777); err != nil {
			return err
		}
		return create(root, file)
	})
}

// Create starts a temporary file that Commit renames.
func (d Dir) Create(_ context.Context, name string, durability Durability) (Writer, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	w := &dirWriter{dir: d, name: name, durability: durability}
	var err error
	w.temp, err = d.place(name, func(root *os.Root, temp string) (err error) {
		w.file, err = root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.buffer = writeBuffers.Get().(*bufio.Writer)
	w.buffer.Reset(w.file)
	return w, nil
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

type dirWriter struct {
	dir        Dir
	name, temp string
	durability Durability
	file       *os.File
	buffer     *bufio.Writer // nil once committed or aborted
}

func (w *dirWriter) Write(p []byte) (int, error) {
	n, err := w.buffer.Write(p)
	return n, Fail(w.dir, "write", w.name, err)
}

func (w *dirWriter) Commit() error {
	err := w.buffer.Flush()
	if err == nil && w.durability == Durable {
		err = w.file.Sync()
	}
	if err == nil {
		err = w.file.Close()
	}
	if err != nil {
		return Fail(w.dir, "write", w.name, err)
	}
	if err := w.dir.rename(w.temp, w.name); err != nil {
		return err
	}
	writeBuffers.Put(w.buffer)
	w.buffer = nil
	return nil
}

func (w *dirWriter) Abort() {
	if w.buffer != nil {
		w.buffer = nil
		_ = w.file.Close()
		_ = w.dir.Delete(context.Background(), w.temp)
	}
}

func (d Dir) rename(from, to string) error {
	return d.within("write", to, func(root *os.Root, file string) error {
		return root.Rename(path.Join(d.prefix, from), file)
	})
}

// link gives the file at source a second, durable name in d.
func (d Dir) link(source, name string) error {
	temp, err := d.place(name, func(root *os.Root, temp string) error {
		// Root.Link cannot take a source in another root, so the root only vets the folder.
		if _, err := root.Stat(path.Dir(temp)); err != nil {
			return err
		}
		return os.Link(source, filepath.Join(d.root, filepath.FromSlash(temp)))
	})
	if err != nil {
		return err
	}
	// Renaming a file onto another name of itself leaves both names.
	defer d.Delete(context.Background(), temp) //nolint:errcheck // usually gone already
	err = d.within("write", temp, func(root *os.Root, file string) error {
		f, err := root.OpenFile(file, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
	if err != nil {
		return err
	}
	return d.rename(temp, name)
}

func (d Dir) openFile(name string) (f *os.File, err error) {
	err = d.within("read", name, func(root *os.Root, file string) error {
		f, err = root.Open(file)
		return err
	})
	return f, err
}

// Open reads part of a file.
func (d Dir) Open(_ context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	f, err := d.openFile(name)
	if err != nil {
		return nil, err
	}
	return section{io.NewSectionReader(f, offset, sizeOrMax(offset, size)), f}, nil
}

func sizeOrMax(offset, size int64) int64 {
	if size == ToEnd {
		return 1<<62 - offset
	}
	return size
}

// Size returns the size of a file.
func (d Dir) Size(_ context.Context, name string) (size int64, err error) {
	err = d.within("read", name, func(root *os.Root, file string) error {
		info, err := root.Stat(file)
		if err == nil {
			size = info.Size()
		}
		return err
	})
	return size, err
}

// List walks the folder that prefix names or lies in.
func (d Dir) List(_ context.Context, prefix string) ([]Info, error) {
	var found []Info
	err := d.within("list", path.Dir(prefix), func(root *os.Root, start string) error {
		return fs.WalkDir(root.FS(), start, func(file string, entry fs.DirEntry, err error) error {
			name := strings.TrimPrefix(file, d.prefix+"/")
			switch {
			case err != nil:
				return IgnoreAbsent(err)
			case entry.IsDir() && file != start && !strings.HasPrefix(name, prefix):
				return fs.SkipDir
			case entry.IsDir() || !strings.HasPrefix(name, prefix) || unfinishedName.MatchString(name):
				return nil
			}
			info, err := entry.Info()
			if err == nil {
				found = append(found, Info{name, info.Size()})
			}
			return IgnoreAbsent(err)
		})
	})
	sortByName(found)
	return found, IgnoreAbsent(err)
}

// sortByName puts a listing in the order that List promises.
func sortByName(blobs []Info) {
	slices.SortFunc(blobs, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
}

// Delete removes a file, or an empty folder.
func (d Dir) Delete(_ context.Context, name string) error {
	return IgnoreAbsent(d.within("delete", name, (*os.Root).Remove))
}

// DeleteAll removes a folder.
func (d Dir) DeleteAll(_ context.Context, dir string) error {
	return IgnoreAbsent(d.within("delete", dir, (*os.Root).RemoveAll))
}

// Move renames a file, a link or a folder.
func (d Dir) Move(_ context.Context, from, to string) error {
	if err := CheckName(to); err != nil {
		return err
	}
	return IgnoreAbsent(d.within("move", from, func(root *os.Root, file string) error {
		if _, err := root.Lstat(file); err != nil {
			return err
		}
		if err := root.MkdirAll(path.Dir(path.Join(d.prefix, to)), 0o777); err != nil {
			return err
		}
		return root.Rename(file, path.Join(d.prefix, to))
	}))
}

// CreateInPlace opens a new file under its final name, so that it can be watched as it grows.
func (d Dir) CreateInPlace(name string) (f *os.File, err error) {
	temp, err := d.place(name, func(root *os.Root, temp string) error {
		f, err = root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	// An earlier file may be a hard link, so it is replaced and not truncated. Windows renames no open file.
	if err := errors.Join(f.Close(), d.rename(temp, name)); err != nil {
		return nil, err
	}
	return os.OpenFile(d.Locate(name), os.O_WRONLY, 0)
}

// Sweep removes the unfinished files that killed writers left directly in dir.
func (d Dir) Sweep(dir string) {
	entries, _ := os.ReadDir(d.Locate(dir))
	for _, entry := range entries {
		if unfinishedName.MatchString(entry.Name()) {
			_ = d.Delete(context.Background(), path.Join(dir, entry.Name()))
		}
	}
}

// IgnoreAbsent returns nil for an error that says only that a blob is not there.
func IgnoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
