package store

import (
	"context"
	"hash/crc32"
	"io"
)

// Transfer puts one or more blobs, checked and joined, into dst under name, durably. Between folders of
// one file system it links a whole blob instead of copying it.
func Transfer(ctx context.Context, dst Store, name string, src Store, blobs ...Blob) error {
	from, fromDir := src.(Dir)
	to, toDir := dst.(Dir)
	if b := blobs[0]; fromDir && toDir && len(blobs) == 1 && isWhole(ctx, from, b) {
		if err := Verify(ctx, src, b); err != nil {
			return err
		}
		if to.link(from.Locate(b.Name), name) == nil {
			return nil
		}
	}
	if copyWithinS3(ctx, dst, name, src, blobs) {
		return nil
	}
	return Write(ctx, dst, name, Durable, func(w io.Writer) error {
		for _, b := range blobs {
			if err := CopyBlob(ctx, w, src, b); err != nil {
				return err
			}
		}
		return nil
	})
}

func isWhole(ctx context.Context, s Store, b Blob) bool {
	size, err := s.Size(ctx, b.Name)
	return err == nil && size == b.Size
}

// Joined returns the size and checksum of blobs one after another. A CRC is a remainder of
// polynomials over GF(2), and n more bytes multiply what came before them by x^8n.
func Joined(blobs ...Blob) (all Blob) {
	const xTo8 = 1 << (31 - 8) // the highest bit stands for 1
	for _, b := range blobs {
		for power, n := uint32(xTo8), b.Size; n > 0; power, n = timesModCastagnoli(power, power), n/2 {
			if n%2 == 1 {
				all.Sum = timesModCastagnoli(all.Sum, power)
			}
		}
		all.Size, all.Sum = all.Size+b.Size, all.Sum^b.Sum
	}
	return all
}

func timesModCastagnoli(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
