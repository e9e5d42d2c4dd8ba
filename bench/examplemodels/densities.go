package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bayesq/bayesq/bench/internal/posterior"
	"github.com/bayesq/bayesq/internal/mcmc/stanfile"
)

// compareDensities takes each PROGRAM.json or PROGRAM-VARIANT.json in the project's folder of testdata.
// For chunks, the program that includes them is there too.
func (t tools) compareDensities(p project) (failures error) {
	samples, _ := filepath.Glob(filepath.Join("bench", "examplemodels", "testdata", p.name, "*.json"))
	if len(samples) == 0 && !p.nested {
		return fmt.Errorf("%s: no data found; run from the root of the project", p.name)
	}
	for _, data := range samples {
		name := p.name + "-" + strings.TrimSuffix(filepath.Base(data), ".json")
		figures, err := t.compareDensity(p, name, data)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
			figures = "FAIL"
		}
		fmt.Printf("%-36s %s\n", name, figures)
	}
	return failures
}

func (t tools) compareDensity(p project, name, data string) (figures string, err error) {
	program, folder := strings.Split(name, "-")[1]+".stan", p.folder
	if p.chunks {
		folder = filepath.Dir(data)
	}
	model, _, err := stanfile.Compile(context.Background(), filepath.Join(folder, program), []string{p.folder})
	if err != nil {
		return "", err
	}
	whole, err := model.Whole()
	if err != nil {
		return "", err
	}
	path, err := t.write(p, program, []byte(whole))
	if err != nil {
		return "", err
	}
	loaded, err := posterior.New(name, path, data, t.cache).Load()
	if err != nil {
		return "", err
	}
	if p.oldSyntax {
		loaded.Source = modernize(loaded.Source)
	}
	return posterior.CompareDensity(t.peer, loaded)
}
