package split

// A set holds slots of the program's variables, a bit for each. It has no trailing zero
// bytes, so equal sets compare equal.
type set string

func setOf(slot int) set {
	bits := make([]byte, slot/8+1)
	bits[slot/8] = 1 << (slot % 8)
	return set(bits)
}

func (s set) has(slot int) bool { return slot/8 < len(s) && s[slot/8]>>(slot%8)&1 != 0 }

func (s set) union(t set) set {
	if len(s) < len(t) {
		s, t = t, s
	}
	if t == "" {
		return s
	}
	bits := []byte(s)
	for i := range len(t) {
		bits[i] |= t[i]
	}
	return set(bits)
}

func (s set) within(t set) bool { return s.union(t) == t }

func (s set) meet(t set) (both set) {
	for _, slot := range s.slots() {
		if t.has(slot) {
			both = both.union(setOf(slot))
		}
	}
	return both
}

func (s set) slots() (slots []int) {
	for slot := range 8 * len(s) {
		if s.has(slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}
