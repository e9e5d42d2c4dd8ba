//go:build !amd64 && !arm64

package kenlm

func prefetch(*byte) {}
