package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const (
	s3Scheme = "s3://"
	// s3PartSize is the memory that an upload holds at first. S3 takes 10,000 parts, so they double in size
	// after every s3PartsOfOneSize, which reaches S3's own limit of 5 TB.
	s3PartSize, s3PartsOfOneSize = 16 << 20, 1200
)

// IsURL reports whether a location is in S3.
func IsURL(location string) bool { return strings.HasPrefix(location, s3Scheme) }

type s3 struct {
	client         minio.Core
	bucket, prefix string
}

func newS3(location string) (s3, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	prefix = cmp.Or(strings.TrimRight(prefix, "/"), ".")
	if bucket == "" || CheckName(prefix) != nil {
		return s3{}, fmt.Errorf("%s is not of the form s3://BUCKET/PREFIX", location)
	}
	client, err := s3Client(s3SettingsFromEnvironment())
	if err != nil {
		return s3{}, fmt.Errorf("%s: %w", location, err)
	}
	return s3{minio.Core{Client: client}, bucket, prefix}, nil
}

type s3Settings struct{ endpoint, region string }

// s3SettingsFromEnvironment reads the variables and the file that the AWS tools read.
func s3SettingsFromEnvironment() s3Settings {
	home, _ := os.UserHomeDir()
	profile := "default"
	if name := os.Getenv("AWS_PROFILE"); name != "" && name != profile {
		profile = "profile " + name
	}
	config, err := ini.Load(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), path.Join(home, ".aws", "config")))
	if err != nil {
		config = ini.Empty()
	}
	section := config.Section(profile)
	return s3Settings{
		endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"),
			section.Key("endpoint_url").String(), "https://s3.amazonaws.com"),
		region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), section.Key("region").String()),
	}
}

// s3Clients shares connections and credentials among the stores of a process.
var s3Clients sync.Map

func s3Client(settings s3Settings) (*minio.Client, error) {
	if client, ok := s3Clients.Load(settings); ok {
		return client.(*minio.Client), nil
	}
	endpoint, err := url.Parse(settings.endpoint)
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("AWS_ENDPOINT_URL must look like https://HOST:PORT")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	hasRole := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")+
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != ""
	if hasRole || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{Client: &http.Client{Timeout: 5 * time.Second}})
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewChainCredentials(providers),
		Secure: endpoint.Scheme != "http",
		Region: settings.region,
	})
	if err == nil {
		s3Clients.Store(settings, client)
	}
	return client, err
}

func (s s3) Sub(dir string) Tree { return s3{s.client, s.bucket, s.key(dir)} }

func (s s3) key(name string) string { return path.Join(s.prefix, name) }

// folderKey is the start of the keys of everything under dir.
func (s s3) folderKey(dir string) string { return strings.TrimPrefix(s.key(dir)+"/", "./") }

func (s s3) Locate(name string) string { return s3Scheme + path.Join(s.bucket, s.key(name)) }

func (s s3) fail(op, name string, err error) error {
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return Fail(s, op, name, err)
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
	upload string // the id of the multipart upload, while there is one
	parts  []minio.CompletePart
}

