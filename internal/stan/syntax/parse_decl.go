package syntax

import (
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
	"github.com/bayesq/bayesq/internal/stan/types"
)

// typeForm says what a type's keyword stands for, and how many sizes follow it.
type typeForm struct {
	base               types.Base
	minSizes, maxSizes int
}

var typeForms = map[Constraint]typeForm{
	"int":                  {types.Int, 0, 0},
	"real":                 {types.Real, 0, 0},
	"vector":               {types.Vector, 1, 1},
	"row_vector":           {types.RowVector, 1, 1},
	"matrix":               {types.Matrix, 2, 2},
	Ordered:                {types.Vector, 1, 1},
	PositiveOrdered:        {types.Vector, 1, 1},
	Simplex:                {types.Vector, 1, 1},
	UnitVector:             {types.Vector, 1, 1},
	SumToZeroVector:        {types.Vector, 1, 1},
	SumToZeroMatrix:        {types.Matrix, 2, 2},
	CorrMatrix:             {types.Matrix, 1, 1},
	CovMatrix:              {types.Matrix, 1, 1},
	CholeskyFactorCorr:     {types.Matrix, 1, 1},
	CholeskyFactorCov:      {types.Matrix, 1, 2},
	RowStochasticMatrix:    {types.Matrix, 2, 2},
	ColumnStochasticMatrix: {types.Matrix, 2, 2},
}

var complexTypes = strings.Fields("complex complex_vector complex_row_vector complex_matrix")

func isTypeName(word string) bool {
	_, ok := typeForms[Constraint(word)]
	return ok || word == "array" || word == "tuple" || slices.Contains(complexTypes, word)
}

func (p *parser) atType() bool { return isTypeName(p.tok.text) }

// refuseUnknownType fails on what looks like a declaration with a misspelt type.
func (p *parser) refuseUnknownType() {
	if p.tok.kind != wordToken {
		return
	}
	names := []string{"array", "tuple"}
	for _, name := range slices.Sorted(maps.Keys(typeForms)) {
		names = append(names, string(name))
	}
	hint := spell.Hint(p.tok.text, names)
	if p.at("double") || p.at("float") {
		hint = ` (did you mean "real"?)`
	}
	if hint != "" || p.ahead.kind == wordToken {
		fail(p.tok.pos, "unknown type %s%s", p.tok, hint)
	}
}

// typeKeyword reads the keyword of a type that is neither an array nor a tuple.
func (p *parser) typeKeyword() typeForm {
	form, ok := typeForms[Constraint(p.tok.text)]
	if slices.Contains(complexTypes, p.tok.text) {
		fail(p.tok.pos, "%s is not supported: bayesq has no complex numbers", p.tok.text)
	}
	if !ok {
		if !p.at("array") {
			p.refuseUnknownType()
		}
		p.unexpected("a type")
	}
	p.next()
	return form
}

// decls = sizedType declarator {"," declarator} ";"
// declarator = name [sizes] ["=" expr]
func (p *parser) decls() []Stmt {
	t := p.sizedType()
	var decls []Stmt
	for more := true; more; more = p.accept(",") {
		name := p.newName()
		d := &Decl{Pos: name.pos, Name: name.text, Type: t}
		if p.at("[") {
			p.program.WarnOldSyntax(p.tok.pos, `"real y[N]" for "array[N] real y"`)
			d.Type = arrayOf(p.sizes(), *t)
		}
		if p.acceptAssign() {
			d.Init = p.expr()
		}
		decls = append(decls, d)
	}
	p.expect(";")
	return decls
}

func arrayOf(sizes []Expr, t SizedType) *SizedType {
	t.Type = t.Type.Array(len(sizes))
	t.Sizes = append(sizes, t.Sizes...)
	return &t
}

// sizes = "[" expr {"," expr} "]"
func (p *parser) sizes() []Expr {
	pos := p.tok.pos
	p.expect("[")
	sizes := p.exprs("]")
	if len(sizes) == 0 || len(sizes) > limits.StanNesting {
		fail(pos, "a declaration needs from 1 to %d sizes between these brackets", limits.StanNesting)
	}
	return sizes
}

