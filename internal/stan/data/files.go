package data

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/archive"
	"github.com/bayesq/bayesq/internal/files/jsonl"
	"github.com/bayesq/bayesq/internal/files/textio"
)

// A File is CmdStan JSON or a table. Either may be compressed.
type File struct {
	Name    string
	Content []byte
}

func (f File) unpacked() (File, error) {
	if !archive.Is(f.Content[:min(len(f.Content), archive.HeadSize)]) {
		return f, nil
	}
	in, err := archive.Decompress(f.Name, bytes.NewReader(f.Content))
	if err != nil {
		return f, err
	}
	f.Content, err = io.ReadAll(io.LimitReader(in, limits.StanDataBytes))
	if len(f.Content) == limits.StanDataBytes {
		return f, fmt.Errorf("%s unpacks to over %d GiB, which is the limit", f.Name, limits.StanDataBytes>>30)
	}
	return f, err
}

// isStanJSON tells one object with a member for each variable from a table, which JSON Lines and a list of records are.
func (f File) isStanJSON() bool {
	ext := archive.ContentExt(f.Name)
	text := bytes.TrimSpace(textio.Decode(f.Content))
	switch {
	case slices.Contains([]string{".jsonl", ".ndjson"}, ext):
		return false
	case !bytes.HasPrefix(text, []byte("{")):
		return ext == ".json" && !textio.IsJSON(text)
	}
	// Only a file with a second object can be JSON Lines, which spares a large one the search for the first's end.
	if bytes.IndexByte(text[1:], '{') < 0 {
		return true
	}
	end := jsonl.NestedEnd(text)
	return end < 0 || !textio.IsJSON(text[end:])
}
