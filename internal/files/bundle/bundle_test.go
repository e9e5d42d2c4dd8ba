package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAFileArrivesWithItsContentAndTime(t *testing.T) {
	source, dir, written := filepath.Join(t.TempDir(), "a"), t.TempDir(), time.Unix(1e9, 999e6)
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	err := errors.Join(os.WriteFile(source, []byte("text"), 0o600), os.Chtimes(source, written, written),
		Add(t.Context(), archive, source, "lib/b"), archive.Close(), Unpack(&packed, dir))
	if err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, "lib", "b"))
	if info, err := os.Stat(filepath.Join(dir, "lib", "b")); err != nil || string(content) != "text" || info.ModTime().Unix() != 1e9 {
		t.Errorf("got %q, %v, %v", content, info, err)
	}
}

func TestNothingIsMadeOutsideTheFolderAndNoLink(t *testing.T) {
	parent := t.TempDir()
	unpack := func(header tar.Header) (string, error) {
		var packed bytes.Buffer
		archive := tar.NewWriter(&packed)
		dir, err := os.MkdirTemp(parent, "")
		return dir, errors.Join(err, archive.WriteHeader(&header), archive.Close(), Unpack(&packed, dir))
	}
	_, err := unpack(tar.Header{Name: "../outside"})
	if _, absent := os.Stat(filepath.Join(parent, "outside")); err == nil || absent == nil {
		t.Errorf("a name that leads out gives %v", err)
	}
	dir, _ := unpack(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: parent})
	if target, err := os.Readlink(filepath.Join(dir, "link")); err == nil {
		t.Errorf("a link to %s was made", target)
	}
}
