package mcmc

import (
	"context"
	"slices"
)

// mostModes bounds the modes of a Landscape. Tempering still reaches others, but more slowly.
const mostModes = 256

// A Landscape is the modes of a density, and what a [Tour] needs to move among them. It survives JSON and gob.
type Landscape struct {
	// Modes are those that matter, the weightiest first, with relabellings counted as one. There are
	// none if the search found no top.
	Modes []Mode `json:"modes,omitempty"`
	// Incomplete says that there seem to be many more, with much of the mass: too many to list, or to find.
	Incomplete bool `json:"incomplete,omitempty"`
	// Labels is set if every mode has copies that are only relabellings of it.
	Labels Labels `json:"labels,omitempty"`
	// Tempered says that a Tour tempers. Otherwise it is a plain chain that starts in the one mode: where
	// chains usually start if that is known to lie in its basin, which Plain says, and else near its top.
	// If there are several modes none the less, chains start in each by turns, and R-hat must tell whether they mix.
	Tempered bool `json:"tempered,omitempty"`
	Plain    bool `json:"plain,omitempty"`

	// Wide is a patch that covers the prior and all the modes, and TargetAccept what the modes' step sizes aim at.
	Wide         Patch   `json:"wide,omitzero"`
	TargetAccept float64 `json:"target_accept,omitempty"`

	Climbs      int   `json:"climbs"`
	Evaluations int64 `json:"evaluations"`
}

// A Mode is a part of a density that a chain would rarely leave.
type Mode struct {
	// Position and Ints are a point at its top.
	Position []float64 `json:"position,omitempty"`
	Ints     []int     `json:"ints,omitempty"`
	// Mass is a rough estimate of its probability. The share of a Tour's draws is the sound one.
	Mass float64 `json:"mass"`
	// Twin is the number, from 1, of an earlier mode that is as high and whose coordinates are the same but
	// for their order, or 0. It shows relabellings that the density does not declare.
	Twin int `json:"twin,omitempty"`

	// The rest serves tempering. Patch is near the density in the mode, where the log of the density
	// over the patch stays below about Ceiling, and StepSize suits NUTS in the patch's metric.
	Patch    Patch   `json:"patch,omitzero"`
	Ceiling  float64 `json:"ceiling,omitempty"`
	StepSize float64 `json:"step_size,omitempty"`
}

// FindModes searches d for its modes: by [FindOneMode], and if that does not settle it by every [SearchPart]
// and a [Survey]. With temper set it always searches thoroughly, and the Landscape is Tempered.
func FindModes(ctx context.Context, d Density, opts Options, temper bool) (*Landscape, error) {
	var searches []Search
	if !temper {
		land, glance, err := FindOneMode(ctx, d, opts)
		if land != nil || err != nil {
			return land, err
		}
		searches = append(searches, glance)
	}
	for part := 1; part <= SearchParts; part++ {
		found, err := SearchPart(ctx, d, opts, part)
		if err != nil {
			return nil, err
		}
		searches = append(searches, found)
	}
	return Survey(ctx, d, opts, temper, searches)
}

// FindOneMode is the cheap start of [FindModes]. It returns a Landscape if a [Glance] shows that no more than one mode
// matters, and otherwise only the glance. Tempering costs far more than a thorough search, so it is never begun on less.
func FindOneMode(ctx context.Context, d Density, opts Options) (*Landscape, Search, error) {
	glance, err := Glance(ctx, d, opts)
	if err != nil || !glance.Settled {
		return nil, glance, err
	}
	land, err := Survey(ctx, d, opts, false, []Search{glance})
	if err != nil || !land.Tempered {
		return land, Search{}, err
	}
	glance.Evaluations = land.Evaluations
	return nil, glance, nil
}

// fits reports whether the landscape has the shape of a terrain.
func (land *Landscape) fits(t *terrain) bool {
	labelled, ok := t.own.(Labelled)
	if len(land.Labels) > 0 && (!ok || labelled.NumLabels() != len(land.Labels)) {
		return false
	}
	misfit := func(m Mode) bool {
		h, centring := t.hierarchy(), m.Patch.Centring
		return len(m.Position) != t.Dim() || len(m.Ints) != t.NumInts() || centring != nil && (h == nil || !centring.fits(h.Effects()))
	}
	return !slices.ContainsFunc(land.Modes, misfit) && (len(land.Modes) > 0 || !land.Tempered)
}
