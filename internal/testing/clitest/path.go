package clitest

import (
	"os"
	"path/filepath"

	"github.com/bayesq/bayesq/internal/base/shell"
)

// SearchPath returns a value for PATH under which a shell finds this program as bayesq.
func SearchPath(t T) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "bayesq"), []byte("#!/bin/sh\nexec "+shell.Quote(self)+" "+asBayesq+` "$@"`+"\n"), 0o777))
	return dir + string(os.PathListSeparator) + os.Getenv("PATH")
}
