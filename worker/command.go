package worker

import (
	"cmp"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/bayesq/bayesq/internal/cluster/plan"
)

func (a *attempt) Command(argv []string, env map[string]string) (*exec.Cmd, error) {
	w := a.owner
	if !slices.ContainsFunc(w.AllowCommands, func(prefix []string) bool {
		return len(prefix) <= len(argv) && slices.Equal(prefix, argv[:len(prefix)])
	}) {
		return nil, plan.Refuse("no --allow-command matches %q", strings.Join(argv[:min(len(argv), 2)], " "))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = cmp.Or(a.workdir, w.Workdir)
	cmd.Env = slices.DeleteFunc(cmd.Environ(), isSecret)
	if cores := a.envelope.Needs.Cores; cores > 0 {
		// Numerical libraries would else start a thread for each core of the machine.
		cmd.Env = append(cmd.Env, "OMP_NUM_THREADS="+strconv.Itoa(cores))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if loadsCode(name) && !slices.Contains(w.AllowEnv, name) && a.run != w.host.Run {
			return nil, plan.Refuse("the job sets %s, which can change the code that runs, and no --allow-env names it", name)
		}
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	cmd.Env = append(cmd.Env, "BAYESQ_SLOT="+strconv.Itoa(a.slot()), "BAYESQ_ATTEMPT="+strconv.Itoa(a.number))
	if len(a.grant.gpus) > 0 {
		cmd.Env = append(cmd.Env, "CUDA_VISIBLE_DEVICES="+strings.Join(a.grant.gpus, ","))
	}
	return cmd, nil
}

// isSecret reports whether NAME=VALUE could open NATS or S3.
func isSecret(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	return hasAnyPrefix(name, "NATS_", "BAYESQ_NATS", "AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
		"AWS_WEB_IDENTITY_", "AWS_ROLE_", "AWS_CONTAINER_", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_PROFILE", "AWS_DEFAULT_PROFILE")
}

// loadsCode reports whether a loader, a shell or an interpreter takes code from a variable.
func loadsCode(name string) bool {
	name = strings.ToUpper(name)
	if slices.Contains([]string{"PYTHONUNBUFFERED", "PYTHONHASHSEED", "JULIA_NUM_THREADS"}, name) {
		return false
	}
	return strings.ContainsRune(name, '=') ||
		slices.Contains([]string{"PATH", "PATHEXT", "HOME", "ENV", "IFS", "PS4", "SHELL", "SHELLOPTS", "ZDOTDIR", "CLASSPATH", "COMSPEC"}, name) ||
		hasAnyPrefix(name, "LD_", "DYLD_", "GCONV_", "GLIBC_", "BASH", "PYTHON", "PERL", "RUBY", "NODE_", "R_", "JULIA_", "LUA_",
			"JAVA_", "_JAVA_", "JDK_", "DOTNET_", "GIT_", "OPENSSL_", "XDG_")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
