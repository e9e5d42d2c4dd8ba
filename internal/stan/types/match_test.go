package types

import "testing"

// typesIn reads plain types, written as the parameters of a signature.
func typesIn(t *testing.T, list string) []Type {
	t.Helper()
	s, err := ParseSignature("() tuple" + list)
	if err != nil {
		t.Fatal(err)
	}
	tuple, _, _ := s.Match(nil)
	return tuple.Members
}

func TestMatch(t *testing.T) {
	const ode = "(func(real, vector, ...) vector, vector, ...) vector[]"
	const reduce = "(func(A[], int, int, ...) real, A[], int, ...) real"
	for _, c := range []struct {
		signature, args, want string // want is empty if the call does not match
		cost                  int
	}{
		{"(vector, real) real", "(vector, int)", "real", 1},
		{"(vector, int) real", "(vector, real)", "", 0},
		{"(vector) real", "(vector, real)", "", 0},
		{"(real[]) real", "(real[,])", "", 0},
		{"(int[]|real[], real) $1", "(int[], real)", "array[] int", 0},
		{"(reals, ints) real", "(row_vector, int[])", "real", 0},
		{"(reals) real", "(matrix)", "", 0},
		{"(T) T", "(int[,])", "array[,] real", 0},
		{"(T) I", "(int[,])", "array[,] int", 0},
		{"(T) T", "(tuple(real, real))", "", 0},
		{"(T, T) T", "(real, vector[])", "array[] vector", 0},
		{"(T, T) I", "(real, int[])", "array[] real", 0},
		{"(T, T) T", "(vector, row_vector)", "", 0},
		{"(I, T) T", "(int[,], matrix)", "matrix", 0},
		{"(I, T) T", "(int[], real)", "array[] real", 0},
		{"(I, T) T", "(int[], matrix)", "", 0},
		{"(I, T) T", "(real, real)", "", 0},
		{"(A[], A[]) A[]", "(int[,], real[,])", "array[,] real", 1},
		{"(A, int) A[]", "(tuple(int, vector), int)", "array[] tuple(int, vector)", 0},
		{"(reals, reals) rng(int)", "(real, real)", "int", 0},
		{"(reals, reals) rng(int)", "(real, vector)", "array[] int", 0},
		{"(vectors, matrix) rng(vector)", "(row_vector, matrix)", "vector", 0},
		{"(vectors, matrix) rng(vector)", "(vector[], matrix)", "array[] vector", 0},
		{ode, "(func(real, vector, real, int[]) vector, vector, int, int[])", "array[] vector", 1},
		{ode, "(func(real, vector, real) vector, vector)", "", 0},
		{ode, "(func(int, vector) vector, vector)", "", 0},
		{ode, "(func(real, vector) real, vector)", "", 0},
		{reduce, "(func(int[], int, int, vector) real, int[], int, vector)", "real", 0},
		{reduce, "(func(vector[], int, int) real, real[], int)", "", 0},
	} {
		s, err := ParseSignature(c.signature)
		if err != nil {
			t.Fatal(err)
		}
		result, cost, ok := s.Match(typesIn(t, c.args))
		if ok != (c.want != "") || ok && (result.String() != c.want || cost != c.cost) {
			t.Errorf("%s on %s: got %s, cost %d, %v; want %q, cost %d", c.signature, c.args, result, cost, ok, c.want, c.cost)
		}
	}
}

func TestMalformedSignatures(t *testing.T) {
	for _, text := range []string{"", "real", "(real)", "(reel) real", "(real real) real", "(real[) real", "(real) real x", "() rng()"} {
		if _, err := ParseSignature(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
