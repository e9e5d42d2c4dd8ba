package bo

import "testing"

func TestACoarseSpaceHasAShortDesignThatCoversItsChoices(t *testing.T) {
	level := func(name string) Param { return Param{Name: name, Type: Int, High: 2} }
	share := func(name string) Param { return Param{Name: name, Type: Float, High: 1} }
	letters := Param{Name: "letter", Type: Choice, Values: []string{"a", "b", "c", "d", "e", "f", "g"}}
	for _, c := range []struct {
		name  string
		space Space
		want  int
	}{
		{"mostly continuous", Space{share("x"), share("y"), level("n")}, 8},
		{"mostly coarse", Space{share("x"), level("m"), level("n")}, 4},
		{"a long choice", Space{letters, level("m"), level("n")}, 7},
	} {
		s, err := NewStudy(c.space, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.designSize(); got != c.want {
			t.Errorf("%s: the design has %d trials, want %d", c.name, got, c.want)
		}
	}
}
