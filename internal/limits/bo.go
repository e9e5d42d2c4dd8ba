package limits

// Limits of a search by Bayesian optimization.
const (
	// SearchParams is the most parameters of a search space.
	SearchParams = 100
	// SearchChoices is the most values of all the unordered choices of a search space together.
	SearchChoices = 1000
	// SearchTrials is the most trials of a study, its history included.
	SearchTrials = 100_000
	// SearchParallel is the most trials in flight.
	SearchParallel = 1000
)

// Limits of what a trial prints.
const (
	// TrialLogHead and TrialLogTail are the bytes kept from the start and the end of a trial's output.
	TrialLogHead = 8 << 20
	TrialLogTail = 1 << 20
	// TrialLine is the longest line in which a value is looked for.
	TrialLine = 1 << 20
	// TrialMetrics is the most metrics of a trial, and of a study's table.
	TrialMetrics = 1000
)
