package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Compiling for another platform takes minutes. Checking the types of its files takes seconds,
// and finds the same usual mistake: a name that only some systems have.
func TestOtherPlatformsTypeCheck(t *testing.T) {
	t.Parallel()
	c := &typeChecker{files: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for system, arch := range map[string]string{"linux": "arm64", "darwin": "arm64", "windows": "amd64"} {
		if err := c.check(system, arch); err != nil {
			t.Errorf("%s/%s: %v", system, arch, err)
		}
	}
}

type typeChecker struct {
	files  *token.FileSet
	parsed map[string]*ast.File
}

// A listedPackage is what `go list` says of a package, and imports the packages listed before it.
type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string

	checked map[string]*types.Package
}

func (p listedPackage) Import(path string) (*types.Package, error) {
	if vendored, ok := p.ImportMap[path]; ok {
		path = vendored
	}
	return p.checked[path], nil
}

func (c *typeChecker) check(system, arch string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", ".")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"), os.Stderr
	listing, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	checked := map[string]*types.Package{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		p := listedPackage{checked: checked}
		if err := decoder.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath], err = c.checkPackage(p, arch); err != nil {
			return err
		}
	}
	if checked[module+"cmd/bayesq"] == nil {
		return errors.New("go list did not give the command")
	}
	return nil
}

func (c *typeChecker) checkPackage(p listedPackage, arch string) (_ *types.Package, err error) {
	if p.ImportPath == "unsafe" {
		return types.Unsafe, nil
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if c.parsed[path] == nil {
			if c.parsed[path], err = parser.ParseFile(c.files, path, nil, parser.SkipObjectResolution); err != nil {
				return nil, err
			}
		}
		files = append(files, c.parsed[path])
	}
	config := types.Config{Importer: p, Sizes: types.SizesFor("gc", arch), IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, module)}
	return config.Check(p.ImportPath, c.files, files, nil)
}
