// Package service is a coordinator that stays on the cluster. It takes whole jobs from those who detach them, drives
// each to its end through any restart of its own, and gives the run folder to whoever fetches it.
//
// A call to it starts with a request, as a line of JSON, and is answered by replies in gob, which can carry the NaN of a
// failed trial. Archives follow either as they are.
package service

import (
	"encoding/gob"
	"errors"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/base/progress"
	"github.com/bayesq/bayesq/internal/cluster/task"
	"github.com/bayesq/bayesq/internal/spec"
)

// Info is a service's answer to a survey.
type Info struct {
	ID        string   `json:"id"`
	Release   string   `json:"release"`
	AllowRead []string `json:"allow_read,omitempty"`
	Running   int      `json:"running"`
}

// An Order is a job as its user gave it.
type Order struct {
	Run    string      `json:"run"`
	Origin spec.Origin `json:"origin"`
	// Store and Folder are as the user gave them, for messages. The service opens neither.
	Store  string `json:"store,omitempty"`
	Folder string `json:"folder"`
}

type verb string

const (
	// submit is followed by the run folder, if the request says so, and then by the inputs.
	submit verb = "submit"
	list   verb = "list"
	// fetch is answered by events until the job has ended, then by the job, and then by its run folder.
	fetch  verb = "fetch"
	cancel verb = "cancel"
	remove verb = "remove"
)

type request struct {
	Verb       verb   `json:"verb"`
	Run        string `json:"run,omitempty"`
	Order      Order  `json:"order,omitzero"`
	WithFolder bool   `json:"with_folder,omitempty"`
}

type reply struct {
	Events []progress.Event
	// Last ends the replies.
	Last    bool
	Jobs    []task.Job
	Failure failure
}

func init() {
	for _, event := range []progress.Event{
		progress.Chain{}, progress.Stage{}, progress.Trial{}, progress.Status(""), progress.Waiting(""), progress.Note(""), progress.Warning(""),
	} {
		gob.Register(event)
	}
}

// A failure is an error that can be sent and stored. Its zero value is none.
type failure struct {
	Text     string `json:"text"`
	BadInput bool   `json:"bad_input,omitempty"`
}

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	return failure{err.Error(), badinput.Is(err)}
}

func (f failure) err() error {
	switch {
	case f.Text == "":
		return nil
	case f.BadInput:
		return badinput.Errorf("%s", f.Text)
	}
	return errors.New(f.Text)
}
