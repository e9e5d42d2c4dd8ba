package bo

import (
	"fmt"

	"github.com/bayesq/bayesq/internal/bo/study"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/pkg/bo"
)

// The names of a study's decisions in the journal.
const (
	originName = "origin"
	// stepsNoteName records that the user has been told of early_stopping.
	stepsNoteName = "noted-steps"
)

func proposalName(number int) string  { return fmt.Sprint("proposal-", number) }
func forgottenName(number int) string { return fmt.Sprint("forgotten-", number) }
func giveUpName(count int) string     { return fmt.Sprint("gave-up-", count) }
func stopName(runName string) string  { return runName + "-stop" }

// An origin is what a study began with. It keeps the trials' numbers and settings when the space is changed.
type origin struct {
	// History has the rows that fitted the first space.
	History []study.Record `json:"history,omitempty"`
	// Space is the one that the proposals of an early release refer to.
	Space bo.Space `json:"space"`
}

// originUnder returns the journal's origin or, if it has none, what a job makes of the history.
func (p *studyPlan) originUnder(journal *run.Journal, spec *study.Spec) (o origin, err error) {
	o, found, err := run.Planned[origin](journal, originName)
	if found || err != nil {
		return o, err
	}
	o.Space = spec.Space()
	if p.historyFile != nil {
		o.History, err = study.ParseHistory(p.spec.History, p.historyFile, spec, func(string, ...any) {}) // Prepare has warned
	}
	return o, err
}

// replay returns the study that a journal's proposals make under a job. None of its own trials has a result yet.
func replay(journal *run.Journal, spec *study.Spec, o origin) (*study.Study, error) {
	s, err := study.New(spec, o.History)
	if err != nil {
		return nil, err
	}
	for {
		proposal, found, err := run.Planned[study.Proposal](journal, proposalName(len(s.Trials)+1))
		if err != nil || !found {
			return s, err
		}
		if err := s.Replay(proposal, o.Space); err != nil {
			return nil, err
		}
	}
}
