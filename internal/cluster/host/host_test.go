package host

import "testing"

func TestOnlyAContextThatWasGivenAHostHasOne(t *testing.T) {
	if h, inside := From(With(t.Context(), Host{Run: "run"})); !inside || h.Run != "run" {
		t.Errorf("got %+v, %t", h, inside)
	}
	if _, inside := From(t.Context()); inside {
		t.Error("a worker on its own has a host")
	}
}
