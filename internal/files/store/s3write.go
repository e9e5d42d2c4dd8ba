package store

import (
	"bytes"
	"context"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// s3PartSize is the memory that an upload holds at first. S3 takes 10,000 parts, so they double in size
// after every s3PartsOfOneSize, which reaches S3's own limit of 5 TB.
const s3PartSize, s3PartsOfOneSize = 16 << 20, 1200

// A condition is the headers If-Match and If-None-Match of a write. The zero one always holds.
type condition struct{ match, noneMatch *string }

// ifStill holds while an object has this ETag or, if that is empty, is absent.
func ifStill(etag string) condition {
	if etag == "" {
		return condition{noneMatch: new("*")}
	}
	return condition{match: new(`"` + etag + `"`)}
}

// put writes an object in one request, and returns its ETag.
func (s s3) put(ctx context.Context, name string, data []byte, c condition) (etag string, _ error) {
	err := s.change(ctx, "write", name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.PutObject(ctx, &awss3.PutObjectInput{
			Bucket: &s.bucket, Key: s.key(name), Body: bytes.NewReader(data), IfMatch: c.match, IfNoneMatch: c.noneMatch,
		}, option)
		if err == nil {
			etag = unquoted(out.ETag)
		}
		return err
	})
	return etag, err
}

func (s s3) Create(ctx context.Context, name string, _ Durability) (Writer, error) {
	return &s3Writer{ctx: ctx, store: s, name: name}, CheckName(name)
}

// An s3Writer sends a small blob in one request, and a large one in parts.
type s3Writer struct {
	ctx    context.Context
	store  s3
	name   string
	buffer []byte
	upload *string // the id of the multipart upload, while there is one
	parts  []types.CompletedPart
}

func (w *s3Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		partSize := s3PartSize << (len(w.parts) / s3PartsOfOneSize)
		if len(w.buffer) == partSize {
			if err := w.sendPart(); err != nil {
				return len(p) - len(rest), err
			}
		}
		n := min(len(rest), partSize-len(w.buffer))
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

// start begins the multipart upload, unless it has begun.
func (w *s3Writer) start() error {
	if w.upload != nil {
		return nil
	}
	s := w.store
	return s.call(w.ctx, "write", w.name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.CreateMultipartUpload(w.ctx, &awss3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: s.key(w.name)}, option)
		if err == nil {
			w.upload = out.UploadId
		}
		return err
	})
}

func (w *s3Writer) sendPart() error {
	if err := w.start(); err != nil {
		return err
	}
	s, number := w.store, new(int32(len(w.parts)+1))
	return s.call(w.ctx, "write", w.name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.UploadPart(w.ctx, &awss3.UploadPartInput{
			Bucket: &s.bucket, Key: s.key(w.name), UploadId: w.upload, PartNumber: number, Body: bytes.NewReader(w.buffer),
		}, option)
		if err == nil {
			w.parts, w.buffer = append(w.parts, types.CompletedPart{PartNumber: number, ETag: out.ETag}), w.buffer[:0]
		}
		return err
	})
}

func (w *s3Writer) Commit() error {
	s := w.store
	if w.upload == nil {
		return s.fenced(w.ctx, w.name, false, func(c condition) (string, error) { return s.put(w.ctx, w.name, w.buffer, c) })
	}
	if err := w.sendPart(); err != nil {
		return err
	}
	return w.joinParts()
}

// joinParts ends a multipart upload. That may not survive a conflict, so its condition is never a guess.
func (w *s3Writer) joinParts() error { return w.store.fenced(w.ctx, w.name, true, w.complete) }

func (w *s3Writer) complete(c condition) (etag string, _ error) {
	s := w.store
	err := s.change(w.ctx, "write", w.name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.CompleteMultipartUpload(w.ctx, &awss3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: s.key(w.name), UploadId: w.upload, MultipartUpload: &types.CompletedMultipartUpload{Parts: w.parts},
			IfMatch: c.match, IfNoneMatch: c.noneMatch,
		}, option)
		if err == nil {
			etag, w.upload = unquoted(out.ETag), nil
		}
		return err
	})
	return etag, err
}

func (w *s3Writer) Abort() {
	if w.upload == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), 5*time.Second)
	defer cancel()
	s := w.store
	_ = s.call(ctx, "delete", w.name, func(option func(*awss3.Options)) error { // what stays goes with DeleteAll
		_, err := s.client.api.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: s.key(w.name), UploadId: w.upload}, option)
		return err
	})
	w.upload = nil
}
