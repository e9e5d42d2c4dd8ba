package store

import (
	"context"
	"slices"

	"github.com/minio/minio-go/v7"
)

// What S3 takes in one copy: parts that, but for the last, are no smaller than s3SmallestPart.
const s3SmallestPart, s3LargestCopy = 5 << 20, 5 << 30

// copyWithinS3 has the server join blobs into a new object, so that their bytes do not pass through this process. S3 guards
// those with checksums of its own. It reports false if the stores, the sizes or the server do not allow that.
func copyWithinS3(ctx context.Context, dst Store, name string, src Store, blobs []Blob) bool {
	to, toS3 := dst.(s3)
	from, fromS3 := src.(s3)
	if !toS3 || !fromS3 || CheckName(name) != nil || slices.ContainsFunc(blobs[:len(blobs)-1], func(b Blob) bool { return b.Size < s3SmallestPart }) {
		return false
	}
	var sources []minio.CopySrcOptions
	for _, b := range blobs {
		if size, err := from.Size(ctx, b.Name); err != nil || size != b.Size {
			return false
		}
		sources = append(sources, minio.CopySrcOptions{Bucket: from.bucket, Object: from.key(b.Name)})
	}
	target := minio.CopyDestOptions{Bucket: to.bucket, Object: to.key(name)}
	var err error
	if len(blobs) == 1 && blobs[0].Size <= s3LargestCopy {
		_, err = to.client.Client.CopyObject(ctx, target, sources[0])
	} else {
		_, err = to.client.ComposeObject(ctx, target, sources...)
	}
	return err == nil
}
