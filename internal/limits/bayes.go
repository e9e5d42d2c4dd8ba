package limits

const (
	// Categories is the most classes of a naive Bayes model, the most groups or
	// categories of a conjugate model, and the most values in a column of a
	// probability table.
	Categories = 10_000
	// ProbabilityCells is the most cells, or comparisons, of a probability table.
	ProbabilityCells = 1_000_000
	// PredictedObservations is the most that a conjugate model predicts at once.
	PredictedObservations = 1_000_000
)
