package syntax

import (
	"slices"
	"strings"
)

func (p *parser) stmt() Stmt {
	defer p.nest()()
	pos := p.tok.pos
	switch {
	case p.atType():
		return &Block{pos, p.decls()}
	case p.accept(";"):
		return &Block{Pos: pos}
	case p.at("{") && !p.atArrayVariate():
		return p.block()
	case p.accept("if"):
		s := &If{Pos: pos, Cond: p.parenthesised(), Then: p.stmt()}
		if p.accept("else") {
			s.Else = p.stmt()
		}
		return s
	case p.accept("while"):
		return &While{pos, p.parenthesised(), p.stmt()}
	case p.accept("for"):
		return p.forLoop(pos)
	case p.at("profile") && p.ahead.text == "(":
		return p.profile()
	}
	s := p.simpleStmt(pos)
	p.expect(";")
	return s
}

// atArrayVariate looks ahead to tell "{a, b} ~ ..." from a block.
func (p *parser) atArrayVariate() bool {
	const deepest = 4 // more than any distribution takes, and it keeps looking ahead cheap
	probe := *p
	probe.open = slices.Clone(p.open)
	for depth := 0; depth <= deepest && !probe.at(";") && probe.tok.kind != endToken; {
		switch probe.next().text {
		case "{":
			depth++
		case "}":
			depth--
			if depth == 0 {
				return probe.at("~")
			}
		}
	}
	return false
}

// block = "{" {decls | stmt} "}"
func (p *parser) block() *Block {
	b := &Block{Pos: p.tok.pos}
	p.braces(func() {
		if p.atType() {
			b.Stmts = append(b.Stmts, p.decls()...)
		} else {
			b.Stmts = append(b.Stmts, p.stmt())
		}
	})
	return b
}

func (p *parser) parenthesised() Expr {
	p.expect("(")
	e := p.expr()
	if p.at("=") {
		fail(p.tok.pos, `expected ")", found "="; equality is "=="`)
	}
	p.expect(")")
	return e
}

// forLoop = "for" "(" name "in" expr [":" expr] ")" stmt
func (p *parser) forLoop(pos Pos) Stmt {
	p.expect("(")
	name := p.newName().text
	p.expect("in")
	first := p.expr()
	if p.accept(":") {
		last := p.expr()
		p.expect(")")
		return &For{Pos: pos, Name: name, From: first, To: last, Body: p.stmt()}
	}
	p.expect(")")
	return &ForEach{Pos: pos, Name: name, Over: first, Body: p.stmt()}
}

// profile = "profile" "(" string ")" block
func (p *parser) profile() Stmt {
	pos := p.next().pos
	p.expect("(")
	if p.tok.kind != stringToken {
		p.unexpected("the profile's name in double quotes")
	}
	p.program.Profiles = append(p.program.Profiles, Profile{pos, strings.Trim(p.next().text, `"`)})
	p.expect(")")
	block := p.block()
	block.Pos = pos
	// The body of a loop or a branch is only a list of statements, so this block must be one in it.
	return &Block{Pos: pos, Stmts: []Stmt{block}}
}

// simpleStmt reads a statement up to its semicolon.
func (p *parser) simpleStmt(pos Pos) Stmt {
	switch {
	case p.accept("break"):
		return &Break{pos}
	case p.accept("continue"):
		return &Continue{pos}
	case p.accept("return"):
		if p.at(";") {
			return &Return{Pos: pos}
		}
		return &Return{pos, p.expr()}
	case p.at(string(Print)), p.at(string(Reject)), p.at(string(FatalError)):
		return p.message()
	case p.at("target") && p.ahead.text != "(", p.at("jacobian") && p.ahead.text == "+=" && !p.jacobianDeclared:
		jacobian := p.next().text == "jacobian"
		p.expect("+=")
		return &Increment{pos, p.expr(), jacobian}
	case p.accept("increment_log_prob"):
		p.program.WarnOldSyntax(pos, `increment_log_prob for "target +="`)
		return &Increment{Pos: pos, Value: p.parenthesised()}
	case p.ahead.kind == wordToken && p.tok.kind == wordToken && !isReserved(p.tok.text):
		p.refuseUnknownType()
	}
	return p.exprStmt(pos)
}

// message = ("print" | "reject" | "fatal_error") "(" (string | expr) {"," (string | expr)} ")"
func (p *parser) message() Stmt {
	keyword := p.next()
	m := &Message{Pos: keyword.pos, Kind: MessageKind(keyword.text)}
	p.expect("(")
	p.list(")", func() {
		if p.tok.kind != stringToken {
			m.Args = append(m.Args, p.expr())
			return
		}
		s := p.next()
		m.Args = append(m.Args, &StringLit{at(s.pos), strings.Trim(s.text, `"`)})
	})
	return m
}

var compoundAssignments = strings.Fields("+= -= *= /= .*= ./=")

// exprStmt = postfix assignOp expr | call | expr "~" call [truncation]
func (p *parser) exprStmt(pos Pos) Stmt {
	left := p.unary()
	if p.acceptAssign() {
		return &Assign{pos, left, p.expr()}
	}
	if slices.Contains(compoundAssignments, p.tok.text) {
		op := p.next()
		return &Assign{pos, left, &Binary{ExprInfo: at(op.pos), Op: strings.TrimSuffix(op.text, "="), X: left, Y: p.expr()}}
	}
	left = p.conditional(left)
	if p.accept("~") {
		return p.tilde(pos, left)
	}
	call, ok := left.(*Call)
	if !ok {
		p.unexpected(`"=" or "~"`)
	}
	return &CallStmt{pos, call}
}

// acceptAssign reads "=" or the old "<-", which elsewhere is "<" and a minus sign.
func (p *parser) acceptAssign() bool {
	if p.at("<") && p.ahead.text == "-" && p.ahead.pos == p.tok.end() {
		p.program.WarnOldSyntax(p.next().pos, `"<-" for "="`)
		return p.accept("-")
	}
	return p.accept("=")
}

// truncation = "T" "[" [expr] "," [expr] "]"
func (p *parser) tilde(pos Pos, variate Expr) Stmt {
	if p.tok.kind != wordToken {
		p.unexpected("a distribution")
	}
	name := p.next()
	p.expect("(")
	args := append([]Expr{variate}, p.exprs(")")...)
	s := &Tilde{Pos: pos, Density: &Call{ExprInfo: at(name.pos), Name: name.text, Args: args}}
	if p.at("T") && p.ahead.text == "[" {
		p.next()
		p.next()
		s.Lower = p.optionalExpr()
		p.expect(",")
		s.Upper = p.optionalExpr()
		p.expect("]")
	}
	return s
}
