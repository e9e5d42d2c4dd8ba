package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/bayesq/bayesq/pkg/bo"
)

//go:embed peer.py
var peerScript string

// optuna drives peer.py. It is an optimizer once start has been called.
type optuna struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	// asking is the CPU time of all calls of Ask so far.
	asking time.Duration
}

type peerRequest struct {
	Op          string             `json:"op"`
	Space       bo.Space           `json:"space,omitempty"`
	Method      string             `json:"method,omitempty"`
	Seed        int                `json:"seed,omitempty"`
	Number      int                `json:"number,omitempty"`
	Point       bo.Point           `json:"point,omitempty"`
	Values      []float64          `json:"values,omitempty"`
	Metrics     map[string]float64 `json:"metrics,omitempty"`
	Objectives  int                `json:"objectives,omitempty"`
	Constrained bool               `json:"constrained,omitempty"`
}

type peerReply struct {
	Number  int
	Point   bo.Point
	Seconds float64
}

func launchOptuna(python string) (*optuna, error) {
	if python == "" {
		return nil, errors.New("this needs Optuna: give -python")
	}
	process := exec.Command(python, "-c", peerScript)
	process.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	process.Stderr = os.Stderr
	in, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &optuna{process: process, in: in, out: json.NewDecoder(out)}, process.Start()
}

// close ends the peer, whose failures have shown in the calls already.
func (o *optuna) close() {
	_ = o.in.Close()
	_ = o.process.Wait()
}

func (o *optuna) call(request peerRequest) (reply peerReply, err error) {
	if err = json.NewEncoder(o.in).Encode(request); err == nil {
		err = o.out.Decode(&reply)
	}
	if err != nil {
		return reply, fmt.Errorf("optuna, %s: %w", request.Op, err)
	}
	return reply, nil
}

func (o *optuna) start(p problem, method string, seed int) error {
	_, err := o.call(peerRequest{Op: "start", Space: p.Space, Method: method, Seed: seed, Objectives: len(p.options(bo.Options{}).Objectives), Constrained: p.excess != nil})
	return err
}

func (o *optuna) add(point bo.Point, values []float64) error {
	_, err := o.call(peerRequest{Op: "add", Point: point, Values: values})
	return err
}

func (o *optuna) Ask() (bo.Trial, error) {
	reply, err := o.call(peerRequest{Op: "ask"})
	o.asking += time.Duration(reply.Seconds * float64(time.Second))
	return bo.Trial{Number: reply.Number, Point: reply.Point}, err
}

func (o *optuna) Record(number int, outcome bo.Outcome) error {
	request := peerRequest{Op: "tell", Number: number, Metrics: outcome.Metrics}
	if !math.IsNaN(outcome.Values[0]) {
		request.Values = outcome.Values
	}
	_, err := o.call(request)
	return err
}
