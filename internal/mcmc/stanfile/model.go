package stanfile

import (
	"cmp"
	"context"
	"io"
	"io/fs"

	"github.com/bayesq/bayesq/pkg/stan"
)

// Model is all that it takes, but for the data, to build the same model anywhere.
type Model struct {
	Name     string            `json:"name"` // for messages, as is DataName
	Source   string            `json:"source"`
	Includes map[string]string `json:"includes,omitempty"`
	// Locations says where each included file was found.
	Locations  map[string]string `json:"locations,omitempty"`
	DataName   string            `json:"data_name,omitempty"`
	Seed       uint64            `json:"seed"`
	PriorOnly  bool              `json:"prior_only,omitempty"`
	NoJacobian bool              `json:"no_jacobian,omitempty"`
	LeftOut    stan.LeftOut      `json:"left_out,omitzero"`
}

// Compile checks the program.
func (m Model) Compile() (*stan.Program, error) {
	return stan.Compile(m.Name, []byte(m.Source), stan.CompileOptions{Include: m.included, IncludedName: m.includedName})
}

func (m Model) included(path string) ([]byte, error) {
	text, ok := m.Includes[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func (m Model) includedName(path string) string { return cmp.Or(m.Locations[path], path) }

// Whole returns the program as one file, which includes no other.
func (m Model) Whole() (string, error) {
	tree, err := Parse(m)
	if err != nil {
		return "", err
	}
	return tree.Text(), nil
}

// LoadOptions returns the options with which to load the program, until ctx ends.
func (m Model) LoadOptions(ctx context.Context, memory int64, printTo io.Writer) stan.LoadOptions {
	return stan.LoadOptions{
		DataName: m.DataName, Seed: m.Seed, PriorOnly: m.PriorOnly, NoJacobian: m.NoJacobian, LeftOut: m.LeftOut,
		Memory: memory, Print: printTo, Cancel: ctx.Done(),
	}
}
