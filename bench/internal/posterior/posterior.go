// Package posterior finds the models and data that the benchmarks run on.
package posterior

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/bench/internal/cmdstan"
	"github.com/bayesq/bayesq/pkg/stan"
)

// A Posterior is a Stan program with its data.
type Posterior struct {
	Name      string
	Own       bool // one of bench/models
	ModelPath string

	dataPath, referencePath, methodPath, cache string
}

// A Catalog says where posteriors are, and which are wanted.
type Catalog struct {
	checkout, models, cache, only string
	all                           bool
}

// defaultSet has one model of each family, and none that takes CmdStan a minute to fit.
var defaultSet = []string{
	"arK-arK", "beta_regression", "brms_varying_slopes", "eight_schools-eight_schools_centered", "eight_schools-eight_schools_noncentered",
	"garch-garch11", "GLM_Poisson_Data-GLM_Poisson_model", "gp_pois_regr-gp_regr", "hmm_example-hmm_example", "kidiq-kidscore_momhsiq",
	"low_dim_gauss_mix-low_dim_gauss_mix", "ode_oscillator", "radon_mn-radon_hierarchical_intercept_noncentered",
	"stochastic_volatility", "survival_weibull", "wells_data-wells_dae_model",
}

// Shorten keeps the default set, for a check that would else take hours, unless -all or -only was given.
func (c *Catalog) Shorten(list []Posterior) []Posterior {
	if c.all || c.only != "" {
		return list
	}
	return slices.DeleteFunc(list, func(p Posterior) bool { return !slices.Contains(defaultSet, p.Name) })
}

// Flags returns a Catalog that [flag.Parse] fills in.
func Flags() *Catalog {
	c := new(Catalog)
	flag.StringVar(&c.checkout, "posteriordb", "", "a checkout of stan-dev/posteriordb")
	flag.StringVar(&c.models, "models", filepath.Join("bench", "models"), "a folder of NAME.stan and NAME.json; empty for none")
	flag.StringVar(&c.cache, "cache", filepath.Join(os.TempDir(), "bayesq-bench"), "where CmdStan's executables and results are kept")
	flag.StringVar(&c.only, "only", "", "a regular expression for the names of the posteriors to run")
	flag.BoolVar(&c.all, "all", false, "run every posterior, and not the default set; with CmdStan that takes hours")
	return c
}

// Cache returns the folder in which results are kept.
func (c *Catalog) Cache() string { return c.cache }

// List returns the wanted posteriors whose data is present.
func (c *Catalog) List() ([]Posterior, error) {
	wanted, err := regexp.Compile(c.only)
	if err != nil {
		return nil, err
	}
	list, err := c.published()
	if err != nil {
		return nil, err
	}
	if c.models != "" {
		paths, _ := filepath.Glob(filepath.Join(c.models, "*.stan"))
		for _, path := range paths {
			list = append(list, Own(strings.TrimSuffix(path, ".stan"), c.cache))
		}
	}
	list = slices.DeleteFunc(list, func(p Posterior) bool { return !wanted.MatchString(p.Name) || !exists(p.dataPath) })
	if len(list) == 0 {
		return nil, errors.New("no posterior found: check -posteriordb, -models and -only")
	}
	return list, nil
}

// Own returns the posterior in stem.stan and stem.json.
func Own(stem, cache string) Posterior {
	return Posterior{Name: filepath.Base(stem), Own: true, ModelPath: stem + ".stan", dataPath: stem + ".json", cache: cache}
}

// New returns the posterior of a program that includes no other file.
func New(name, modelPath, dataPath, cache string) Posterior {
	return Posterior{Name: name, ModelPath: modelPath, dataPath: dataPath, cache: cache}
}

