package main

import (
	"math"
	"math/rand/v2"
)

// variables are CmdStan's JSON, where each key has a type of its own.
type variables map[string]any

func repeat[T any](n int, item func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// A simulator makes up data of the right shapes. They follow no model.
type simulator struct{ *rand.Rand }

func (s simulator) normal(n int) []float64 {
	return repeat(n, func(int) float64 { return math.Round(1000*s.NormFloat64()) / 1000 })
}

func (s simulator) uniform(n int, low, high float64) []float64 {
	return repeat(n, func(int) float64 { return low + (high-low)*s.Float64() })
}

func (s simulator) whole(n, low, high int) []int {
	return repeat(n, func(int) int { return low + s.IntN(high-low+1) })
}

func (s simulator) normals(rows, cols int) [][]float64 {
	return repeat(rows, func(int) []float64 { return s.normal(cols) })
}

func (s simulator) wholes(rows, cols, low, high int) [][]int {
	return repeat(rows, func(int) []int { return s.whole(cols, low, high) })
}

func decay(n int, first, ratio float64) []float64 {
	return repeat(n, func(t int) float64 { return first * math.Pow(ratio, float64(t)) })
}

// simulations give the data of each program.
var simulations = map[string]func(s simulator) variables{
	"early_break": func(s simulator) variables {
		return variables{"N": 200, "cap": 10000, "x": s.normal(200), "y": s.whole(200, 0, 4)}
	},
	"one_while": func(s simulator) variables {
		return variables{"N": 200, "M": 20000, "K": 20, "y": s.whole(200, 0, 6), "X": s.normals(20000, 20), "w": s.whole(20000, 0, 1)}
	},
	"data_loop": func(s simulator) variables {
		return variables{"N": 8000, "u": s.uniform(8000, 0, 1), "v": s.uniform(8000, 0, 1), "y": s.normal(8000)}
	},
	"random_category": func(s simulator) variables {
		return variables{"N": 5000, "K": 4, "x": s.normal(5000), "y": s.whole(5000, 1, 4)}
	},
	"renewal": func(s simulator) variables {
		return variables{"G": 10, "T": 1000, "w": decay(1000, 0.2*math.Pow(0.8, 999), 1/0.8), "y": s.wholes(10, 1000, 1, 9)}
	},
	"recursion":     func(s simulator) variables { return variables{"N": 200, "t": s.uniform(200, 0.1, 5)} },
	"varying_slice": func(s simulator) variables { return variables{"N": 200, "x": s.normal(200), "y": s.whole(200, 0, 4)} },
	"fixed_point": func(s simulator) variables {
		return variables{"N": 100, "K": 10, "x": s.normals(100, 10), "y": s.wholes(100, 10, 0, 9)}
	},
	"sir_groups": func(s simulator) variables {
		contacts := repeat(8, func(int) []float64 { return s.uniform(8, 0, 0.25) })
		return variables{"G": 8, "T": 30, "C": contacts, "ts": repeat(30, func(t int) int { return t + 1 }), "y": s.wholes(30, 8, 0, 100)}
	},
	longData: func(s simulator) variables {
		const rows = 200_000
		return variables{"N": rows, "K": 10, "J": 100, "X": s.normals(rows, 10), "group": s.whole(rows, 1, 100), "y": s.whole(rows, 0, 1)}
	},
	covid: func(s simulator) variables {
		const regions, days, measures = 50, 400, 6
		inForce := func(m int) [][]int {
			return repeat(days, func(t int) []int { return repeat(measures, func(p int) int { return min(1, t/(21+3*p+m)) }) })
		}
		return variables{
			"M": regions, "P": measures, "N0": 6, "N2": days, "N": s.whole(regions, days-7, days-7), "EpidemicStart": s.whole(regions, 30, 30),
			"cases": s.wholes(days, regions, 0, 9), "deaths": s.wholes(days, regions, 0, 9), "pop": s.uniform(regions, 1e6, 1e7),
			"X": repeat(regions, inForce), "SI": decay(days, 0.15, 0.85),
			"f": repeat(days, func(t int) []float64 { return decay(regions, 0.0005*math.Pow(0.95, float64(t)), 1.01) }),
		}
	},
}
