//go:build !linux

package lmindex

func preferHugePages([]byte) {}
