package stan

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bayesq/bayesq/internal/stan/eval"
	"github.com/bayesq/bayesq/internal/stan/graph"
	"github.com/bayesq/bayesq/internal/stan/syntax"
)

// A Profile says where the time of a gradient goes, on one thread.
type Profile struct {
	// Gradient is how long one takes.
	Gradient time.Duration
	// Lines and Blocks are those that leave any operation in the gradient, the dearest first.
	Lines, Blocks []ProfileEntry
	// Untimed names the other profile blocks. They need no parameter, or lie within a solver or a loop that is timed whole.
	Untimed []string
}

// A ProfileEntry is a line of the program, or all the profile blocks of one name.
type ProfileEntry struct {
	File string
	Line int
	Text string // the line, or the name
	// Share is its own part of the time, from 0 to 1. Total adds the functions that a line calls, or the blocks within a block.
	Share, Total float64
}

// Profile times the gradient at some unconstrained points, with the integer parameters as they are. It takes about a second.
func (in *Instance) Profile(points [][]float64) (*Profile, error) {
	if len(points) == 0 {
		return nil, errors.New("a profile needs a point")
	}
	profile, each, grad := new(Profile), time.Second/time.Duration(len(points)), make([]float64, in.Dim())
	var inputs [][]float64
	for _, q := range points {
		seconds, err := graph.Fastest(func() error {
			_, err := in.LogProb(grad, q)
			return err
		}, each/4)
		if err != nil {
			return nil, cmp.Or(in.Explain(q), err)
		}
		profile.Gradient += time.Duration(seconds * float64(time.Second) / float64(len(points)))
		inputs = append(inputs, slices.Clone(in.x))
	}
	origins, err := in.model.model.Profile(inputs, each*3/4, in.cancel)
	if err != nil {
		return nil, err
	}
	profile.summarize(origins, in.model.program.tree.Profiles)
	return profile, nil
}

func (p *Profile) summarize(origins []eval.Origin, blocks []syntax.Profile) {
	total := 0.0
	for _, o := range origins {
		total += o.Seconds
	}
	named, first := map[syntax.Pos]string{}, map[string]ProfileEntry{}
	for _, b := range slices.Backward(blocks) {
		named[b.Pos], first[b.Name] = b.Name, ProfileEntry{File: b.File.Name, Line: b.Line(), Text: b.Name}
	}
	lines, names := tally{}, tally{}
	for _, o := range origins {
		share, reached := o.Seconds/cmp.Or(total, 1), []ProfileEntry{lineOf(o.Statement)}
		for _, caller := range o.Callers {
			reached = append(reached, lineOf(caller))
		}
		lines.add(reached, share)
		reached = nil
		for _, pos := range slices.Backward(append(o.Around, o.Statement)) {
			if name, ok := named[pos]; ok {
				reached = append(reached, first[name])
			}
		}
		names.add(reached, share)
	}
	p.Lines, p.Blocks = lines.ranked(), names.ranked()
	for _, b := range blocks {
		if names[first[b.Name]] == nil && !slices.Contains(p.Untimed, b.Name) {
			p.Untimed = append(p.Untimed, b.Name)
		}
	}
}

func lineOf(pos syntax.Pos) ProfileEntry {
	return ProfileEntry{File: pos.File.Name, Line: pos.Line(), Text: strings.TrimSpace(pos.SourceLine())}
}

// A tally finds each entry by what it is without its shares.
type tally map[ProfileEntry]*ProfileEntry

// add gives a share to the entries, once each. It is the first one's own.
func (t tally) add(entries []ProfileEntry, share float64) {
	for i, e := range entries {
		if t[e] == nil {
			t[e] = new(e)
		}
		if i == 0 {
			t[e].Share += share
		}
		if slices.Index(entries, e) == i {
			t[e].Total += share
		}
	}
}

func (t tally) ranked() (entries []ProfileEntry) {
	for _, e := range t {
		entries = append(entries, *e)
	}
	slices.SortFunc(entries, func(a, b ProfileEntry) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(b.Total, a.Total), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return entries
}
