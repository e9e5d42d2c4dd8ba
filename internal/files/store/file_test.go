package store

import (
	"os"
	"strings"
	"testing"
)

func TestAPipeIsNotTakenForAnEmptyFile(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if _, err := FromOS(r); err == nil || !strings.Contains(err.Error(), "save it to a file") {
		t.Errorf("got %v", err)
	}
}
