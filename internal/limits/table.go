package limits

const (
	// TableRowBytes is the longest row of a CSV or TSV file.
	TableRowBytes = 64 << 20
	// TableColumns is the most columns of a CSV or TSV file.
	TableColumns = 1 << 20
	// TableBytes is the most data of a table that is held in memory whole.
	// Tables that are read in batches, as naive Bayes does, have no limit.
	TableBytes = 2 << 30
)
