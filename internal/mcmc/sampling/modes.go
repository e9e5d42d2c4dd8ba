package sampling

import (
	"github.com/bayesq/bayesq/internal/base/jsonfloat"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/pkg/mcmc"
)

// Search does one step of the search for modes.
var Search = task.Type[SearchIn, SearchOut]{Kind: "mcmc", Name: "search"}

// The names of the tasks that can end the search. Parts of a thorough search come between them.
const (
	GlanceName = "modes-glance"
	SurveyName = "modes-survey"
)

// SearchIn asks for a survey if it has Found, for a part of a thorough search if it has Part, and
// otherwise for a glance, with its survey if that settles the search.
type SearchIn struct {
	Given
	Start
	Part   int           `json:"part,omitempty"`
	Found  []mcmc.Search `json:"found,omitempty"`
	Temper bool          `json:"temper,omitempty"`
}

// SearchOut has a Landscape once the search is over.
type SearchOut struct {
	Search    mcmc.Search     `json:"search,omitzero"`
	Landscape *mcmc.Landscape `json:"landscape,omitempty"`
}

// mostCopies is the most labellings of a mode that are counted, and listed, one by one.
const mostCopies = 24

// ListedCopies returns how many entries each mode of a landscape has among a run's modes.
func ListedCopies(land *mcmc.Landscape) int {
	if orders := land.Labels.Orders(); orders <= mostCopies {
		return int(orders)
	}
	return 1
}

// Marked reports whether the draws of a landscape are stored with a mark, after the last column.
func Marked(land *mcmc.Landscape) bool { return land != nil && (land.Tempered || len(land.Labels) > 0) }

// Mark returns the index of the entry among a run's modes that a tour's latest draw is in, or -1.
func Mark(land *mcmc.Landscape, tour *mcmc.Tour) int {
	copies := ListedCopies(land)
	if copies == 1 || tour.Mode() < 0 {
		return tour.Mode()
	}
	return tour.Mode()*copies + tour.Labelling()
}

// Mode is a mode of the posterior, as the draws show it.
type Mode struct {
	// Mass is its share of the draws, and MCSE the standard error of that.
	Mass jsonfloat.Float `json:"mass"`
	MCSE jsonfloat.Float `json:"mcse"`
	// LogProb and At are the medians there of lp__ and of the parameters. Where Labellings is set, At is
	// the highest draw.
	LogProb jsonfloat.Float            `json:"lp"`
	At      map[string]jsonfloat.Float `json:"at"`
	// RelabellingOf is the number, from 1, of an earlier mode of which this is only a relabelling.
	RelabellingOf int `json:"relabelling_of,omitempty"`
	// Labellings is set if the entry stands for so many relabellings, which are too many to list.
	Labellings float64 `json:"labellings,omitempty"`
	// Unsearched marks the draws in no mode that the search had found. They may lie in several.
	Unsearched bool `json:"unsearched,omitempty"`
}
