package study

import (
	"maps"
	"slices"
	"strings"

	"github.com/bayesq/bayesq/internal/bo/trial"
	"github.com/bayesq/bayesq/internal/spec"
)

// Hidden stands in a run folder for a value of env.
const Hidden = "(hidden)"

// checkEnv ends by hiding the values, so that nothing that prints or stores the job can give one away.
func (b *Spec) checkEnv(j *spec.Job) error {
	for _, name := range slices.Sorted(maps.Keys(b.Env)) {
		if name == "" || strings.Contains(name, "=") {
			name, _, _ = strings.Cut(name, "=")
			return j.Errorf("env", "%q cannot name an environment variable; write env as {NAME: value}", name+"=")
		}
		if b.Env[name] == Hidden {
			return j.Errorf("env."+name, "a run folder does not keep the value of %s; give it here, or by --set env.%[1]s=VALUE", name)
		}
		if checkPlaceholders(b.Env[name], b.placeholderNames()) != nil {
			return j.Errorf("env."+name, "the value of %s has braces that are no placeholder; there are %s; write {{ and }} for literal braces",
				name, strings.Join(b.placeholderNames(), ", "))
		}
	}
	b.HideEnv()
	return nil
}

// HideEnv moves to Secrets each value of Env that is more than placeholders.
// A checked job has none left, but the job of a run folder from an early release may.
func (b *Spec) HideEnv() {
	for name, value := range b.Env {
		if value == Hidden || fill(value, func(string) string { return "" }) == "" {
			continue
		}
		if b.Secrets == nil {
			b.Secrets = make(map[string]string)
		}
		b.Secrets[name], b.Env[name] = value, Hidden
	}
}

// PrivateEnv returns Env with its values, for a trial.
func (b *Spec) PrivateEnv() map[string]string {
	env := make(map[string]string)
	maps.Copy(env, b.Env)
	maps.Copy(env, b.Secrets)
	return env
}

// MaskOf returns the mask for the values of an environment, whose placeholders are not yet filled.
func MaskOf(env map[string]string) *trial.Mask {
	secrets := make(map[string]string)
	for name, value := range env {
		// A mask takes each line as a secret of its own.
		secrets[name] = fill(value, func(string) string { return "\n" })
	}
	return trial.NewMask(secrets)
}