// sizedType = ["array" sizes] ("tuple" "(" sizedType "," {sizedType} ")" | keyword [bounds] [sizes])
func (p *parser) sizedType() *SizedType {
	t := SizedType{Pos: p.tok.pos}
	var arraySizes []Expr
	if p.accept("array") {
		arraySizes = p.sizes()
	}
	if p.at("tuple") {
		t.Type = p.tupleType(func() types.Type {
			t.Members = append(t.Members, p.sizedType())
			return t.Members[len(t.Members)-1].Type
		})
	} else {
		p.basicType(&t)
	}
	return arrayOf(arraySizes, t)
}

func (p *parser) tupleType(member func() types.Type) types.Type {
	defer p.nest()()
	pos, t := p.next().pos, types.Of(types.Tuple)
	p.expect("(")
	t.Members = append(t.Members, member())
	if p.at(")") {
		fail(pos, "a tuple needs two members, or a comma after its only one")
	}
	p.expect(",")
	p.list(")", func() { t.Members = append(t.Members, member()) })
	if countMembers(t) > limits.StanTupleMembers {
		fail(pos, "a tuple type may have at most %d members", limits.StanTupleMembers)
	}
	return t
}

func countMembers(t types.Type) int {
	n := len(t.Members)
	for _, member := range t.Members {
		n += countMembers(member)
	}
	return n
}

func (p *parser) basicType(t *SizedType) {
	keyword := p.tok
	shape := p.typeKeyword()
	t.Type = types.Of(shape.base)
	if keyword.text != shape.base.String() {
		t.Constraint = Constraint(keyword.text)
	}
	if p.at("<") {
		if t.Constraint != Unconstrained {
			fail(p.tok.pos, "%s takes no bounds", keyword.text)
		}
		p.bounds(t)
	}
	if shape.maxSizes == 0 {
		if p.at("[") {
			fail(p.tok.pos, `%s has no size; an array is declared as "array[N] %[1]s name"`, keyword.text)
		}
		return
	}
	if p.at("[") {
		t.Sizes = p.sizes()
	}
	if n := len(t.Sizes); n < shape.minSizes || n > shape.maxSizes {
		example := map[int]string{1: "[N]", 2: "[M, N]"}[shape.minSizes]
		fail(keyword.pos, `%s is declared as "%[1]s%s name"`, keyword.text, example)
	}
	if len(t.Sizes) < shape.base.Rank() {
		t.Sizes = append(t.Sizes, t.Sizes[0])
	}
}

// bounds = "<" bound ["," bound] ">"
// bound = ("lower" | "upper" | "offset" | "multiplier") "=" sum
func (p *parser) bounds(t *SizedType) {
	pos := p.next().pos
	fields := map[string]*Expr{"lower": &t.Lower, "upper": &t.Upper, "offset": &t.Offset, "multiplier": &t.Multiplier}
	p.list(">", func() {
		field := fields[p.tok.text]
		if field == nil {
			p.unexpected(`"lower", "upper", "offset" or "multiplier"`)
		}
		if *field != nil {
			fail(p.tok.pos, "%s is given twice", p.tok)
		}
		p.next()
		p.expect("=")
		*field = p.binary(p.unary(), precedence["+"])
	})
	switch affine := t.Offset != nil || t.Multiplier != nil; {
	case affine && (t.Lower != nil || t.Upper != nil):
		fail(pos, "a type has either bounds, or an offset and multiplier, but not both")
	case affine && t.Type.Is(types.Int):
		fail(pos, "an int takes no offset or multiplier")
	}
}

// unsizedType = ["array" dims] ("tuple" "(" unsizedType "," {unsizedType} ")" | keyword [dims])
func (p *parser) unsizedType() types.Type {
	dims := 0
	if p.accept("array") {
		dims = p.unsizedDims()
	}
	if p.at("tuple") {
		return p.tupleType(p.unsizedType).Array(dims)
	}
	keyword := p.tok
	base := p.typeKeyword().base
	if keyword.text != base.String() || p.at("<") {
		fail(keyword.pos, "a function's types take no constraints; write %s", base)
	}
	if p.at("[") {
		p.program.WarnOldSyntax(p.tok.pos, `"real[]" for "array[] real"`)
		dims += p.unsizedDims()
	}
	return types.Of(base).Array(dims)
}

// dims = "[" {","} "]"
func (p *parser) unsizedDims() int {
	p.expect("[")
	dims := 1
	for p.accept(",") {
		dims++
	}
	if !p.accept("]") {
		fail(p.tok.pos, `a function's types take no sizes; write "vector" or "array[] real"`)
	}
	return dims
}
