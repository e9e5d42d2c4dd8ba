package mcmc

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/mcmc/sampling"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// noteRejection counts an iteration in which the density rejected a point. To explain one takes as
// long as many gradients, so only the first is explained, the 4th, the 16th and so on.
func noteRejection(segment *sampling.Segment, density *stan.Instance) {
	segment.Rejected++
	if n := uint(segment.Rejected); bits.OnesCount(n) > 1 || bits.TrailingZeros(n)%2 == 1 {
		return
	}
	reason := density.LatestRejection()
	if placed, ok := errors.AsType[*syntax.Error](reason); ok && !errors.Is(reason, stan.ErrFatal) {
		segment.Reasons = append(segment.Reasons, sampling.Reason{Place: placed.Pos.String(), Text: reason.Error()})
	}
}

// rejectionWarnings tells of the failures in the generated quantities, and of frequent rejections by the density.
func (r *mcmcRun) rejectionWarnings() (warnings []string) {
	var all sampling.Segment
	iterations := 0
	for _, chain := range r.draws.Chains {
		for _, segment := range r.segmentsOf(chain) {
			iterations += min(segment.To, chain.Len*r.spec.Thin) - segment.From
			all.Rejected, all.Reasons = all.Rejected+segment.Rejected, append(all.Reasons, segment.Reasons...)
			all.Rejections, all.Rejection = all.Rejections+segment.Rejections, cmp.Or(all.Rejection, segment.Rejection)
		}
	}
	const rare = 500 // iterations for each that is rejected
	if all.Rejected > 0 && all.Rejected*rare >= iterations {
		warnings = append(warnings, fmt.Sprintf("The model rejected a proposal in %d of %d iterations after warm-up, and the posterior "+
			"leaves out all such points. If a parameter lacks a bound, declare it.%s", min(all.Rejected, iterations), iterations, commonestReasons(all.Reasons)))
	}
	if all.Rejections > 0 {
		warnings = append(warnings, fmt.Sprintf("The generated quantities failed in %d draws, where those not yet computed are NaN. The first time: %s",
			all.Rejections, all.Rejection))
	}
	return warnings
}

// commonestReasons gives one reason for each of the few places that occur most.
func commonestReasons(reasons []sampling.Reason) string {
	const shown = 3
	counts := map[string]int{}
	var distinct []sampling.Reason
	for _, reason := range reasons {
		if counts[reason.Place] == 0 {
			distinct = append(distinct, reason)
		}
		counts[reason.Place]++
	}
	slices.SortStableFunc(distinct, func(a, b sampling.Reason) int { return counts[b.Place] - counts[a.Place] })
	var text strings.Builder
	for _, reason := range distinct[:min(shown, len(distinct))] {
		text.WriteString("\n" + reason.Text)
	}
	return text.String()
}
