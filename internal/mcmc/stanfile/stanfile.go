// Package stanfile reads a Stan program and its data from a user's files, into the form that a run
// keeps and ships.
package stanfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/stan/check"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/library/standard"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// ReadFile returns a local or s3:// file of values. what names its purpose, for the error.
func ReadFile(ctx context.Context, what, path string) ([]byte, error) {
	return store.ReadInput(ctx, what, path, limits.StanDataBytes)
}

// ReadValues is ReadFile for a file in CmdStan's JSON, or in R's dump format, which it turns into that.
func ReadValues(ctx context.Context, what, path string) ([]byte, error) {
	content, err := ReadFile(ctx, what, path)
	if err != nil {
		return nil, err
	}
	return data.AsJSON(path, content)
}

// MissingParameter names a parameter that a point lacks, once Unconstrain has found it incomplete.
func MissingParameter(model *stan.Model, path string, point []byte) error {
	given, err := data.ParseJSON(path, point)
	columns := model.Columns()
	if i := slices.IndexFunc(columns, func(c stan.Column) bool { return err == nil && !given.Has(c.Variable) }); i >= 0 {
		return fmt.Errorf("%s has no value for %s; a point must give every parameter", path, columns[i].Variable)
	}
	return errors.Join(err, fmt.Errorf("%s must give every parameter", path))
}

// Compile reads and checks a program, and gathers the files that it includes. It looks for
// them in each of the includePaths, and then in the program's folder.
func Compile(ctx context.Context, path string, includePaths []string) (Model, *stan.Program, error) {
	source, err := store.ReadInput(ctx, "model", path, limits.StanSourceBytes)
	if err != nil {
		return Model{}, nil, err
	}
	model := Model{Name: path, Source: textio.DecodeString(source), Includes: map[string]string{}, Locations: map[string]string{}}
	folders := append(slices.Clone(includePaths), folderOf(path))
	_, err = syntax.Parse(model.Name, model.Source, func(included string) (name, text string, err error) {
		if _, found := model.Includes[included]; !found {
			model.Locations[included], model.Includes[included], err = findIncluded(ctx, included, folders)
		}
		return model.includedName(included), model.Includes[included], err
	})
	if err != nil {
		return model, nil, err
	}
	program, err := model.Compile()
	return model, program, err
}

func folderOf(path string) string {
	if store.IsPipe(path) {
		return ""
	}
	return strings.TrimSuffix(path, filepath.Base(path))
}

// findIncluded joins the path to each folder in turn, as stanc does even if it starts with a slash.
// Failing that, such a path is taken as it stands.
func findIncluded(ctx context.Context, path string, folders []string) (location, text string, err error) {
	var tried []string
	for _, folder := range folders {
		if folder != "" {
			folder = strings.TrimRight(filepath.ToSlash(folder), "/") + "/"
		}
		tried = append(tried, folder+strings.TrimLeft(path, "/"))
	}
	if filepath.IsAbs(path) {
		tried = append(tried, path)
	}
	for _, location := range tried {
		file, err := store.OpenFile(ctx, location)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err == nil {
			_ = file.Close() // nothing was written
		}
		content, err := store.ReadInput(ctx, "included", location, limits.StanSourceBytes)
		return location, textio.DecodeString(content), err
	}
	return "", "", fmt.Errorf("there is no %s\nAdd the folder that has it to include_paths", strings.Join(tried, " or "))
}

// Parse returns the syntax tree of a program, unchecked.
func Parse(model Model) (*syntax.Program, error) {
	return syntax.Parse(model.Name, model.Source, func(path string) (string, string, error) {
		text, err := model.included(path)
		return model.includedName(path), string(text), err
	})
}

// Checked returns the syntax tree of a program, with its types.
func Checked(model Model) (*syntax.Program, error) {
	tree, err := Parse(model)
	if err != nil {
		return nil, err
	}
	return tree, check.Program(tree, standard.Table())
}

// Bind reads the data of a program that has compiled, as CmdStan JSON.
func Bind(ctx context.Context, model Model, paths []string, options data.Options) (*data.Bound, error) {
	tree, err := Parse(model)
	if err != nil {
		return nil, err
	}
	files, err := ReadData(ctx, paths)
	if err != nil {
		return nil, err
	}
	return data.Bind(tree, files, options)
}

// ReadData reads the files of a program's data.
func ReadData(ctx context.Context, paths []string) (files []data.File, _ error) {
	for _, path := range paths {
		content, err := ReadFile(ctx, "data", path)
		if err != nil {
			return nil, err
		}
		files = append(files, data.File{Name: path, Content: content})
	}
	return files, nil
}

// NeedsData reports whether a program that has compiled declares any data.
func NeedsData(model Model) bool {
	tree, err := Parse(model)
	return err != nil || len(tree.Decls(syntax.Data)) > 0
}
