// Package syntax parses Stan programs. Fields marked "checked" are filled in by package check.
package syntax

import (
	"strings"

	"github.com/bayesq/bayesq/internal/stan/types"
)

// BlockKind names one of a program's blocks, in their order.
type BlockKind uint8

// The blocks of a program.
const (
	Functions BlockKind = iota
	Data
	TransformedData
	Parameters
	TransformedParameters
	Model
	GeneratedQuantities
	numBlocks
)

// OutputBlocks are those whose variables make the columns of a draw, in order.
var OutputBlocks = []BlockKind{Parameters, TransformedParameters, GeneratedQuantities}

var blockNames = [numBlocks]string{
	"functions", "data", "transformed data", "parameters", "transformed parameters", "model", "generated quantities",
}

func (k BlockKind) String() string { return blockNames[k] }

// Program is a Stan program with its includes spliced in.
type Program struct {
	Funcs    []*Func           // after checking, without forward declarations
	Blocks   [numBlocks][]Stmt // indexed by BlockKind; empty for Functions
	Warnings []*Error
	Profiles []Profile
	Slots    int // checked: the size of the frame that all the blocks share

	oldSyntax bool
	source    *File
}

// A Profile is the name of the [Block] at a position.
type Profile struct {
	Pos
	Name string
}

// Text returns the program as one file, in which each #include has given way to what it includes.
func (p *Program) Text() string {
	var whole strings.Builder
	p.source.splice(&whole)
	return whole.String()
}

// WarnOldSyntax notes a construct that Stan has removed. Only the first gives a warning.
func (p *Program) WarnOldSyntax(pos Pos, what string) {
	if !p.oldSyntax {
		p.oldSyntax = true
		p.Warnings = append(p.Warnings, Errorf(pos,
			"this program has syntax from before Stan 2.33, such as %s; bayesq reads it, but current Stan does not", what))
	}
}

// Decls returns the variables declared at the top level of a block.
func (p *Program) Decls(block BlockKind) []*Decl {
	var decls []*Decl
	for _, s := range p.Blocks[block] {
		if d, ok := s.(*Decl); ok {
			decls = append(decls, d)
		}
	}
	return decls
}

// Func is a user's function. Its parameters take the first slots of its frame.
type Func struct {
	Pos
	Name   string
	Result types.Type
	Params []Param
	Body   Stmt // nil in a forward declaration
	Slots  int  // checked: the size of its frame
}

// Param is a parameter of a user's function.
type Param struct {
	Pos
	Name     string
	Type     types.Type
	DataOnly bool
}

// Constraint names a constrained vector or matrix type by its keyword.
type Constraint string

// The constrained types. Bounds, offset and multiplier go with Unconstrained.
const (
	Unconstrained          Constraint = ""
	Ordered                Constraint = "ordered"
	PositiveOrdered        Constraint = "positive_ordered"
	Simplex                Constraint = "simplex"
	UnitVector             Constraint = "unit_vector"
	SumToZeroVector        Constraint = "sum_to_zero_vector"
	SumToZeroMatrix        Constraint = "sum_to_zero_matrix"
	CorrMatrix             Constraint = "corr_matrix"
	CovMatrix              Constraint = "cov_matrix"
	CholeskyFactorCorr     Constraint = "cholesky_factor_corr"
	CholeskyFactorCov      Constraint = "cholesky_factor_cov"
	RowStochasticMatrix    Constraint = "row_stochastic_matrix"
	ColumnStochasticMatrix Constraint = "column_stochastic_matrix"
)

// SizedType is a type as a variable's declaration gives it.
type SizedType struct {
	Pos
	Type types.Type
	// Sizes has Type.Rank() entries: the array's, then the length or the rows and
	// columns. A square type such as cov_matrix[K] has K twice.
	Sizes                            []Expr
	Constraint                       Constraint
	Lower, Upper, Offset, Multiplier Expr         // nil if absent
	Members                          []*SizedType // of a tuple
}

// Stmt is one of the statement types below.
type Stmt interface{ Position() Pos }

type (
	// Decl declares a variable. "real a, b;" gives two, which share their Type.
	Decl struct {
		Pos
		Name string
		Type *SizedType
		Init Expr // or nil
		Slot int  // checked
	}

	// Assign stores Value in Target: a Variable under any Index and Member nodes,
	// or a TupleLit of targets. "x += y" is parsed as "x = x + y".
	Assign struct {
		Pos
		Target, Value Expr
	}

	// Increment is "target += Value" or "jacobian += Value". A container is summed.
	Increment struct {
		Pos
		Value    Expr
		Jacobian bool
	}

	// Tilde is "y ~ dist(args) T[Lower, Upper]". Running it means adding Density
	// to the target, and then running Truncation.
	Tilde struct {
		Pos
		Density      *Call // y is its first argument
		Lower, Upper Expr  // nil if absent
		Truncation   Stmt  // checked: the bounds as ordinary statements, or nil
	}

	// CallStmt calls a void function.
	CallStmt struct {
		Pos
		Call *Call
	}

	// Message is print, reject or fatal_error. Its Args may be StringLits.
	Message struct {
		Pos
		Kind MessageKind
		Args []Expr
	}

	// If is a conditional statement; Else may be nil.
	If struct {
		Pos
		Cond       Expr
		Then, Else Stmt
	}

	// While is a while loop.
	While struct {
		Pos
		Cond Expr
		Body Stmt
	}

	// For is "for (Name in From:To) Body".
	For struct {
		Pos
		Name     string
		From, To Expr
		Body     Stmt
		Slot     int // checked
	}

	// ForEach is "for (Name in Over) Body". A matrix is visited column by column.
	ForEach struct {
		Pos
		Name string
		Over Expr
		Body Stmt
		Slot int // checked
	}

	// Block is a list of statements in braces, a profile block, or an empty statement.
	Block struct {
		Pos
		Stmts []Stmt
	}

	// Break leaves a loop.
	Break struct{ Pos }

	// Continue starts a loop's next round.
	Continue struct{ Pos }

	// Return leaves a function; Value is nil in a void one.
	Return struct {
		Pos
		Value Expr
	}
)

// MessageKind is the keyword of a Message.
type MessageKind string

// The kinds of Message.
const (
	Print      MessageKind = "print"
	Reject     MessageKind = "reject"
	FatalError MessageKind = "fatal_error"
)
