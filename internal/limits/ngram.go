package limits

const (
	// NgramOrder is the highest order of an n-gram model.
	NgramOrder = 10
	// NgramPartitions is the most partitions of a model. Every pair of them exchanges backoffs.
	NgramPartitions = 1024
	// TokenBytes is the longest stretch of text without white space. Lines of plain text have no limit.
	TokenBytes = 1 << 20
	// RecordBytes is the longest JSON record, or line that a query must hold whole.
	RecordBytes = 1 << 28
)
