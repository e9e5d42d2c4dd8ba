package bayes

import "testing"

func TestLongRunsOfEvidenceDoNotUnderflow(t *testing.T) {
	b, err := NewBelief([]string{"a", "b", "c"}, []float64{0.25, 0.75, 0})
	if err != nil {
		t.Fatal(err)
	}
	var step Step
	for _, likelihood := range [][]float64{{1e-9, 0.5, 1}, {0.5, 1e-9, 1}} {
		for range 100 {
			if step, err = b.Update(likelihood); err != nil {
				t.Fatal(err)
			}
		}
	}
	near(t, "posterior", step.Posterior[0], 0.25, 1e-9)
}

func TestBadBeliefsAreNamed(t *testing.T) {
	names := []string{"sick", "well"}
	_, err := NewBelief(names, []float64{0.5, 0.4})
	wantError(t, err, "sum to 0.9, not 1")
	_, err = NewBelief(names, []float64{1.5, -0.5})
	wantError(t, err, `prior of "sick" is 1.5`)

	b, _ := NewBelief(names, []float64{1, 0})
	_, err = b.Update([]float64{0, 1})
	wantError(t, err, "impossible under every hypothesis")
	_, err = b.Update([]float64{1, -1})
	wantError(t, err, `likelihood of "well" is -1`)
	if step, err := b.Update([]float64{0.5, 1}); err != nil || step.Evidence != 0.5 {
		t.Errorf("refused evidence changed the belief: %+v, %v", step, err)
	}
}
