package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/bayesq/bayesq/internal/files/store"
)

// mendStreams finishes what a killed server was doing to bayesq's streams in dir. NATS neither opens nor removes
// a stream that it left half made, changed or deleted, and a single server fails its health check while one is there.
func mendStreams(ctx context.Context, dir string) error {
	folders, err := fs.Glob(os.DirFS(dir), path.Join(server.JetStreamStoreDir, "*", "streams", streamPrefix+"*"))
	for _, folder := range folders {
		err = errors.Join(err, mendStream(ctx, filepath.Join(dir, folder)))
	}
	return err
}

func mendStream(ctx context.Context, folder string) error {
	// The settings are written before a stream takes a message, and are the first thing that its deletion removes.
	settingsFile := filepath.Join(folder, server.JetStreamMetaFile)
	written, err := os.Stat(settingsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(folder)
	} else if err != nil {
		return err
	}
	// They are replaced whole, and their checksum after them. One that is newer is for NATS to judge.
	summed, err := os.Stat(filepath.Join(folder, server.JetStreamMetaFileSum))
	if err == nil && summed.ModTime().After(written.ModTime()) {
		return nil
	}
	settings, err := os.ReadFile(settingsFile)
	if err != nil {
		return err
	}
	key := sha256.Sum256([]byte(filepath.Base(folder)))
	hash, err := highwayhash.New64(key[:])
	if err != nil {
		return err
	}
	hash.Write(settings)
	sum := hex.AppendEncode(nil, hash.Sum(nil))
	files, err := store.At(folder)
	if err != nil {
		return err
	}
	return store.Write(ctx, files, server.JetStreamMetaFileSum, store.Durable, store.Bytes(sum))
}
