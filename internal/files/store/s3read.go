package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/bayesq/bayesq/internal/base/badinput"
)

func (s s3) Open(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	if size == 0 {
		_, err := s.Size(ctx, name)
		return http.NoBody, err
	}
	r := &s3Reader{ctx: ctx, store: s, name: name, next: offset, end: offset + sizeOrMax(offset, size), toEnd: size == ToEnd}
	if err := r.connect(); err != nil {
		return nil, err
	}
	return r, nil
}

// An s3Reader reads a range of an object, and goes on from where a connection breaks.
type s3Reader struct {
	ctx       context.Context
	store     s3
	name      string
	next, end int64
	toEnd     bool
	etag      *string // of the version that it began with

	body   io.ReadCloser
	hangUp context.CancelFunc
}

func (r *s3Reader) connect() error {
	s := r.store
	in := &awss3.GetObjectInput{Bucket: &s.bucket, Key: s.key(r.name), IfMatch: r.etag}
	if !r.toEnd {
		in.Range = new(fmt.Sprintf("bytes=%d-%d", r.next, r.end-1))
	} else if r.next > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-", r.next))
	}
	ctx, hangUp := context.WithCancel(r.ctx)
	r.body, r.hangUp = http.NoBody, hangUp
	err := s.call(ctx, "read", r.name, func(option func(*awss3.Options)) error {
		out, err := s.client.api.GetObject(ctx, in, option)
		if err == nil {
			r.body, r.etag = out.Body, out.ETag
		}
		return err
	})
	if err != nil {
		hangUp()
	}
	switch status(err) {
	case http.StatusRequestedRangeNotSatisfiable:
		return nil
	case http.StatusPreconditionFailed:
		return Fail(s, "read", r.name, badinput.Passing(errors.New("it was replaced meanwhile")))
	}
	return err
}

func (r *s3Reader) Read(p []byte) (int, error) {
	for started := time.Now(); r.next < r.end; {
		stalled := time.AfterFunc(silence, r.hangUp)
		n, err := r.body.Read(p)
		stalled.Stop()
		r.next += int64(n)
		switch {
		case err == nil || err == io.EOF: //nolint:errorlint // a wrapped one is a broken connection
			return n, err
		case n > 0:
			return n, nil // the next read meets the error again
		case time.Since(started) > patience:
			return 0, Fail(r.store, "read", r.name, badinput.Passing(err))
		}
		_ = r.Close() // it is broken already
		err = sleep(r.ctx, min(time.Since(started), longestPause))
		if err == nil {
			err = r.connect()
		}
		if err != nil {
			r.body = failedBody{err}
			return 0, err
		}
	}
	return 0, io.EOF
}

func (r *s3Reader) Close() error {
	defer r.hangUp()
	return r.body.Close()
}

// A failedBody keeps a reader that could not connect from seeming to be at its end.
type failedBody struct{ err error }

func (b failedBody) Read([]byte) (int, error) { return 0, b.err }
func (failedBody) Close() error               { return nil }
