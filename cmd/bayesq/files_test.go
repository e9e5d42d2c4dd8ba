package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/bayesq/bayesq/internal/testing/clitest"
)

func TestFilesSavedOnWindowsGiveTheSameDraws(t *testing.T) {
	files := map[string]string{
		"job.yaml":   "# Café\nkind: mcmc\nmodel: model.stan\ndata:\n  - data.json\n  - data.csv\ninit: init.json\nchains: 2\nseed: 1\n",
		"model.stan": "// Café\ndata { int N; vector[N] y; real s; }\nparameters { real mu; }\nmodel {\n#include prior.stan\n  y ~ normal(mu, s);\n}\n",
		"prior.stan": "mu ~ normal(0, 10); // wide\n",
		"data.json":  "{\n  \"s\": 2\n}\n",
		"data.csv":   "y\n1.5\n2\n",
		"init.json":  "{\n  \"mu\": 1\n}\n",
	}
	summary := func(save func(string) string) string {
		dir := t.TempDir()
		for name, text := range files {
			failOn(t, os.WriteFile(filepath.Join(dir, name), []byte(save(text)), 0o600))
		}
		return clitest.OK(t, "run", filepath.Join(dir, "job.yaml"), "-o", filepath.Join(dir, "run"), "--format", "csv").Stdout
	}
	want := summary(strings.Clone)
	wantPrinted(t, want, "\nmu,")
	for editor, save := range map[string]func(string) string{
		"Notepad": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"PowerShell": func(text string) string {
			text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			failOn(t, err)
			return text
		},
	} {
		if got := summary(save); got != want {
			t.Errorf("files from %s gave\n%swant\n%s", editor, got, want)
		}
	}
}
