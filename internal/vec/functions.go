package vec

import "math"

// SqrtTo sets y to the square root of x.
func SqrtTo(y, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		sqrtAsm(n, &y[0], first(x, n))
		return
	}
	for i := range y {
		y[i] = math.Sqrt(x[i])
	}
}

// ExpTo sets y = Exp(x).
func ExpTo(y, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		expAsm(n, &y[0], first(x, n))
		return
	}
	for i := range y {
		y[i] = Exp(x[i])
	}
}

// LogTo sets y = Log(x).
func LogTo(y, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return logAsm(n, &y[i], first(x[i:], n)) },
		func(i int) { y[i] = Log(x[i]) })
}

// Log1pTo sets y = Log1p(x).
func Log1pTo(y, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return log1pAsm(n, &y[i], first(x[i:], n)) },
		func(i int) { y[i] = Log1p(x[i]) })
}

// InvLogitTo sets y = InvLogit(x).
func InvLogitTo(y, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		invLogitAsm(n, &y[0], first(x, n))
		return
	}
	for i := range y {
		y[i] = InvLogit(x[i])
	}
}

// Log1pExpTo sets y, dy = Log1pExp(x).
func Log1pExpTo(y, dy, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		log1pExpAsm(n, &y[0], first(dy, n), first(x, n))
		return
	}
	for i := range y {
		y[i], dy[i] = Log1pExp(x[i])
	}
}

// LgammaTo sets y = Lgamma(x) and dy = Digamma(x).
func LgammaTo(y, dy, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return lgammaAsm(n, &y[i], first(dy[i:], n), first(x[i:], n)) },
		func(i int) { y[i], dy[i] = Lgamma(x[i]), Digamma(x[i]) })
}

// Expm1To sets y = Expm1(x).
func Expm1To(y, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return expm1Asm(n, &y[i], first(x[i:], n)) },
		func(i int) { y[i] = Expm1(x[i]) })
}

// TanhTo sets y = Tanh(x).
func TanhTo(y, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		tanhAsm(n, &y[0], first(x, n))
		return
	}
	for i := range y {
		y[i] = Tanh(x[i])
	}
}

// Log1mExpTo sets y, dy = Log1mExp(x).
func Log1mExpTo(y, dy, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return log1mExpAsm(n, &y[i], first(dy[i:], n), first(x[i:], n)) },
		func(i int) { y[i], dy[i] = Log1mExp(x[i]) })
}

// PhiTo sets y, dy = Phi(x).
func PhiTo(y, dy, x []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		phiAsm(n, &y[0], first(dy, n), first(x, n))
		return
	}
	for i := range y {
		y[i], dy[i] = Phi(x[i])
	}
}

// LogPhiTo sets y, dy = LogPhi(x).
func LogPhiTo(y, dy, x []float64) {
	withFallback(len(y),
		func(i, n int) int { return logPhiAsm(n, &y[i], first(dy[i:], n), first(x[i:], n)) },
		func(i int) { y[i], dy[i] = LogPhi(x[i]) })
}

// LogSumExpTo sets y, da, db = LogSumExp(a, b).
func LogSumExpTo(y, da, db, a, b []float64) {
	if n := len(y); n > 0 && AssemblyOn() {
		logSumExpAsm(n, &y[0], first(da, n), first(db, n), first(a, n), first(b, n))
		return
	}
	for i := range y {
		y[i], da[i], db[i] = LogSumExp(a[i], b[i])
	}
}

// withFallback covers n elements with an assembly kernel that knows only ordinary arguments. The
// kernel stops short of any other and returns how many elements are left; scalar takes the next few.
func withFallback(n int, kernel func(i, n int) int, scalar func(i int)) {
	const few = 8
	for i := 0; i < n; {
		if AssemblyOn() {
			i = n - kernel(i, n-i)
		}
		for end := min(i+few, n); i < end; i++ {
			scalar(i)
		}
	}
}
