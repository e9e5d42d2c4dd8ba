package bo

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Where nearly every trial fails, trials that are spread over the space find nothing, and a process has too few
// values to go by. The search then widens its foothold around the points that have worked.

// failuresPerSuccess is how many more failures than complete trials show that a space mostly fails.
const failuresPerSuccess = 4

// mostlyFails reports whether some trials are complete, but too few for a design among many that failed.
func (s *Study) mostlyFails() bool {
	complete, failed := len(s.inState(Complete))+len(s.inState(Stopped)), len(s.inState(Failed))
	if complete == 0 || complete >= s.designSize() {
		return false
	}
	// Once the foothold is being widened its own successes must not end that, so the design alone is counted.
	design := s.trials[:min(len(s.trials), s.designSize())]
	failedInDesign := len(slices.DeleteFunc(slices.Clone(design), func(t Trial) bool { return t.State != Failed }))
	return failedInDesign >= failuresPerSuccess*max(len(design)-failedInDesign, 1) || failed >= failuresPerSuccess*complete
}

// nearSuccess draws a new point around a complete trial, about a third of the way to the nearest failure.
// So each failure shrinks the steps. Unordered choices change only when nothing else is left to try.
func (s *Study) nearSuccess(random *rand.Rand) ([]float64, bool) {
	complete := s.inState(Complete)
	slices.SortStableFunc(complete, s.byLosses)
	complete = append(complete, s.inState(Stopped)...)
	centre := s.units[complete[random.IntN(random.IntN(len(complete))+1)]]
	reach := 1.0
	for _, failed := range s.unitsOf(s.inState(Failed)) {
		reach = min(reach, s.space.distance(centre, failed))
	}
	u, direction := make([]float64, len(centre)), make([]float64, len(centre))
	for range maxRedraws {
		for j := range direction {
			direction[j] = random.NormFloat64() / math.Sqrt(float64(len(u)))
		}
		for j, p := range s.space {
			switch {
			case !p.categorical():
				u[j] = centre[j] + reach/3*direction[j]
			case reach > 1 && random.IntN(len(u)) == 0:
				u[j] = random.Float64()
			default:
				u[j] = centre[j]
			}
		}
		s.space.snapUnit(u)
		if s.isOpen(u) {
			return u, true
		}
		reach *= 1.2
	}
	return nil, false
}

// distance is Euclidean in the unit cube, where any two values of an unordered choice are 1 apart.
func (s Space) distance(a, b []float64) float64 {
	sum := 0.0
	for j, p := range s {
		difference := a[j] - b[j]
		if !IsActive(difference) {
			continue
		}
		if p.categorical() && difference != 0 {
			difference = 1
		}
		sum += difference * difference
	}
	return math.Sqrt(sum)
}
