package sampling

import "testing"

func TestTurnsTileAChainAndContinueEachLadder(t *testing.T) {
	for _, ladders := range []int{1, 4, 7, 100} {
		ends, given, turns := make([]int, ladders), make([]int, ladders), 0
		for from := 0; from < 10_000_000; turns++ {
			turn := TurnAt(from, ladders)
			want := Turn{Ladder: turns % ladders, From: from, To: turn.To, After: ends[turns%ladders], Earlier: given[turns%ladders]}
			if turn != want || turn.To <= from || TurnAt(turn.To-1, ladders) != turn {
				t.Fatalf("%d ladders: got %+v, want %+v", ladders, turn, want)
			}
			ends[turn.Ladder], given[turn.Ladder], from = turn.To, turn.Earlier+turn.To-from, turn.To
		}
		if turns > 100*ladders {
			t.Errorf("%d ladders take %d turns", ladders, turns)
		}
	}
}
