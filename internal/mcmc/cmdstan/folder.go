package cmdstan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/bayesq/bayesq/internal/base/badinput"
	"github.com/bayesq/bayesq/internal/cluster/run"
	"github.com/bayesq/bayesq/internal/files/store"
	"github.com/bayesq/bayesq/internal/mcmc/stancsv"
)

// makefile has the line from which the clients read the version, and the targets that they make.
// As under CmdStan, STANCFLAGS is a part of a shell command.
const makefile = `# %s
CMDSTAN_VERSION := %s

MAKEFLAGS += --no-builtin-rules
-include make/local

unsupported := $(strip $(foreach name,USER_HEADER STAN_OPENCL STAN_MPI,$(if $($(name)),$(name))))

.PHONY: help build clean clean-all always
help build clean clean-all:
	@:$(info This is bayesq, standing in for CmdStan. There is nothing to build but /path/to/model.)

print-%%:
	@:$(info $* = $($*))

%%: %%.stan always
	$(if $(unsupported),$(error bayesq cannot honour $(unsupported): it compiles no C++))
	@bin/stanc --executable $(if $(STAN_THREADS),--threads) $(STANCFLAGS) '$(subst ','\'',$<)'
`

const readme = `%s

This folder is not CmdStan. It lets cmdstanpy, cmdstanr and what is built on them run Stan programs with bayesq:

    cmdstanpy.set_cmdstan_path(FOLDER)
    cmdstanr::set_cmdstan_path(FOLDER)

Its scripts, and the executables that it makes, call %s.
If that moves, write the folder again with "bayesq cmdstan FOLDER", and compile the models again.
`

// Install writes the folder, or brings it up to date. It replaces no file that bayesq did not write.
func (h Host) Install(ctx context.Context, dir string) error {
	if runtime.GOOS == "windows" {
		return badinput.Errorf("the folder is made of shell scripts, which Windows cannot run; use bayesq and the clients inside WSL")
	} else if store.IsURL(dir) {
		return badinput.Errorf("the clients need a local folder, and %s is not one", dir)
	}
	files := []struct {
		name, text string
		mode       os.FileMode
	}{
		{"README", fmt.Sprintf(readme, credit(), h.Binary), 0o644},
		{"makefile", fmt.Sprintf(makefile, credit(), stancsv.Version), 0o644},
		{"bin/stanc", h.script("stanc", `"$@"`), 0o755},
		{"bin/stansummary", h.script("stansummary", `"$@"`), 0o755},
		{"bin/diagnose", h.script("diagnose", `"$@"`), 0o755},
	}
	export := run.Export{Recognize: run.Signed(creditStart)}
	for _, file := range files {
		if err := export.Check(ctx, filepath.Join(dir, file.name)); err != nil {
			return err
		}
	}
	// cmdstanr writes the user's settings to make/local.
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "bin"), 0o755), os.MkdirAll(filepath.Join(dir, "make"), 0o755)); err != nil {
		return err
	}
	for _, file := range files {
		if err := writeText(ctx, export, filepath.Join(dir, file.name), file.text, file.mode); err != nil {
			return err
		}
	}
	return nil
}

func writeText(ctx context.Context, export run.Export, path, text string, mode os.FileMode) error {
	err := export.Write(ctx, path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	if err != nil || mode&0o100 == 0 {
		return err
	}
	return os.Chmod(path, mode)
}
