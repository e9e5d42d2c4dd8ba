package store

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// What S3 takes in one copy: parts that, but for the last, are no smaller than s3SmallestPart.
const s3SmallestPart, s3LargestCopy = 5 << 20, 5 << 30

// worthCopying is the size from which a blob costs more to fetch and send than the server's copy does in requests.
const worthCopying = 512 << 10

func (s s3) Move(ctx context.Context, from, to string) error {
	if err := cmp.Or(CheckName(from), CheckName(to)); err != nil {
		return err
	}
	blobs, err := s.List(ctx, from)
	if err != nil {
		return err
	}
	blobs = slices.DeleteFunc(blobs, func(b Info) bool { return !strings.HasPrefix(b.Name+"/", from+"/") })
	return Each(blobs, func(b Info) error {
		if err := s.copy(ctx, to+strings.TrimPrefix(b.Name, from), b); err != nil {
			return err
		}
		return s.Delete(ctx, b.Name)
	})
}

func (s s3) copy(ctx context.Context, name string, from Info) error {
	if from.Size > s3LargestCopy {
		return s.join(ctx, name, s, []Blob{{Name: from.Name, Size: from.Size}})
	}
	return s.change(ctx, "write", name, func(option func(*awss3.Options)) error {
		_, err := s.client.api.CopyObject(ctx, &awss3.CopyObjectInput{Bucket: &s.bucket, Key: s.key(name), CopySource: s.copySource(from.Name)}, option)
		return err
	})
}

func (s s3) copySource(name string) *string {
	return new(strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(s.bucket + "/" + *s.key(name))))
}

// copyWithinS3 has the server join large blobs into a new object, so that their bytes do not pass through this process. S3
// guards those with checksums of its own. It reports false if the stores, the sizes or the server do not allow that.
func copyWithinS3(ctx context.Context, dst Store, name string, src Store, blobs []Blob) bool {
	to, toS3 := dst.(s3)
	from, fromS3 := src.(s3)
	isSmall := func(b Blob) bool { return b.Size < s3SmallestPart }
	if !toS3 || !fromS3 || blobs[0].Size < worthCopying || slices.ContainsFunc(blobs[:len(blobs)-1], isSmall) ||
		slices.ContainsFunc(blobs, func(b Blob) bool { return !isWhole(ctx, from, b) }) {
		return false
	}
	return to.join(ctx, name, from, blobs) == nil
}

// join makes an object of whole objects, each cut into equal parts that S3 can copy.
func (s s3) join(ctx context.Context, name string, from s3, blobs []Blob) error {
	w := &s3Writer{ctx: ctx, store: s, name: name}
	defer w.Abort()
	if err := w.start(); err != nil {
		return err
	}
	var copies []*awss3.UploadPartCopyInput
	for _, b := range blobs {
		parts := (b.Size + s3LargestCopy - 1) / s3LargestCopy
		for i := range parts {
			in := &awss3.UploadPartCopyInput{
				Bucket: &s.bucket, Key: s.key(name), UploadId: w.upload, PartNumber: new(int32(len(copies) + 1)), CopySource: from.copySource(b.Name),
			}
			if parts > 1 {
				in.CopySourceRange = new(fmt.Sprintf("bytes=%d-%d", b.Size*i/parts, b.Size*(i+1)/parts-1))
			}
			copies = append(copies, in)
		}
	}
	w.parts = make([]types.CompletedPart, len(copies))
	err := Each(copies, func(in *awss3.UploadPartCopyInput) error {
		return s.call(ctx, "write", name, func(option func(*awss3.Options)) error {
			out, err := s.client.api.UploadPartCopy(ctx, in, option)
			if err == nil && out.CopyPartResult != nil {
				w.parts[*in.PartNumber-1] = types.CompletedPart{PartNumber: in.PartNumber, ETag: out.CopyPartResult.ETag}
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return w.joinParts()
}
