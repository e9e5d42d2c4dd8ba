// Package named finds and fingerprints the files that a study's command names, so that all its trials measure one thing.
package named

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/files/store"
)

// A File is one that a command names, as it was when it was measured.
type File struct {
	// Name is as the command spells it.
	Name string `json:"name"`
	// Code marks a program, a script or a file of settings. Any other file may turn out to be one that trials write.
	Code        bool   `json:"code,omitempty"`
	Fingerprint string `json:"fingerprint"`
	// Program marks the command's first word, which may be looked up in PATH.
	Program bool `json:"program,omitempty"`
}

// hashedBytes is the size above which a file is known by its size alone.
const hashedBytes = 1 << 30

var (
	scriptExtensions   = []string{".py", ".r", ".sh", ".bash", ".jl", ".js", ".mjs", ".ts", ".awk", ".pl", ".rb", ".lua", ".m", ".go", ".jar", ".ipynb", ".stan", ".bat", ".ps1"}
	settingsExtensions = []string{".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf"}
	// An interpreter differs from machine to machine, and is not what a study measures.
	interpreter = regexp.MustCompile(`(?i)^(python[\d.]*|pypy\d*|(ba|z|da|k)?sh|[gm]?awk|rscript|r|julia|node|perl|ruby|lua|java|octave|matlab|pwsh)(\.exe)?$`)
	systemDirs  = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}
)

// Find returns the files that argv names, as seen from dir. An argument may name one as a whole, as in --config=FILE,
// as a module after -m, or within a line for a shell. The caller marks placeholders, so that they name no file.
// The files that the study brings follow.
func Find(ctx context.Context, dir string, argv []string, brought ...string) ([]File, error) {
	inCommand := list(ctx, dir, argv)
	files := slices.Clone(inCommand)
	for _, name := range brought {
		if !slices.ContainsFunc(inCommand, func(f File) bool { return f.Name == name }) {
			files = append(files, File{Name: name, Code: hasExtension(name, scriptExtensions) || hasExtension(name, settingsExtensions)})
		}
	}
	return measureAll(ctx, dir, files)
}

func hasExtension(name string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// FindCode is Find for the files that are code.
func FindCode(ctx context.Context, dir string, argv []string) ([]File, error) {
	return measureAll(ctx, dir, slices.DeleteFunc(list(ctx, dir, argv), func(f File) bool { return !f.Code }))
}

func list(ctx context.Context, dir string, argv []string) (files []File) {
	hasScript := false
	all := words(argv)
	for i, word := range all {
		if i > 0 && all[i-1] == "-m" {
			word = strings.ReplaceAll(word, ".", "/") + ".py"
		}
		file := File{Name: word}
		if i == 0 || !file.exists(ctx, dir) || slices.ContainsFunc(files, func(f File) bool { return f.Name == word }) {
			continue
		}
		isScript := hasExtension(word, scriptExtensions) || interpreter.MatchString(filepath.Base(all[i-1]))
		hasScript = hasScript || isScript
		file.Code = isScript || hasExtension(word, settingsExtensions)
		files = append(files, file)
	}
	if program := (File{Name: argv[0], Code: true, Program: true}); program.isOwn(ctx, dir, hasScript) {
		files = slices.Insert(files, 0, program)
	}
	return files
}

func measureAll(ctx context.Context, dir string, files []File) ([]File, error) {
	for i := range files {
		var err error
		if files[i].Fingerprint, err = files[i].Measure(ctx, dir); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// words returns each argument, followed by its parts if it has several.
func words(argv []string) (all []string) {
	for i, arg := range argv {
		all = append(all, arg)
		parts := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n=;&|<>()'\"", r) })
		if i > 0 && len(parts) > 1 {
			all = append(all, parts...)
		}
	}
	return all
}

// isOwn reports whether a program is the user's own, and not something installed that merely starts it.
func (f File) isOwn(ctx context.Context, dir string, hasScript bool) bool {
	if !f.exists(ctx, dir) || interpreter.MatchString(filepath.Base(f.Name)) {
		return false
	}
	beside := filepath.Base(f.Name) != f.Name && !filepath.IsAbs(f.Name)
	return beside || !hasScript && !slices.Contains(systemDirs, filepath.Dir(f.path(dir)))
}

// IsRelative reports whether the file is found from the folder in which the command runs.
func (f File) IsRelative() bool { return !f.isInPath() && !filepath.IsAbs(f.Name) }

func (f File) isInPath() bool { return f.Program && filepath.Base(f.Name) == f.Name }

func (f File) path(dir string) string {
	if f.isInPath() {
		path, _ := exec.LookPath(f.Name) // one that is not found has the empty path, which names no file
		return path
	}
	if filepath.IsAbs(f.Name) {
		return f.Name
	}
	return filepath.Join(dir, f.Name)
}

// exists passes over folders, pipes and devices, and names such as /dev/stdout, which may lead to any file.
func (f File) exists(ctx context.Context, dir string) bool {
	info, err := os.Stat(store.LocalPath(ctx, f.path(dir)))
	return err == nil && info.Mode().IsRegular() && !strings.HasPrefix(f.Name, "/dev/") && !strings.HasPrefix(f.Name, "/proc/")
}

// Measure returns the fingerprint of the file's copy in dir, or "" if there is none.
func (f File) Measure(ctx context.Context, dir string) (string, error) {
	info, err := os.Stat(store.LocalPath(ctx, f.path(dir)))
	switch {
	case err != nil:
		return "", nil
	case info.Size() > hashedBytes:
		return fmt.Sprint(info.Size()), nil
	}
	return store.FingerprintFile(ctx, f.path(dir))
}

// Stamps holds the size and the time of files, by name. They tell cheaply, on one machine, that one has been written.
type Stamps map[string]string

// Stamp returns the stamps of the files in dir.
func Stamp(ctx context.Context, dir string, files []File) Stamps {
	stamps := make(Stamps)
	for _, f := range files {
		if info, err := os.Stat(store.LocalPath(ctx, f.path(dir))); err == nil {
			stamps[f.Name] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamps
}
