package draws

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestDeriveIsTheSameInAnyMemory(t *testing.T) {
	var text strings.Builder
	text.WriteString("chain,a,b\n")
	for i := range 100 {
		fmt.Fprintf(&text, "%d,%d,%d\n", 1+i/50, i, 1000*i)
	}
	path := filepath.Join(t.TempDir(), "draws.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := OpenFiles(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	for _, thin := range []int{1, 7} {
		var sums, places []float64
		for i := range 100 {
			if i%50%thin == 0 {
				sums, places = append(sums, float64(1001*i)), append(places, float64(100*(1+i/50)+i%50+1))
			}
		}
		for _, blockBytes := range []int{8, 50, scanBytes} {
			derived, err := set.derive(t.Context(), Derivation{
				Inputs: []int{0, 1}, Outputs: make([]Column, 2), Thin: thin,
				NewWorker: func() func([]float64, Draw) error {
					return func(dst []float64, d Draw) error {
						dst[0], dst[1] = d.Values[0]+d.Values[1], float64(100*d.Chain+d.Iteration)
						return nil
					}
				},
			}, blockBytes)
			if err != nil {
				t.Fatal(err)
			}
			got, err := derived.Read(t.Context(), 1, 0, 1)
			if err != nil || !slices.Equal(got[0], places) || !slices.Equal(got[1], sums) || !slices.Equal(got[2], places) {
				t.Errorf("thin %d, blocks of %d bytes: got %v, %v", thin, blockBytes, got, err)
			}
			if err := derived.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}
