package store_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bayesq/bayesq/internal/cluster/queue"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestMain(m *testing.M) {
	clitest.ActAsBayesq()
	// Should an endpoint be ignored, the request ends here and not at AWS. Those to the loopback address use no proxy.
	sink := httptest.NewServer(http.NotFoundHandler())
	defer sink.Close()
	for name, value := range map[string]string{"HTTP_PROXY": sink.URL, "HTTPS_PROXY": sink.URL, "NO_PROXY": "", "no_proxy": ""} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolder(t *testing.T) { checkStore(t, must(store.At(t.TempDir())).Sub("run"), 1<<20) }

func TestNATS(t *testing.T) {
	q := must(queue.Embed(t.Context(), t.TempDir()))
	defer q.Close()
	ok(t, q.Store("run").Reserve(t.Context(), 0))
	checkStore(t, q.Store("run"), 3<<19+7)
}

func TestS3(t *testing.T) {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("needs SeaweedFS's weed on PATH, as an S3 server")
	}
	bucket := clitest.StartS3(t)
	s := must(store.At(bucket + "/some/prefix/"))
	checkStore(t, s.Sub("run"), 17<<20) // two parts

	ok(t, store.Write(t.Context(), s, "a b.txt", store.Durable, store.Bytes([]byte("words"))))
	url := bucket + "/some/prefix/a b.txt"
	if diff := cmp.Diff([]store.Info{{Name: url, Size: 5}}, must(store.ListURL(t.Context(), bucket+"/some/prefix/a"))); diff != "" {
		t.Error(diff)
	}
	f := must(store.AllowList{bucket + "/some"}.Open(t.Context(), url))
	if got := must(io.ReadAll(io.NewSectionReader(f, 1, 3))); string(got) != "ord" {
		t.Errorf("read %q by URL", got)
	}
	checkFaults(t, bucket)
}

// checkStore holds the three stores to one contract.
func checkStore(t *testing.T, s store.Store, size int) {
	ctx := t.Context()
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	w := must(store.CreateBlob(ctx, s, "dir/big", store.Volatile))
	var cuts []store.Blob
	for _, part := range [][]byte{nil, data[:10], data[10 : size-5], nil, data[size-5:]} {
		must(w.Write(part))
		cuts = append(cuts, w.Cut())
	}
	if _, err := s.Size(ctx, "dir/big"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before Commit, Size gives %v", err)
	}
	for _, blob := range append(cuts, must(w.Commit())) {
		if !bytes.Equal(must(store.ReadBlob(ctx, s, blob)), data[blob.Offset:][:blob.Size]) {
			t.Errorf("%+v has other bytes", blob)
		}
	}
	tail := make([]byte, 8)
	if n, err := must(store.OpenIn(ctx, s, "dir/big")).ReadAt(tail, int64(size-3)); n != 3 || !errors.Is(err, io.EOF) || !bytes.Equal(tail[:3], data[size-3:]) {
		t.Errorf("reading across the end gives %d bytes and %v", n, err)
	}

	aborted := must(s.Create(ctx, "dir/aborted", store.Volatile))
	must(aborted.Write(data))
	aborted.Abort()
	small := must(store.WriteBlob(ctx, s, "dirt", store.Durable, store.Bytes([]byte("hello"))))
	if _, err := s.Size(ctx, "dir/aborted"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Abort, Size gives %v", err)
	}
	if tree, is := s.(store.Tree); is {
		if diff := cmp.Diff([]store.Info{{Name: "dir/big", Size: int64(size)}, {Name: "dirt", Size: 5}}, must(tree.List(ctx, "di"))); diff != "" {
			t.Error(diff)
		}
		const odd = "a +%2F é"
		ok(t, errors.Join(tree.Move(ctx, "dir", odd), tree.Move(ctx, odd+"/big", "dir/moved"), tree.Move(ctx, "absent", "dirt")))
		if !bytes.Equal(must(store.ReadAll(ctx, s, "dir/moved")), data) {
			t.Error("a moved blob has other bytes")
		}
		ok(t, tree.DeleteAll(ctx, "dir"))
		if diff := cmp.Diff([]store.Info{{Name: "dirt", Size: 5}}, must(tree.List(ctx, ""))); diff != "" {
			t.Error(diff)
		}
	}

	for _, c := range []struct{ content, how string }{{"hellp", "corrupt"}, {"hel", "cut short"}, {"", "cut short"}, {"", "missing"}} {
		ok(t, store.Write(ctx, s, small.Name, store.Volatile, store.Bytes([]byte(c.content))))
		if c.how == "missing" {
			ok(t, errors.Join(s.Delete(ctx, small.Name), s.Delete(ctx, small.Name)))
		}
		_, err := store.ReadBlob(ctx, s, small)
		if damage, is := errors.AsType[*store.DamageError](err); !is || damage.How != c.how {
			t.Errorf("%q gives %v, want %s", c.content, err, c.how)
		}
	}
	for _, name := range []string{"../other", "a/../../b", "/absolute", `a\..\b`, ""} {
		if _, err := s.Create(ctx, name, store.Volatile); err == nil {
			t.Errorf("%q was accepted as a name", name)
		}
	}
}

