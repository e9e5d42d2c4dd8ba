package limits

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
)
