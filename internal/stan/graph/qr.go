package graph

import (
	"cmp"
	"math"
	"slices"
)

// A sparseQR is the triangular factor of a least-squares problem, built a row
// at a time by Givens rotations (George and Heath 1980).
type sparseQR struct {
	basis []Real      // the value of each column
	rows  []sparseRow // by leading column
	rest  float64     // the sum of squares that no column explains

	size, work int // entries stored, and entries rotated
	kept, left []entry
}

// A sparseRow is constant + Σ coef·basis[column].
type sparseRow struct {
	entries  []entry // by column
	constant float64
}

type entry struct {
	column int32
	coef   float64
}

func (r *sparseRow) add(column int32, coef float64) {
	i := len(r.entries)
	for i > 0 && r.entries[i-1].column > column {
		i--
	}
	if i > 0 && r.entries[i-1].column == column {
		r.entries[i-1].coef += coef
		return
	}
	r.entries = slices.Insert(r.entries, i, entry{column, coef})
}

// insert rotates row into the factor, and uses it up.
func (q *sparseQR) insert(row *sparseRow) {
	for len(row.entries) > 0 {
		lead := row.entries[0]
		pivot := &q.rows[lead.column]
		switch {
		case math.Abs(lead.coef) < 1e-150: // its square would vanish
			row.entries = slices.Delete(row.entries, 0, 1)
		case pivot.entries == nil:
			*pivot = sparseRow{slices.Clone(row.entries), row.constant}
			q.size += len(row.entries)
			return
		default:
			q.rotate(pivot, row)
		}
	}
	q.rest += float64(row.constant * row.constant)
}

// rotate turns two rows with the same leading column so that row loses it.
func (q *sparseQR) rotate(pivot, row *sparseRow) {
	a, b := pivot.entries, row.entries
	norm := math.Sqrt(float64(a[0].coef*a[0].coef) + float64(b[0].coef*b[0].coef))
	cos, sin := a[0].coef/norm, b[0].coef/norm
	turn := func(x, y float64) (float64, float64) {
		return float64(cos*x) + float64(sin*y), float64(cos*y) - float64(sin*x)
	}
	kept, left := append(q.kept[:0], entry{a[0].column, norm}), q.left[:0]
	for a, b = a[1:], b[1:]; len(a)+len(b) > 0; {
		var x, y entry
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].column < b[0].column:
			x, a = a[0], a[1:]
		case len(a) == 0 || b[0].column < a[0].column:
			x.column, y, b = b[0].column, b[0], b[1:]
		default:
			x, y, a, b = a[0], b[0], a[1:], b[1:]
		}
		u, v := turn(x.coef, y.coef)
		kept, left = append(kept, entry{x.column, u}), append(left, entry{x.column, v})
	}
	q.work += len(kept)
	q.size += len(kept) - len(pivot.entries)
	pivot.constant, row.constant = turn(pivot.constant, row.constant)
	pivot.entries = append(pivot.entries[:0], kept...)
	q.kept, q.left, row.entries = kept, row.entries, left
}

// squares returns the squares of the factor's rows as traced values.
func (q *sparseQR) squares(g *Graph) Vec {
	rows := slices.DeleteFunc(q.rows, func(r sparseRow) bool { return r.entries == nil })
	const denseAdvantage = 8 // a gathered entry costs about this many in a matrix product
	if len(rows)*len(q.basis) <= denseAdvantage*q.size {
		matrix, constants := make([]float64, len(rows)*len(q.basis)), make([]float64, len(rows))
		for i, row := range rows {
			constants[i] = row.constant
			for _, e := range row.entries {
				matrix[int(e.column)*len(rows)+i] = e.coef
			}
		}
		g.Enter(new(Site))
		return g.linear(matrix, len(rows), q.basis).Add(g.Consts(constants)).Square()
	}
	// The k-th entries of rows of one length form a batch. In the order of their
	// leading values, its operands tend to be adjacent or all the same.
	slices.SortFunc(rows, func(a, b sparseRow) int {
		return cmp.Or(len(a.entries)-len(b.entries), cmp.Compare(q.basis[a.entries[0].column].bits, q.basis[b.entries[0].column].bits))
	})
	const longestUnrolled = 8
	squares, sites := g.Zeros(len(rows)), make([]Site, longestUnrolled+2)
	for i, row := range rows {
		coefs, basis := g.Zeros(len(row.entries)), g.Zeros(len(row.entries))
		for j, e := range row.entries {
			coefs.elems[j], basis.elems[j] = Number(e.coef), q.basis[e.column]
		}
		g.Enter(&sites[min(len(row.entries), longestUnrolled+1)])
		sum := g.Const(row.constant)
		if len(row.entries) > longestUnrolled {
			sum = sum.Add(coefs.Mul(basis).Sum())
		} else {
			for j := range row.entries {
				sum = sum.Add(coefs.At(j).Mul(basis.At(j)))
			}
		}
		squares.elems[i] = sum.Square().elems[0]
	}
	return squares
}
