package faults

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/testing/clitest"
)

// RefuseWrites runs each job into a folder in S3 that takes no writes, then into one that takes one, and so on up to
// most, or to all that the job makes. Each time the job must say why it stopped, and the same command must finish it.
// It returns how many runs of each kind were stopped.
func RefuseWrites(t clitest.T, most int) map[string]int {
	bucket, stopped := clitest.StartS3(t), map[string]int{}
	proxy := clitest.StartS3Proxy(t)
	for _, load := range writeWorkloads(t, t.TempDir()) {
		for taken := range most {
			out := fmt.Sprintf("%s/%s-%d", bucket, load.kind, taken)
			var writes atomic.Int64
			proxy.Inject(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				// The lease is spared, or each run would wait for the last one's to lapse.
				isWrite := r.Method != http.MethodGet && r.Method != http.MethodHead && path.Base(r.URL.Path) != "lock"
				if isWrite && writes.Add(1) > int64(taken) {
					http.Error(w, "<Error><Code>AccessDenied</Code><Message>Closed by the test</Message></Error>", http.StatusForbidden)
				} else {
					server.ServeHTTP(w, r)
				}
			})
			result := clitest.Start(t, "run", load.file, "-o", out).Wait()
			proxy.Inject(nil)
			if result.Code != 0 {
				if !strings.Contains(result.Stderr, "Closed by the test") || strings.Contains(result.Stderr, "goroutine") {
					t.Fatalf("%s exited with %d:\n%s", out, result.Code, result.Stderr)
				}
				stopped[load.kind]++
				clitest.OK(t, "run", load.file, "-o", out)
			}
			folder, err := run.Open(context.Background(), out)
			check(t, err)
			load.verify(t, folder)
			if writes.Load() <= int64(taken) {
				break
			}
		}
	}
	return stopped
}
