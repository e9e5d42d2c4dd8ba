package task

import (
	"errors"
	"strings"
	"testing"

	"github.com/bayesq/bayesq/internal/files/store"
)

func TestAValueSpillsOnlyIfItIsLargeAndDamageShows(t *testing.T) {
	blobs, _ := store.At(t.TempDir())
	spill := func(data []byte) (Blob, error) {
		return store.WriteBlob(t.Context(), blobs, BlobName(Scratch, "task", "json"), store.Volatile, store.Bytes(data))
	}
	var packed Packed[string]
	for _, length := range []int{8, 9} { // and two quotes
		value := strings.Repeat("x", length)
		packed, _ = Pack(value, 10, spill)
		if got, err := packed.Unpack(t.Context(), blobs); got != value || err != nil || packed.Blob.IsZero() != (length == 8) {
			t.Errorf("%+v gives %q, %v", packed, got, err)
		}
	}
	if Producer(packed.Blob) != "task" || IsKept(packed.Blob) || !IsKept(Blob{Name: BlobName(Kept, "task", "x")}) {
		t.Errorf("%s is misread", packed.Blob.Name)
	}
	packed.Blob.Sum++
	if _, err := packed.Unpack(t.Context(), blobs); !errors.As(err, new(*store.DamageError)) {
		t.Errorf("a wrong checksum gives %v", err)
	}
}

func TestANameCannotLeaveItsSubjectOrFolder(t *testing.T) {
	for _, name := range []string{"", "a.b", "a/b", "..", "*", ">", "a b", "a\n", "A", strings.Repeat("a", 129)} {
		if IsName(name) {
			t.Errorf("%q passes", name)
		}
	}
	if id := (ID{"run", "chain-1_a", 2}); !IsName(id.Name) || id.String() != "run.chain-1_a.2" {
		t.Errorf("got %s", id)
	}
}

func TestOnlyTheLastAttemptOfAnOpenTaskRuns(t *testing.T) {
	r := Record{Attempts: []Attempt{{ID: "a"}, {ID: "b"}}}
	if running := r.Running(); running == nil || running.ID != "b" {
		t.Errorf("got %v", running)
	}
	for _, r := range []Record{{}, {Attempts: []Attempt{{}, {End: Lost}}}, {Attempts: r.Attempts, Outcome: &Outcome{}}} {
		if r.Running() != nil {
			t.Errorf("%+v runs", r)
		}
	}
}
