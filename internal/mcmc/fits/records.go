package fits

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/sampling"
)

// Kept is the fits that a run folder holds, which are all of them once its job is complete.
type Kept[R any] struct {
	Folder *run.Folder
	Parts  []Part // in order
}

// Kept returns the fits that were made under the keys of spec.
func (u Use[C, R]) Kept(folder *run.Folder, journal *run.Journal, spec *sampling.Spec) Kept[R] {
	parts, prefix := map[int]Part{}, stem(spec)+"-parts-"
	for _, name := range journal.Names() {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		out, _ := run.Recorded(journal, u.Task, name)
		for _, part := range out.Parts {
			parts[part.Index] = part
		}
	}
	return Kept[R]{folder, slices.SortedFunc(maps.Values(parts), func(a, b Part) int { return cmp.Compare(a.Index, b.Index) })}
}

// Read returns the records of a part.
func (k Kept[R]) Read(ctx context.Context, part Part) (records []Record[R], _ error) {
	lines, err := store.ReadBlob(ctx, k.Folder.Blobs(), part.Records)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines) {
		var record Record[R]
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// Each visits the records in order, and holds only one part of them.
func (k Kept[R]) Each(ctx context.Context, visit func(Record[R]) error) error {
	for _, part := range k.Parts {
		records, err := k.Read(ctx, part)
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// Trouble says why a fit failed or fell short, or is empty.
func (r Record[R]) Trouble() string { return cmp.Or(r.Error, strings.Join(r.Result.Failures, " ")) }

// A Tally counts how a job's fits ended.
type Tally struct {
	// Fits counts those that are over, in whatever way.
	Fits int `json:"fits"`
	// FellShort counts those whose draws fail their check, and Failed those that have none.
	FellShort int `json:"fell_short"`
	Failed    int `json:"failed"`
	// Over the parameters of all fits; NaN if none varies.
	MaxRHat             jsonfloat.Float `json:"max_rhat"`
	MinESSBulk          jsonfloat.Float `json:"min_ess_bulk"`
	Divergences         int             `json:"divergences"`
	GradientEvaluations int64           `json:"gradient_evaluations"`

	warned int
	// The first fit of each sort, with what it has to say.
	firstShort, firstFailed, firstWarned string
}

// Count adds a fit to a tally.
func Count[R any](t *Tally, r Record[R]) {
	if t.Fits == 0 {
		t.MaxRHat, t.MinESSBulk = jsonfloat.Float(math.NaN()), jsonfloat.Float(math.NaN())
	}
	t.Fits++
	note := func(count *int, first *string, text string) {
		*count++
		*first = cmp.Or(*first, fmt.Sprintf("%q: %s", r.Name, text))
	}
	switch {
	case r.Error != "":
		note(&t.Failed, &t.firstFailed, r.Error)
		return
	case r.Trouble() != "":
		note(&t.FellShort, &t.firstShort, r.Trouble())
	}
	if len(r.Warnings) > 0 {
		note(&t.warned, &t.firstWarned, strings.Join(r.Warnings, " "))
	}
	if math.IsNaN(float64(t.MaxRHat)) {
		t.MaxRHat, t.MinESSBulk = r.Result.MaxRHat, r.Result.MinESSBulk
	} else if !math.IsNaN(float64(r.Result.MaxRHat)) {
		t.MaxRHat, t.MinESSBulk = max(t.MaxRHat, r.Result.MaxRHat), min(t.MinESSBulk, r.Result.MinESSBulk)
	}
	t.Divergences += r.Result.Divergences
	t.GradientEvaluations += r.Result.GradientEvaluations
}

// Troubles tells of the fits that failed, and of those that fell short.
func (t *Tally) Troubles() []string {
	return append(t.tell(t.Failed, "failed", t.firstFailed), t.tell(t.FellShort, "fell short", t.firstShort)...)
}

// Warnings tells of the fits that gave warnings.
func (t *Tally) Warnings() []string { return t.tell(t.warned, "gave warnings", t.firstWarned) }

func (t *Tally) tell(count int, what, first string) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d fits %s. The first is %s", count, t.Fits, what, first)}
}
