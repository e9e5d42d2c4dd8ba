package shell

import "testing"

func TestCommand(t *testing.T) {
	got := Command([]string{"train", "--lr=0.1", "", "it's $(x)"}, map[string]string{"B": "a b", "A": "1"})
	if want := `env A=1 'B=a b' train --lr=0.1 '' 'it'\''s $(x)'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
