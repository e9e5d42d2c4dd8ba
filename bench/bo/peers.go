package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

// A series names the studies of one method on one problem, one for each seed.
type series struct {
	problem, method string
	inFlight        int
}

// peerResults holds Optuna's outcomes. They take minutes to compute and never change, so they are kept
// in a file, which gains any that are missing.
type peerResults struct {
	path, python string
	outcomes     map[series][]outcome
	peer         *optuna
}

const peerRow = "%s\t%s\t%d\t%d\t%g\t%d\n" // problem, method, in flight, seed, regret, failed trials

func loadPeerResults(path, python string) (*peerResults, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	results := &peerResults{path: path, python: python, outcomes: make(map[series][]outcome)}
	for lines := bufio.NewScanner(strings.NewReader(string(text))); lines.Scan(); {
		line := lines.Text()
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "problem\t") {
			continue
		}
		var s series
		var o outcome
		var seed int
		if _, err := fmt.Sscanf(line+"\n", peerRow, &s.problem, &s.method, &s.inFlight, &seed, &o.regret, &o.failed); err != nil {
			return nil, fmt.Errorf("%s: %q: %w", path, line, err)
		}
		results.outcomes[s] = append(results.outcomes[s], o)
	}
	return results, nil
}

func (r *peerResults) get(p problem, method string, inFlight, seeds int) ([]outcome, error) {
	s := series{p.Name, method, inFlight}
	for seed := len(r.outcomes[s]); seed < seeds; seed++ {
		o, err := r.run(p, s, seed)
		if err != nil {
			return nil, err
		}
		if err := appendText(r.path, fmt.Sprintf(peerRow, s.problem, s.method, s.inFlight, seed, o.regret, o.failed)); err != nil {
			return nil, err
		}
		r.outcomes[s] = append(r.outcomes[s], o)
	}
	return r.outcomes[s], nil
}

func (r *peerResults) run(p problem, s series, seed int) (o outcome, err error) {
	if r.peer == nil {
		if r.peer, err = launchOptuna(r.python); err != nil {
			return o, err
		}
	}
	if err := r.peer.start(p, s.method, seed); err != nil {
		return o, err
	}
	return simulate(r.peer, p, s.inFlight, seed)
}

func (r *peerResults) close() {
	if r.peer != nil {
		r.peer.close()
	}
}

func appendText(path, text string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err := file.WriteString(text); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
