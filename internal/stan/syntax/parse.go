package syntax

import (
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/base/spell"
)

// Parse reads a Stan program. A nil include refuses every #include. The error is an *Error.
func Parse(name, text string, include Includer) (_ *Program, err error) {
	defer recoverError(&err)
	p := newParser(name, text, include)
	p.blocks()
	return p.program, nil
}

// ParseExpr reads one expression.
func ParseExpr(name, text string) (_ Expr, err error) {
	defer recoverError(&err)
	p := newParser(name, text, nil)
	e := p.expr()
	if p.tok.kind != endToken {
		p.unexpected("an operator")
	}
	return e, nil
}

type parser struct {
	scanner
	last, tok, ahead token // the tokens before, at and after the parser's place
	depth            int
	jacobianDeclared bool // older programs may have a variable of that name
}

func newParser(name, text string, include Includer) *parser {
	p := &parser{scanner: scanner{program: new(Program), include: include}}
	p.program.source = p.push(name, text)
	p.next()
	p.next()
	return p
}

// next consumes the current token and returns it.
func (p *parser) next() token {
	p.last, p.tok, p.ahead = p.tok, p.ahead, p.scan()
	return p.last
}

// at reports whether the current token is this word or symbol.
func (p *parser) at(text string) bool { return p.tok.text == text }

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	switch {
	case p.accept(text):
	case text == ";" && p.last.pos.File == p.tok.pos.File && p.last.pos.Line() < p.tok.pos.Line():
		fail(p.last.end(), `expected ";" at the end of this line`)
	default:
		p.unexpected(`"` + text + `"`)
	}
}

func (p *parser) unexpected(wanted string) {
	if p.tok.kind == endToken && p.last.pos.File != nil {
		fail(p.last.end(), "expected %s, found %s", wanted, p.tok)
	}
	fail(p.tok.pos, "expected %s, found %s", wanted, p.tok)
}

// nest guards the stack: a recursive rule starts with "defer p.nest()()".
func (p *parser) nest() (leave func()) {
	p.depth++
	if p.depth > limits.StanNesting {
		fail(p.tok.pos, "the program nests more than %d deep; move inner parts to variables or functions", limits.StanNesting)
	}
	return func() { p.depth-- }
}

// list reads items separated by commas, and the symbol that closes them.
func (p *parser) list(closer string, item func()) {
	for first := true; !p.accept(closer); first = false {
		if !first && !p.accept(",") {
			p.unexpected(`"," or "` + closer + `"`)
		}
		item()
	}
}

// braces reads "{", then items up to "}".
func (p *parser) braces(item func()) {
	open := p.tok.pos
	for p.expect("{"); !p.accept("}"); item() {
		if p.tok.kind == endToken || p.atBlockHeader() {
			fail(open, `this "{" is not closed before %s`, p.tok)
		}
	}
}

func (p *parser) atBlockHeader() bool {
	return p.at("transformed") || p.at("generated") || p.ahead.text == "{" && slices.Contains(blockNames[:], p.tok.text)
}

var (
	reserved = strings.Fields(`for in while repeat until if then else true false target struct typedef export auto
		extern var static print reject fatal_error return break continue void
		functions model data parameters quantities transformed generated`)
	newlyReserved = strings.Fields("lower upper offset multiplier jacobian profile")
)

func isReserved(word string) bool { return slices.Contains(reserved, word) || isTypeName(word) }

// newName reads the name that a declaration introduces.
func (p *parser) newName() token {
	name := p.tok
	switch {
	case name.kind != wordToken:
		p.unexpected("a name")
	case isReserved(name.text):
		fail(name.pos, "%s is a reserved word in Stan; choose another name", name)
	case strings.HasSuffix(name.text, "__"):
		fail(name.pos, "names that end in two underscores are reserved; choose another for %s", name)
	case slices.Contains(newlyReserved, name.text):
		p.program.WarnOldSyntax(name.pos, "the name "+name.String())
		p.jacobianDeclared = p.jacobianDeclared || name.text == "jacobian"
	}
	return p.next()
}

// program = [functions] [data] [transformed data] [parameters]
// [transformed parameters] [model] [generated quantities]
func (p *parser) blocks() {
	for earliest := Functions; p.tok.kind != endToken; {
		pos, block := p.tok.pos, p.blockHeader()
		if block < earliest {
			fail(pos, "the %s block is repeated or out of order\nThe order is: %s.", block, strings.Join(blockNames[:], ", "))
		}
		earliest = block + 1
		p.braces(func() { p.blockItem(block) })
	}
}

func (p *parser) blockHeader() BlockKind {
	if p.tok.kind != wordToken {
		p.unexpected(`a block, such as "data", "parameters" or "model"`)
	}
	first := p.next()
	name := first.text
	if p.tok.kind == wordToken && !slices.Contains(blockNames[:], name) {
		name += " " + p.next().text
	}
	block := slices.Index(blockNames[:], name)
	if block < 0 {
		fail(first.pos, "unknown block %q%s\nThe blocks are: %s.", name, spell.Hint(name, blockNames[:]), strings.Join(blockNames[:], ", "))
	}
	return BlockKind(block)
}

func (p *parser) blockItem(block BlockKind) {
	stmts := &p.program.Blocks[block]
	onlyDecls := block == Data || block == Parameters
	switch {
	case p.accept(";"):
	case block == Functions:
		p.program.Funcs = append(p.program.Funcs, p.function())
	case p.atType():
		*stmts = append(*stmts, p.decls()...)
	case onlyDecls:
		p.refuseUnknownType()
		fail(p.tok.pos, "the %s block holds only declarations; statements go in transformed %[1]s or the model", block)
	default:
		*stmts = append(*stmts, p.stmt())
	}
}

// function = ("void" | unsizedType) name "(" [param {"," param}] ")" (";" | stmt)
// param = ["data"] unsizedType name
func (p *parser) function() *Func {
	f := new(Func)
	if !p.accept("void") {
		f.Result = p.unsizedType()
	}
	name := p.newName()
	f.Pos, f.Name = name.pos, name.text
	p.expect("(")
	p.list(")", func() {
		dataOnly, t, name := p.accept("data"), p.unsizedType(), p.newName()
		f.Params = append(f.Params, Param{name.pos, name.text, t, dataOnly})
	})
	if !p.accept(";") {
		f.Body = p.stmt()
	}
	return f
}
