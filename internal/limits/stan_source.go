package limits

// Limits on Stan programs and their data.
const (
	// StanSourceBytes bounds a program with all that it includes.
	StanSourceBytes = 4 << 20
	// StanIncludes bounds the #include directives followed for one program.
	StanIncludes = 1000
	// StanNesting bounds brackets, statements and types inside one another, in source and in JSON data.
	StanNesting = 500
	// StanExprHeight bounds the height of an expression's tree, in which a sum of n terms counts n.
	StanExprHeight = 10_000
	// StanTupleMembers bounds the members of a tuple type, nested ones included.
	StanTupleMembers = 1000
)
