package bayes

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Table counts outcomes within groups: Table[g][o] is the count, or weight,
// of outcome o in group g. It has one group or more, each with the same outcomes.
// Several tables of one shape are strata.
type Table [][]float64

// NewTable returns a table of zeros.
func NewTable(groups, outcomes int) Table {
	t := make(Table, groups)
	for g := range t {
		t[g] = make([]float64, outcomes)
	}
	return t
}

// Pool adds up one or more strata.
func Pool(strata []Table) Table {
	pooled := NewTable(len(strata[0]), len(strata[0][0]))
	for _, t := range strata {
		for g := range t {
			floats.Add(pooled[g], t[g])
		}
	}
	return pooled
}

// Margins returns the totals of each group, of each outcome, and of all.
func (t Table) Margins() (groups, outcomes []float64, total float64) {
	groups, outcomes = make([]float64, len(t)), make([]float64, len(t[0]))
	for g := range t {
		groups[g] = floats.Sum(t[g])
		floats.Add(outcomes, t[g])
	}
	return groups, outcomes, floats.Sum(groups)
}

// Conditional returns P(outcome | group), which is NaN for an empty group.
func (t Table) Conditional(outcome, group int) float64 {
	return t[group][outcome] / floats.Sum(t[group])
}

// Dependence measures how far outcome and group are from independent.
type Dependence struct {
	// MutualInformation, in bits, and CramersV are 0 under independence.
	MutualInformation, CramersV float64
	// Pearson's test, without continuity correction. It presumes true counts,
	// and is rough when SmallestExpected is under 5.
	ChiSquare, PValue, SmallestExpected float64
	DegreesOfFreedom                    int
}

// MeasureDependence measures the dependence in one table or, given several
// strata, the dependence that is left within them.
func MeasureDependence(strata ...Table) Dependence {
	d := Dependence{PValue: 1, SmallestExpected: math.Inf(1)}
	var all, largestChiSquare float64
	for _, t := range strata {
		groups, outcomes, total := t.Margins()
		if total == 0 {
			continue
		}
		for g := range t {
			for o, observed := range t[g] {
				d.addCell(observed, groups[g]*outcomes[o]/total)
			}
		}
		rows, columns := floats.Count(positive, groups)-1, floats.Count(positive, outcomes)-1
		d.DegreesOfFreedom += rows * columns
		all, largestChiSquare = all+total, largestChiSquare+total*float64(min(rows, columns))
	}
	if d.DegreesOfFreedom > 0 {
		d.MutualInformation = max(d.MutualInformation/all, 0)
		d.CramersV = math.Sqrt(d.ChiSquare / largestChiSquare)
		d.PValue = distuv.ChiSquared{K: float64(d.DegreesOfFreedom)}.Survival(d.ChiSquare)
	}
	return d
}

func (d *Dependence) addCell(observed, expected float64) {
	if expected > 0 {
		d.ChiSquare += (observed - expected) * (observed - expected) / expected
		d.SmallestExpected = min(d.SmallestExpected, expected)
	}
	if observed > 0 {
		d.MutualInformation += observed * math.Log2(observed/expected)
	}
}

// Rates holds the probability of an outcome in each of two groups.
type Rates [2]float64

// Difference returns the first minus the second.
func (r Rates) Difference() float64 { return r[0] - r[1] }

// sign is that of the difference, with rounding error counted as a tie.
func (r Rates) sign() float64 {
	if math.Abs(r.Difference()) < 1e-12 {
		return 0
	}
	return math.Copysign(1, r.Difference())
}

// A Comparison sets two groups side by side.
type Comparison struct {
	Overall Rates
	// Strata has NaN where a group is empty.
	Strata []Rates
	// Adjusted averages over the strata that hold both groups, weighting each
	// by its size, as if the groups had the same mix of strata.
	Adjusted Rates
	// Reversal is Simpson's: the group that is ahead overall is behind in every
	// stratum that holds both.
	Reversal bool
}

// Compare compares the probability of an outcome between two groups.
func Compare(strata []Table, outcome, first, second int) (Comparison, error) {
	c := Comparison{Reversal: true}
	var hits, sizes Rates
	var common float64
	groups := [2]int{first, second}
	for _, t := range strata {
		for i, g := range groups {
			hits[i], sizes[i] = hits[i]+t[g][outcome], sizes[i]+floats.Sum(t[g])
		}
		c.Strata = append(c.Strata, Rates{t.Conditional(outcome, first), t.Conditional(outcome, second)})
	}
	c.Overall = Rates{hits[0] / sizes[0], hits[1] / sizes[1]}
	for s, rates := range c.Strata {
		if math.IsNaN(rates.Difference()) {
			continue
		}
		_, _, size := strata[s].Margins()
		floats.AddScaled(c.Adjusted[:], size, rates[:])
		common += size
		c.Reversal = c.Reversal && rates.sign()*c.Overall.sign() < 0
	}
	if common == 0 {
		return Comparison{}, fmt.Errorf("none of the %d strata holds both groups, so they cannot be compared within one", len(strata))
	}
	floats.Scale(1/common, c.Adjusted[:])
	return c, nil
}