func TestSweepTakesOnlyWhatAWriterLeft(t *testing.T) {
	dir := t.TempDir()
	s := must(store.At(dir)).(store.Dir)
	defer must(s.Create(t.Context(), "result.json", store.Volatile)).Abort()
	ok(t, os.WriteFile(filepath.Join(dir, "thesis.unfinished"), nil, 0o666))
	s.Sweep(".")
	if left := must(os.ReadDir(dir)); len(left) != 1 || left[0].Name() != "thesis.unfinished" {
		t.Errorf("the sweep left %v", left)
	}
}

func TestAuditFindsDamageThatWasNotReadTo(t *testing.T) {
	ctx, s := t.Context(), must(store.At(t.TempDir()))
	blob := must(store.WriteBlob(ctx, s, "blob", store.Volatile, store.Bytes([]byte("header, body"))))
	ok(t, os.WriteFile(s.Locate("blob"), []byte("heaXer, body"), 0o666))
	var audit store.Audit
	r := must(audit.Open(ctx, s, blob))
	must(r.Read(make([]byte, 6)))
	ok(t, r.Close())
	if err := audit.Settle(ctx); !errors.As(err, new(*store.DamageError)) {
		t.Errorf("got %v", err)
	}
}

func TestNoLinkLeadsOutOfAFolder(t *testing.T) {
	ctx, top := t.Context(), must(store.Canonical(t.TempDir()))
	inside, outside := filepath.Join(top, "data"), filepath.Join(top, "data-private")
	ok(t, errors.Join(os.Mkdir(inside, 0o777), os.Mkdir(outside, 0o777),
		os.WriteFile(filepath.Join(inside, "open"), nil, 0o666), os.WriteFile(filepath.Join(outside, "secret"), nil, 0o666),
		os.Symlink(filepath.Join("..", "data-private"), filepath.Join(inside, "link"))))
	s := must(store.At(inside))
	_, errRead := store.ReadAll(ctx, s, "link/secret")
	for _, err := range []error{errRead, store.Write(ctx, s, "link/new", store.Volatile, store.Bytes(nil)), s.Delete(ctx, "link/secret")} {
		if err == nil {
			t.Error("the store followed a link out of its folder")
		}
	}
	allowed := store.AllowList{inside}
	ok(t, must(allowed.Open(ctx, filepath.Join(inside, "open"))).Close())
	for _, path := range []string{inside + "/link/secret", inside + "/../data-private/secret", outside + "/secret"} {
		if _, err := allowed.Open(ctx, path); err == nil {
			t.Errorf("%s was allowed", path)
		}
	}
	for _, url := range []string{"s3://b/data-private/x", "s3://b/data/../x", "s3://b2/data/x"} {
		if (store.AllowList{"s3://b/data"}).Covers(url) {
			t.Errorf("%s was allowed", url)
		}
	}
}
