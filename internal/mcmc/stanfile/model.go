package stanfile

import (
	"io"
	"io/fs"

	"github.com/bayesq/bayesq/pkg/stan"
)

// Model is all that it takes, but for the data, to build the same model anywhere.
type Model struct {
	Name     string            `json:"name"` // for messages, as is DataName
	Source   string            `json:"source"`
	Includes map[string]string `json:"includes,omitempty"`
	DataName string            `json:"data_name,omitempty"`
	Seed     uint64            `json:"seed"`
}

// Compile checks the program.
func (m Model) Compile() (*stan.Program, error) {
	return stan.Compile(m.Name, []byte(m.Source), stan.CompileOptions{Include: func(path string) ([]byte, error) {
		if text, ok := m.Includes[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}})
}

// LoadOptions returns the options with which to load the program.
func (m Model) LoadOptions(memory int64, printTo io.Writer) stan.LoadOptions {
	return stan.LoadOptions{DataName: m.DataName, Seed: m.Seed, Memory: memory, Print: printTo}
}
