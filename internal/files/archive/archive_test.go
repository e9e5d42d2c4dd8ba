package archive

import (
	"io"
	"strings"
	"testing"
)

func TestZstdWithTheLongestWindowIsRead(t *testing.T) {
	// A frame that declares a window of 2 GiB, and holds one raw block (RFC 8878, 3.1.1).
	r, err := Decompress("a.zst", strings.NewReader("\x28\xb5\x2f\xfd\x00\xa8"+"\x21\x00\x00text"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); err != nil || string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
}
