package special

import (
	"math"

	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/vec"
)

// A logMass is the log of a positive number, with the derivatives of that log.
type logMass struct {
	log    float64
	slopes [graph.MaxArity]float64
}

var noMass = logMass{log: math.Inf(-1)}

// plus returns the logMass of the sum.
func (m logMass) plus(other logMass) logMass {
	switch {
	case math.IsInf(other.log, -1):
		return m
	case math.IsInf(m.log, -1):
		return other
	}
	log, share, otherShare := vec.LogSumExp(m.log, other.log)
	for i, slope := range other.slopes {
		m.slopes[i] = math.FMA(share, m.slopes[i], otherShare*slope)
	}
	m.log = log
	return m
}

// gaussKronrod is half of Kronrod's 15-point rule on [-1, 1], with the 7-point rule of Gauss that it extends.
var gaussKronrod = [...]struct{ node, kronrod, gauss float64 }{
	{0, 0.209482141084727828, 0.417959183673469388},
	{0.207784955007898468, 0.204432940075298892, 0},
	{0.405845151377397167, 0.190350578064785410, 0.381830050505118945},
	{0.586087235467691130, 0.169004726639267903, 0},
	{0.741531185599394440, 0.140653259715525919, 0.279705391489276668},
	{0.864864423359769073, 0.104790010322250184, 0},
	{0.949107912342758525, 0.063092092629978553, 0.129484966168869693},
	{0.991455371120812639, 0.022935322010529225, 0},
}

// A panel is a stretch of an integral.
type panel struct {
	from, to float64
	mass     logMass
	logError float64 // of the difference between the two rules
}

// integrateLog integrates a smooth function with one peak, and halves the panel with the largest error
// until that is negligible. It works in logarithms, so a peak is found from however far down its sides.
func integrateLog(from, to float64, f func(x float64) logMass) logMass {
	// The error is that of the lesser rule. The greater has about half as many digits again.
	const logTolerance, mostPanels = -8 * math.Ln10, 32
	panels := append(make([]panel, 0, mostPanels), newPanel(from, to, f))
	for {
		sum, worst := noMass, 0
		for i := range panels {
			sum = sum.plus(panels[i].mass)
			if panels[i].logError > panels[worst].logError {
				worst = i
			}
		}
		from, to := panels[worst].from, panels[worst].to
		if len(panels) == mostPanels || !(panels[worst].logError > sum.log+logTolerance) {
			return sum
		}
		middle := float64((from + to) / 2)
		panels[worst] = newPanel(from, middle, f)
		panels = append(panels, newPanel(middle, to, f))
	}
}

func newPanel(from, to float64, f func(x float64) logMass) panel {
	const centre = len(gaussKronrod) - 1
	var values [2*centre + 1]logMass
	half, peak := float64((to-from)/2), math.Inf(-1)
	for i := range values {
		node := math.Copysign(gaussKronrod[max(i-centre, centre-i)].node, float64(i-centre))
		values[i] = f(math.FMA(half, 1+node, from))
		peak = max(peak, values[i].log)
	}
	p := panel{from: from, to: to}
	if math.IsInf(peak, -1) {
		p.mass, p.logError = noMass, peak
		return p
	}
	var kronrod, gauss float64
	for i := range values {
		rule, y := &gaussKronrod[max(i-centre, centre-i)], vec.Exp(values[i].log-peak)
		if y == 0 {
			continue // its slopes may be infinite
		}
		kronrod, gauss = math.FMA(rule.kronrod, y, kronrod), math.FMA(rule.gauss, y, gauss)
		for j, slope := range values[i].slopes {
			p.mass.slopes[j] = math.FMA(rule.kronrod*y, slope, p.mass.slopes[j])
		}
	}
	for j := range p.mass.slopes {
		p.mass.slopes[j] /= kronrod
	}
	p.mass.log, p.logError = peak+vec.Log(half*kronrod), peak+vec.Log(half*math.Abs(kronrod-gauss))
	return p
}
