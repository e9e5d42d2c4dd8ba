// Package limits holds every limit on the size and nesting of input. docs/limits.md states them for users.
package limits

// Limits of a job.
const (
	// JobFileBytes is the size of the largest job file.
	JobFileBytes = 4 << 20
	// JobValues is the most values in a job, once its YAML aliases are expanded.
	JobValues = 1 << 20
	// JobDepth is how deep the lists and maps of a job may nest.
	JobDepth = 32
	// NATSStoreBytes is the most bulk data that one job may keep in NATS itself.
	NATSStoreBytes = 4 << 30
)

// Limits of a table.
const (
	// TableRowBytes is the longest row of a CSV or TSV file.
	TableRowBytes = 64 << 20
	// TableColumns is the most columns of a CSV or TSV file.
	TableColumns = 1 << 20
	// TableBytes is the most data of a table that is held in memory whole.
	// Tables that are read in batches, as naive Bayes does, have no limit.
	TableBytes = 2 << 30
)

// Limits of Stan programs and their data.
const (
	// StanSourceBytes bounds a program with all that it includes.
	StanSourceBytes = 4 << 20
	// StanDataBytes bounds a file of data or of initial values, which is held in memory whole.
	StanDataBytes = 2 << 30
	// StanIncludes bounds the #include directives followed for one program.
	StanIncludes = 1000
	// StanNesting bounds brackets, statements and types inside one another, in source and in JSON data.
	StanNesting = 500
	// StanExprHeight bounds the height of an expression's tree, in which a sum of n terms counts n.
	StanExprHeight = 10_000
	// StanTupleMembers bounds the members of a tuple type, nested ones included.
	StanTupleMembers = 1000
)

// Limits of a running Stan program.
const (
	// TraceValues is the most intermediate values that a model's trace may
	// hold when no memory budget sets a lower limit.
	TraceValues = 1 << 27
	// TraceNodes is the most distinct operations in a model's trace. The
	// iterations of a loop count as one.
	TraceNodes = 1 << 21
	// StanCallDepth is how deep the functions of a Stan program may recurse.
	StanCallDepth = 5000
	// StanElements is the most elements in one Stan variable.
	StanElements = 1 << 28
	// BesselOrder is the largest order of a Bessel function, whose cost grows with its order.
	BesselOrder = 100_000
)

// Limits of n-gram models and their text.
const (
	// NgramOrder is the highest order of an n-gram model.
	NgramOrder = 10
	// NgramPartitions is the most partitions of a model. Every pair of them exchanges backoffs.
	NgramPartitions = 1024
	// TokenizerBytes is the size of the largest SentencePiece model. One of a quarter of a million pieces has 5 MB.
	TokenizerBytes = 15 << 20
	// TokenBytes is the longest stretch of text without white space. Lines of plain text have no limit.
	TokenBytes = 1 << 20
	// RecordBytes is the longest JSON record, or line that a query must hold whole.
	RecordBytes = 1 << 28
)

// Limits of a search by Bayesian optimization.
const (
	// SearchParams is the most parameters of a search space.
	SearchParams = 100
	// SearchChoices is the most values of all the unordered choices of a search space together.
	SearchChoices = 1000
	// SearchTrials is the most trials of a study, and the most rows of its history.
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

// Limits of exact and naive Bayes.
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

// What a study may bring to its workers.
const (
	ShippedFiles = 10_000
	ShippedBytes = 1 << 30
)
