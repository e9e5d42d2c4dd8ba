// Package variate draws random numbers with the same bits on every processor, which those of
// math/rand lack, from streams that let any part of a job be repeated alone.
package variate

import "math/rand/v2"

// Reseed starts g on the stream that a seed and some labels, such as a chain and an iteration, name.
// Different lists of labels give unrelated streams. A chain's own has its number as the one label.
func Reseed(g *rand.PCG, seed uint64, labels ...int) {
	h := scramble(seed)
	for _, label := range labels {
		h = scramble(h + uint64(label))
	}
	g.Seed(h, scramble(h^seed))
}

// scramble is a step of the SplitMix64 generator (Steele, Lea and Flood, 2014).
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
