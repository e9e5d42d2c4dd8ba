//go:build !unix

package run

import "github.com/bayesq/bayesq/internal/files/store"

// folderID returns a folder's path, so here a run that is moved resumes as a copy does.
func folderID(path string) (string, error) { return store.Canonical(path) }
