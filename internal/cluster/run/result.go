package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/bayesq/bayesq/internal/base/version"
)

// Status says how far a run got.
type Status string

// A run in progress is Partial too.
const (
	Complete Status = "complete"
	Partial  Status = "partial"
	Failed   Status = "failed"
)

// Result is the part of result.json that all kinds share. Each kind adds its details beside it.
type Result struct {
	FormatVersion int      `json:"format_version"`
	Kind          string   `json:"kind"`
	Status        Status   `json:"status"`
	Warnings      []string `json:"warnings"`
	// Error is why a run failed or stopped.
	Error string `json:"error,omitempty"`
	// BadInput reports whether Error blames the job or its input.
	BadInput bool `json:"bad_input,omitempty"`
	// Shortfall is why results that were written should not be trusted.
	Shortfall string    `json:"shortfall,omitempty"`
	Version   string    `json:"version"`
	Started   time.Time `json:"started,omitzero"`
	Finished  time.Time `json:"finished,omitzero"`
}

// Result reads result.json, and its details too unless details is nil.
// A run that has not written the file yet is Partial, with no details.
func (f *Folder) Result(ctx context.Context, details any) (Result, error) {
	var result Result
	err := f.readJSON(ctx, ResultFile, &result)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		kind, err := f.Kind(ctx, nil)
		if err != nil {
			return result, err
		}
		return f.stamp(Result{Kind: kind, Status: Partial}), nil
	case err == nil && result.FormatVersion > FormatVersion:
		return result, f.tooNew(result.FormatVersion)
	case err == nil && details != nil:
		err = f.readJSON(ctx, ResultFile, details)
	}
	return result, err
}

func (f *Folder) stamp(result Result) Result {
	result.FormatVersion, result.Version = FormatVersion, version.Release()
	if result.Started.IsZero() {
		result.Started = f.Started
	}
	if result.Warnings == nil {
		result.Warnings = []string{}
	}
	return result
}

// WriteResult writes result.json. The fields of details, a struct or nil, follow those of result.
func (f *Folder) WriteResult(ctx context.Context, result Result, details any) error {
	head, err := marshal(f.stamp(result))
	if err != nil {
		return err
	}
	tail, err := marshal(details)
	if err != nil {
		return fmt.Errorf("%s: %w", ResultFile, err)
	}
	if bytes.HasPrefix(tail, []byte(`{"`)) {
		head = append(append(head[:len(head)-1], ','), tail[1:]...)
	}
	var text bytes.Buffer
	if err := json.Indent(&text, append(head, '\n'), "", "  "); err != nil {
		return err
	}
	return f.WriteFile(ctx, ResultFile, text.Bytes())
}

// marshal is json.Marshal that leaves <unk> readable.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
