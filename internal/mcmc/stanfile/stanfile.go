// Package stanfile reads a Stan program and its data from a user's files, into the form that a run
// keeps and ships.
package stanfile

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bayesq/bayesq/internal/base/limits"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/files/textio"
	"github.com/bayesq/bayesq/internal/stan/data"
	"github.com/bayesq/bayesq/internal/stan/syntax"
	"github.com/bayesq/bayesq/pkg/stan"
)

// ReadFile returns a local or s3:// file of values. what names its purpose, for the error.
func ReadFile(ctx context.Context, what, path string) ([]byte, error) {
	return store.ReadInput(ctx, what, path, limits.StanDataBytes)
}

// Compile reads and checks a program, and gathers the files that it includes.
func Compile(ctx context.Context, path string) (Model, *stan.Program, error) {
	source, err := store.ReadInput(ctx, "model", path, limits.StanSourceBytes)
	if err != nil {
		return Model{}, nil, err
	}
	model := Model{Name: path, Source: textio.DecodeString(source), Includes: map[string]string{}}
	program, err := stan.Compile(path, []byte(model.Source), stan.CompileOptions{Include: func(included string) ([]byte, error) {
		location := included
		if !filepath.IsAbs(included) {
			location = strings.TrimSuffix(path, filepath.Base(path)) + included
		}
		content, err := store.ReadInput(ctx, "included", location, limits.StanSourceBytes)
		model.Includes[included] = textio.DecodeString(content)
		return content, err
	}})
	return model, program, err
}

// Parse returns the syntax tree of a program, unchecked.
func Parse(model Model) (*syntax.Program, error) {
	return syntax.Parse(model.Name, model.Source, func(path string) (string, string, error) {
		text, ok := model.Includes[path]
		if !ok {
			return path, "", fs.ErrNotExist
		}
		return path, text, nil
	})
}

// Bind reads the data of a program that has compiled, as CmdStan JSON.
func Bind(ctx context.Context, model Model, paths []string, options data.Options) (*data.Bound, error) {
	tree, err := Parse(model)
	if err != nil {
		return nil, err
	}
	files := make([]data.File, len(paths))
	for i, path := range paths {
		files[i].Name = path
		if files[i].Content, err = ReadFile(ctx, "data", path); err != nil {
			return nil, err
		}
	}
	return data.Bind(tree, files, options)
}

// NeedsData reports whether a program that has compiled declares any data.
func NeedsData(model Model) bool {
	tree, err := Parse(model)
	return err != nil || len(tree.Decls(syntax.Data)) > 0
}
