package graph

type op uint8

const (
	opAdd op = iota
	opSub
	opMul
	opDiv
	opSquare
	opExp
	opLog
	opWhere
	opApply     // any other Primitive
	opCheck     // rejects unless args[0] is within [lo, hi]
	opPick      // table[args[0]]
	opLinear    // the inner product of a row of coefs and table
	opSum       // of a segment of table
	opLogSumExp // of a segment of table
	opBlock
	opDot // of two windows on table
	opInput
)

func (o op) isArithmetic() bool { return o <= opLog }

// isElementwise reports whether lane i reads nothing but element i of each operand.
func (o op) isElementwise() bool { return o <= opCheck }

// A node is one operation over n lanes, each of which yields a value.
type node struct {
	id     int
	origin int // for a [Profiler]
	op     op
	prim   *Primitive
	traced Need // the operands that may hold handles
	n      int
	// args holds an element per lane, or just one while all lanes agree.
	args [][]Real

	table   []Real
	ends    []int32   // lane i of a reduction reads table[ends[i-1]:ends[i]]
	coefs   []float64 // a row per lane
	lo, hi  float64
	fatal   bool // of a check
	block   *block
	windows *windows
}

// extend gives operand i the elements of count further lanes.
func (n *node) extend(i int, elems []Real, count int) {
	arg := n.args[i]
	switch {
	case len(elems) > 1:
	case n.n == 0:
		n.args[i] = append(arg[:0], elems[0])
		return
	case len(arg) == 1 && arg[0] == elems[0]:
		return
	}
	arg = withRoom(arg, n.n+count-len(arg))
	for len(arg) < n.n {
		arg = append(arg, arg[0])
	}
	if len(elems) > 1 {
		arg = append(arg, elems...)
	} else {
		for range count {
			arg = append(arg, elems[0])
		}
	}
	n.args[i] = arg
}

// extendOne is extend for one lane.
func (n *node) extendOne(i int, r Real) {
	switch arg := &n.args[i]; {
	case len(*arg) > 1 && len(*arg) < cap(*arg):
		*arg = append(*arg, r)
	case len(*arg) != 1 || (*arg)[0] != r:
		n.extend(i, []Real{r}, 1)
	}
}

// withRoom returns list with room for count more elements, and doubles it if there is none.
// Left to itself, append grows a long slice by a quarter, and so copies it four times as much.
func withRoom(list []Real, count int) []Real {
	if len(list)+count <= cap(list) {
		return list
	}
	// Unlike append, make leaves fresh pages untouched, so spare room costs nothing.
	return append(make([]Real, 0, 2*len(list)+count), list...)
}

// segment returns the operands of one lane of a reduction.
func (n *node) segment(lane int) []Real { return n.table[n.segmentStart(lane):n.ends[lane]] }

func (n *node) segmentStart(lane int) int32 {
	if lane == 0 {
		return 0
	}
	return n.ends[lane-1]
}

// row returns the coefficients of one lane of a linear node.
func (n *node) row(lane int) []float64 {
	return n.coefs[lane*len(n.table) : (lane+1)*len(n.table)]
}

// hasMatrix reports whether n is linear, with just the rows of the column-major matrix a.
func (n *node) hasMatrix(a []float64, cols int) bool {
	if n.op != opLinear || len(n.coefs) != len(a) || len(n.table) != cols {
		return false
	}
	for lane := range n.n {
		for col, coef := range n.row(lane) {
			if coef != a[col*n.n+lane] {
				return false
			}
		}
	}
	return true
}

// shared returns the operands that every lane reads.
func (n *node) shared() []Real {
	if n.ends != nil || n.op == opDot {
		return nil
	}
	return n.table
}

// own returns the operands that only this lane reads, using buf for room.
func (n *node) own(lane int, buf *[MaxArity]Real) []Real {
	if n.ends != nil {
		return n.segment(lane)
	}
	if n.op == opDot {
		return n.tracedSides(lane)
	}
	for i, arg := range n.args {
		buf[i] = at(arg, lane)
	}
	return buf[:len(n.args)]
}

// eachList calls visit with every list of operands.
func (n *node) eachList(visit func([]Real)) {
	for _, arg := range n.args {
		visit(arg)
	}
	visit(n.table)
}
