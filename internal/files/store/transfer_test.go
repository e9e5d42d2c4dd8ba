package store

import (
	"bytes"
	"testing"
)

func TestJoinedIsTheChecksumOfAllTheBytes(t *testing.T) {
	var blobs []Blob
	var want Blob
	for _, part := range [][]byte{[]byte("a"), nil, bytes.Repeat([]byte("\xffxyz"), 12345), {0, 0, 0}} {
		var b Blob
		b.add(part)
		want.add(part)
		blobs = append(blobs, b)
		if got := Joined(blobs...); got != want {
			t.Errorf("%d blobs give %+v, want %+v", len(blobs), got, want)
		}
	}
}
