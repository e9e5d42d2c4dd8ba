package store

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

const s3Scheme = "s3://"

// IsURL reports whether a location is in S3.
func IsURL(location string) bool { return strings.HasPrefix(location, s3Scheme) }

type s3 struct {
	client         *s3Client
	bucket, prefix string
	// lease, if set, fences every change.
	lease *lease
}

func newS3(location string) (s3, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	prefix = cmp.Or(strings.TrimRight(prefix, "/"), ".")
	if bucket == "" || CheckName(prefix) != nil {
		return s3{}, fmt.Errorf("%s is not of the form s3://BUCKET/PREFIX", location)
	}
	client, err := sharedS3Client()
	if err != nil {
		return s3{}, fmt.Errorf("%s: %w", location, err)
	}
	return s3{client: client, bucket: bucket, prefix: prefix}, nil
}

func (s s3) Sub(dir string) Tree {
	s.prefix = *s.key(dir)
	return s
}

func (s s3) key(name string) *string { return new(path.Join(s.prefix, name)) }

// folderKey is the start of the keys of everything under dir.
func (s s3) folderKey(dir string) string { return strings.TrimPrefix(*s.key(dir)+"/", "./") }

func (s s3) Locate(name string) string { return s3Scheme + path.Join(s.bucket, *s.key(name)) }

// call sends a request about a blob, as often as it takes.
func (s s3) call(ctx context.Context, op, name string, send request) error {
	if err := CheckName(name); err != nil {
		return err
	}
	err := s.client.call(ctx, s.bucket, send)
	// The answer to HEAD has no body, and so no finer code than NotFound.
	if code(err) == "NoSuchKey" || code(err) == "NotFound" {
		err = fs.ErrNotExist
	}
	return Fail(s, op, name, err)
}

// change is call for a request that only the holder of the lease may send.
func (s s3) change(ctx context.Context, op, name string, send request) error {
	var lost error
	err := s.call(ctx, op, name, func(option func(*awss3.Options)) error {
		lost = s.lease.check(ctx)
		if lost != nil {
			return lost
		}
		return send(option)
	})
	return cmp.Or(lost, err)
}

// s3Info is what S3 says of an object.
type s3Info struct {
	Size int64
	// ETag changes with the content. It has no quotes.
	ETag string
}

func unquoted(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (s s3) stat(ctx context.Context, name string) (info s3Info, _ error) {
	err := s.call(ctx, "read", name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)}, option)
		if err == nil {
			info = s3Info{aws.ToInt64(out.ContentLength), unquoted(out.ETag)}
		}
		return err
	})
	return info, err
}

func (s s3) Size(ctx context.Context, name string) (int64, error) {
	info, err := s.stat(ctx, name)
	return info.Size, err
}

// List gives the whole listing or an error.
func (s s3) List(ctx context.Context, prefix string) ([]Info, error) {
	var found []Info
	base := s.folderKey(".")
	pages := awss3.NewListObjectsV2Paginator(s.client.api, &awss3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: new(base + prefix)})
	for pages.HasMorePages() {
		var page *awss3.ListObjectsV2Output
		err := s.client.call(ctx, s.bucket, func(option func(*awss3.Options)) (err error) {
			page, err = pages.NextPage(ctx, option)
			return err
		})
		if err != nil {
			return nil, Fail(s, "list", prefix, err)
		}
		for _, object := range page.Contents {
			if key := aws.ToString(object.Key); !strings.HasSuffix(key, "/") {
				found = append(found, Info{strings.TrimPrefix(key, base), aws.ToInt64(object.Size)})
			}
		}
	}
	sortByName(found)
	return found, nil
}

func (s s3) Delete(ctx context.Context, name string) error {
	s.lease.note(*s.key(name), "")
	return IgnoreAbsent(s.change(ctx, "delete", name, func(option func(*awss3.Options)) error {
		_, err := s.client.api.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)}, option)
		return err
	}))
}

// DeleteAll deletes one object at a time, since servers disagree on the checksum that a batch must carry.
func (s s3) DeleteAll(ctx context.Context, dir string) error {
	if err := CheckName(dir); err != nil {
		return err
	}
	folder := s.Sub(dir)
	blobs, err := folder.List(ctx, "")
	if err == nil {
		err = Each(blobs, func(b Info) error { return folder.Delete(ctx, b.Name) })
	}
	if err == nil && s.lease.check(ctx) == nil {
		s.abortUploads(ctx, dir)
	}
	return err
}

// abortUploads frees what killed writers have left, which no listing of objects shows. Not every server can list it.
func (s s3) abortUploads(ctx context.Context, dir string) {
	inRegion := func(o *awss3.Options) { o.Region = s.client.regionOf(s.bucket) }
	out, err := s.client.api.ListMultipartUploads(ctx, &awss3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: new(s.folderKey(dir))}, inRegion)
	if err != nil {
		return
	}
	for _, upload := range out.Uploads {
		_, _ = s.client.api.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: upload.Key, UploadId: upload.UploadId}, inRegion)
	}
}

// isConflict reports whether a conditional write found the object in another state than it expected.
func isConflict(err error) bool {
	return status(err) == http.StatusPreconditionFailed || code(err) == "ConditionalRequestConflict" || err != nil && IgnoreAbsent(err) == nil
}
