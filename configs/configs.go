// Package configs holds the example jobs, so that `bayesq init` can write them anywhere.
package configs

import "embed"

// Files are the job files and their inputs.
//
//go:embed *
var Files embed.FS