func (c *Catalog) published() (list []Posterior, err error) {
	if c.checkout == "" {
		return nil, nil
	}
	root := filepath.Join(c.checkout, "posterior_database")
	paths, _ := filepath.Glob(filepath.Join(root, "posteriors", "*.json"))
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s is not a checkout of posteriordb", c.checkout)
	}
	for _, path := range paths {
		var entry struct {
			Name      string `json:"name"`
			Model     string `json:"model_name"`
			Data      string `json:"data_name"`
			Reference string `json:"reference_posterior_name"`
		}
		if err := ReadJSON(path, &entry); err != nil {
			return nil, err
		}
		list = append(list, Posterior{
			Name:          entry.Name,
			cache:         c.cache,
			ModelPath:     filepath.Join(root, "models", "stan", entry.Model+".stan"),
			dataPath:      filepath.Join(root, "data", "data", entry.Data+".json.zip"),
			referencePath: filepath.Join(root, "reference_posteriors", "draws", "draws", entry.Reference+".json.zip"),
			methodPath:    filepath.Join(root, "reference_posteriors", "draws", "info", entry.Reference+".info.json"),
		})
	}
	return list, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// read returns a file, or the one that NAME.zip holds.
func read(path string) ([]byte, error) {
	name, zipped := strings.CutSuffix(filepath.Base(path), ".zip")
	if !zipped {
		return os.ReadFile(path)
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	return fs.ReadFile(archive, name)
}

// ReadJSON decodes a file, which may be zipped.
func ReadJSON(path string, into any) error {
	data, err := read(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Cached returns the value stored at path, after storing the one from compute if there is none.
func Cached[T any](path string, compute func() (T, error)) (value T, err error) {
	if ReadJSON(path, &value) == nil {
		return value, nil
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, os.WriteFile(path, data, 0o644)
}

// HasReference reports whether posteriordb's reference draws are present.
func (p Posterior) HasReference() bool { return exists(p.referencePath) }

// Reference returns the reference draws: for each chain, a column by name.
func (p Posterior) Reference() (chains []map[string][]float64, err error) {
	err = ReadJSON(p.referencePath, &chains)
	return chains, err
}

// ReferenceTargetAccept returns the acceptance rate that the reference draws were sampled with.
func (p Posterior) ReferenceTargetAccept() (float64, error) {
	var info struct {
		Inference struct {
			Arguments struct {
				Control struct {
					AdaptDelta float64 `json:"adapt_delta"`
				}
			} `json:"method_arguments"`
		}
	}
	err := ReadJSON(p.methodPath, &info)
	return info.Inference.Arguments.Control.AdaptDelta, err
}

var solverCall = regexp.MustCompile(`\b(ode_|integrate_)\w+\s*\(`)

// Loaded is a posterior that is ready for both tools.
type Loaded struct {
	Posterior
	Dir      string // its folder in the cache
	Source   []byte
	DataPath string // CmdStan's JSON
	Model    *stan.Model
}

// Load unpacks the data into the cache, and builds our model.
func (p Posterior) Load() (l Loaded, err error) {
	dir := filepath.Join(p.cache, "posteriors", p.Name)
	l = Loaded{Posterior: p, Dir: dir, DataPath: filepath.Join(dir, "data.json")}
	data, dataErr := read(p.dataPath)
	l.Source, err = os.ReadFile(p.ModelPath)
	if err := errors.Join(err, dataErr, os.MkdirAll(dir, 0o755)); err != nil {
		return l, err
	}
	if unpacked, _ := os.ReadFile(l.DataPath); !bytes.Equal(unpacked, data) { // another run may be reading it
		if err := os.WriteFile(l.DataPath, data, 0o644); err != nil {
			return l, err
		}
	}
	program, err := stan.Compile(p.ModelPath, l.Source, stan.CompileOptions{})
	if err != nil {
		return l, err
	}
	l.Model, err = program.Load(data, stan.LoadOptions{Seed: 1})
	return l, err
}

// HasSolver reports whether the program solves an ODE or an integral.
func (l Loaded) HasSolver() bool { return solverCall.Match(l.Source) }

// Peer returns CmdStan's executable for the program, building it if the cache has none.
func (l Loaded) Peer(peer *cmdstan.Installation) (cmdstan.Model, error) {
	name := strings.TrimSuffix(filepath.Base(l.ModelPath), ".stan")
	return peer.Build(filepath.Join(l.cache, name), name, l.Source)
}