func (w *s3Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		partSize := s3PartSize << (len(w.parts) / s3PartsOfOneSize)
		if len(w.buffer) == partSize {
			if err := w.sendPart(); err != nil {
				return len(p) - len(rest), w.store.fail("write", w.name, err)
			}
		}
		n := min(len(rest), partSize-len(w.buffer))
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (w *s3Writer) sendPart() (err error) {
	s, key := w.store, w.store.key(w.name)
	if w.upload == "" {
		if w.upload, err = s.client.NewMultipartUpload(w.ctx, s.bucket, key, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	part, err := s.client.PutObjectPart(w.ctx, s.bucket, key, w.upload, len(w.parts)+1,
		bytes.NewReader(w.buffer), int64(len(w.buffer)), minio.PutObjectPartOptions{})
	if err != nil {
		return err
	}
	w.parts = append(w.parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag})
	w.buffer = w.buffer[:0]
	return nil
}

func (w *s3Writer) Commit() error {
	s, key := w.store, w.store.key(w.name)
	if w.upload == "" {
		_, err := s.client.PutObject(w.ctx, s.bucket, key, bytes.NewReader(w.buffer), int64(len(w.buffer)), "", "", minio.PutObjectOptions{})
		return s.fail("write", w.name, err)
	}
	err := w.sendPart()
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(w.ctx, s.bucket, key, w.upload, w.parts, minio.PutObjectOptions{})
	}
	if err == nil {
		w.upload = ""
	}
	return s.fail("write", w.name, err)
}

func (w *s3Writer) Abort() {
	if w.upload != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), 5*time.Second)
		defer cancel()
		_ = w.store.client.AbortMultipartUpload(ctx, w.store.bucket, w.store.key(w.name), w.upload)
		w.upload = ""
	}
}

func (s s3) Open(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if size == 0 {
		_, err := s.Size(ctx, name)
		return http.NoBody, err
	}
	var options minio.GetObjectOptions
	if offset != 0 || size != ToEnd {
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+sizeOrMax(offset, size)-1))
	}
	body, _, _, err := s.client.GetObject(ctx, s.bucket, s.key(name), options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return http.NoBody, nil
	}
	if err != nil {
		return nil, s.fail("read", name, err)
	}
	return s3Reader{body, s, name}, nil
}

// An s3Reader tells a broken connection from a short blob.
type s3Reader struct {
	io.ReadCloser
	store s3
	name  string
}

func (r s3Reader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, r.store.fail("read", r.name, err)
}

func (s s3) stat(ctx context.Context, name string) (minio.ObjectInfo, error) {
	if err := CheckName(name); err != nil {
		return minio.ObjectInfo{}, err
	}
	info, err := s.client.StatObject(ctx, s.bucket, s.key(name), minio.StatObjectOptions{})
	return info, s.fail("read", name, err)
}

func (s s3) Size(ctx context.Context, name string) (int64, error) {
	info, err := s.stat(ctx, name)
	return info.Size, err
}

func (s s3) List(ctx context.Context, prefix string) ([]Info, error) {
	var found []Info
	base := s.folderKey(".")
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: base + prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, s.fail("list", prefix, object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") {
			found = append(found, Info{strings.TrimPrefix(object.Key, base), object.Size})
		}
	}
	sortByName(found)
	return found, nil
}

func (s s3) Delete(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return IgnoreAbsent(s.fail("delete", name, s.client.RemoveObject(ctx, s.bucket, s.key(name), minio.RemoveObjectOptions{})))
}

func (s s3) DeleteAll(ctx context.Context, dir string) error {
	if err := CheckName(dir); err != nil {
		return err
	}
	prefix := s.folderKey(dir)
	blobs, err := s.Sub(dir).List(ctx, "")
	if err != nil {
		return err
	}
	objects := make(chan minio.ObjectInfo, len(blobs))
	for _, blob := range blobs {
		objects <- minio.ObjectInfo{Key: prefix + blob.Name}
	}
	close(objects)
	for failure := range s.client.RemoveObjects(ctx, s.bucket, objects, minio.RemoveObjectsOptions{}) {
		err = failure.Err
	}
	// Killed writers leave uploads that no listing of objects shows. Not every server can list them.
	for upload := range s.client.ListIncompleteUploads(ctx, s.bucket, prefix, true) {
		if upload.Err == nil {
			_ = s.client.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID)
		}
	}
	return s.fail("delete", dir, err)
}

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
		source := minio.CopySrcOptions{Bucket: s.bucket, Object: s.key(b.Name)}
		target := minio.CopyDestOptions{Bucket: s.bucket, Object: s.key(to + strings.TrimPrefix(b.Name, from))}
		if _, err := s.client.Client.CopyObject(ctx, target, source); err != nil {
			return s.fail("move", b.Name, err)
		}
		return s.Delete(ctx, b.Name)
	})
}
