package spell

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"sigma", "sigma_y", "mu", "N", "max_rhat", "county"}
	for word, want := range map[string]string{
		"sigam": "sigma", "Sigma": "sigma", "sigma_x": "sigma_y", "nu": "mu", "n": "N",
		"max-rhat": "max_rhat", "country": "county", "x": "", "theta": "", "": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	if got, want := Hint("sigam", []string{"sigma"}), ` (did you mean "sigma"?)`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Hint("theta", []string{"sigma"}); got != "" {
		t.Errorf("got %q for a name that is near nothing", got)
	}
}

func TestTwins(t *testing.T) {
	for twin, want := range map[string]bool{"CAFÉ": true, "cafe\u0301": true, "café.": true, "ｃａｆé": true, "cafe": false} {
		if warning, found := Twins("drink", []string{"café", "tea", twin}); found != want {
			t.Errorf("%q gave %q, %v", twin, warning, found)
		}
	}
	const want = `column "drink" has both "caf\u00e9" and "cafe\u0301", which count as different values`
	if got, _ := Twins("drink", []string{"caf\u00e9", "cafe\u0301"}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
