package bo

import (
	"maps"
	"slices"
)

// A roster tells a worker that is broken from settings that fail anywhere, by having some failed trials run again
// on another worker. It does so ever more rarely for a worker whose failures the others confirm.
type roster map[string]*standing

// A standing is what is known of one worker.
type standing struct {
	completed int
	// confirmed counts the checks that did not show the worker at fault, since the last that did.
	confirmed int
	// strikes counts the trials that it failed and another completed, since it last completed one.
	strikes int
	// unchecked has the numbers of its failed trials that no other worker has run, and sinceCheck counts the latest of them.
	unchecked  []int
	sinceCheck int
	aside      bool
}

// A worker is set aside at so many strikes. One that has worked gets more, since a command may fail by chance.
const (
	strikesOfNew    = 2
	strikesOfProven = 4
)

func (r roster) of(worker string) *standing {
	if r[worker] == nil {
		r[worker] = new(standing)
	}
	return r[worker]
}

func (r roster) completed(worker string) {
	s := r.of(worker)
	s.completed++
	s.strikes = 0
}

// isSound reports whether a worker has completed a trial, and had no strike since.
func (r roster) isSound(worker string) bool {
	return r.of(worker).completed > 0 && r.of(worker).strikes == 0
}

func (r roster) anySound() bool { return slices.ContainsFunc(slices.Collect(maps.Keys(r)), r.isSound) }

// dueForCheck reports whether the worker's next failure should be run again elsewhere.
func (r roster) dueForCheck(worker string) bool {
	s := r.of(worker)
	return s.aside || s.sinceCheck >= 2*s.confirmed
}

// failed notes a failure that stands without a check.
func (r roster) failed(worker string, number int) {
	s := r.of(worker)
	s.unchecked = append(s.unchecked, number)
	s.sinceCheck++
}

// cleared notes a check that did not show the worker at fault.
func (r roster) cleared(worker string) {
	s := r.of(worker)
	s.confirmed++
	s.sinceCheck = 0
}

// strike notes that another worker has completed a trial that this one failed. If that sets it aside,
// strike returns true and the trials that should run again.
func (r roster) strike(worker string) (again []int, setAside bool) {
	s := r.of(worker)
	s.strikes++
	s.confirmed = 0
	if s.aside || s.strikes < strikesOfNew || s.completed > 0 && s.strikes < strikesOfProven || len(r.others([]string{worker})) == 0 {
		return nil, false
	}
	again, s.unchecked, s.aside = s.unchecked, nil, true
	return again, true
}

// aside returns the workers that are set aside.
func (r roster) aside() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(worker string) bool { return !r[worker].aside })
}

// others returns the workers that are not among the given ones, and have no strike.
func (r roster) others(than []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(worker string) bool {
		return r[worker].strikes > 0 || r[worker].aside || slices.Contains(than, worker)
	})
}
