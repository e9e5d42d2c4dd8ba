package mcmc

import (
	"math"
	"slices"

	"github.com/bayesq/bayesq/internal/vec"
)

// Shares returns the share of some points of d that lies in each of the landscape's modes, under any labelling.
// A point far below the top of its nearest mode is in none. It shows what a plain chain has missed.
func (land *Landscape) Shares(d Density, points []Point) []float64 {
	t, shares := newTerrain(d), make([]float64, len(land.Modes))
	t.labels = land.Labels
	patches, floors := make([]*patch, len(land.Modes)), make([]float64, len(land.Modes))
	for k, mode := range land.Modes {
		patches[k] = t.placePatch(mode.Patch)
		held := patches[k].terrain
		held.SetInts(mode.Ints)
		floors[k] = held.height(nil, held.fold(mode.Position)) - float64(20+2*(t.Dim()+t.NumInts()))
	}
	for _, p := range points {
		q, z := slices.Clone(p.Position), slices.Clone(p.Ints)
		t.standardise(q, z)
		nearest, highest := -1, math.Inf(-1)
		for k, mode := range land.Modes {
			if logProb := patches[k].ownLogProb(q, z) + vec.Log(mode.Mass); logProb > highest {
				nearest, highest = k, logProb
			}
		}
		if nearest < 0 {
			continue
		}
		held := patches[nearest].terrain
		held.SetInts(z)
		if held.height(nil, held.fold(q)) > floors[nearest] {
			shares[nearest] += 1 / float64(len(points))
		}
	}
	return shares
}
