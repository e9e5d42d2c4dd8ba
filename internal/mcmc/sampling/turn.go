package sampling

// A Turn is a stretch of a tempered chain that one ladder gives: the draws after From, up to To.
// The ladders of a chain are independent, and take turns in order, so they can all run at once.
type Turn struct {
	Ladder, From, To int
	// After is where the ladder's previous turn ended, or 0 if it had none. Earlier is its draws before this one.
	After, Earlier int
}

// TurnAt returns the turn that holds the draw after so many. The first turns of all the ladders come to
// about 1,000 draws, and later turns grow with the chain, so that a long run is not too many tasks. Turns
// do not depend on how many draws are wanted, so a run that is extended gives what a longer one would.
func TurnAt(draws, ladders int) Turn {
	// Shorter turns would hide from the ESS how slowly each ladder moves.
	const firstRound, shortest = 1000, 100
	length, before, earlier := max((firstRound+ladders-1)/ladders, shortest), 0, 0
	for draws >= (earlier+length)*ladders {
		before, earlier = length, earlier+length
		// A turn stays a small part of the whole, since a run that ends within one leaves some ladders idle.
		length = max(length, earlier/8)
	}
	t := Turn{Ladder: (draws - earlier*ladders) / length, Earlier: earlier}
	t.From = earlier*ladders + t.Ladder*length
	t.To = t.From + length
	if earlier > 0 {
		t.After = (earlier-before)*ladders + (t.Ladder+1)*before
	}
	return t
}
