package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bayesq/bayesq/internal/spec"
	"github.com/bayesq/bayesq/internal/spec/keys"
)

// keyFlags are the flags of some keys of one kind of job.
type keyFlags []*keyFlag

func addKeyFlags(cmd *cobra.Command, kind spec.Spec, wanted func(keys.Key) bool) (flags keyFlags) {
	for _, key := range keys.Of(kind) {
		if wanted(key) {
			flags = append(flags, addKeyFlag(cmd, key))
		}
	}
	return flags
}

// keysNamed chooses keys for addKeyFlags.
func keysNamed(names ...string) func(keys.Key) bool {
	return func(key keys.Key) bool { return slices.Contains(names, key.Name) }
}

// settings returns what the user gave.
func (flags keyFlags) settings() (settings []spec.Setting) {
	for _, flag := range flags {
		settings = append(settings, flag.settings()...)
	}
	return settings
}

// A keyFlag is the flag of a job key. It holds text, which the job's own decoder reads.
type keyFlag struct {
	key    keys.Key
	values []string
	// flag has the name that the command gives it, which may not be the key's.
	flag *pflag.Flag
}

func addKeyFlag(cmd *cobra.Command, key keys.Key) *keyFlag {
	f := &keyFlag{key: key}
	help := key.Help
	if key.Enum != nil && !strings.Contains(help, key.Enum[len(key.Enum)-1]) {
		help += " One of " + key.Choices() + "."
	}
	if key.Shown != "" {
		help += " (default " + key.Shown + ")"
	}
	flag := cmd.Flags().VarPF(f, key.Flag(), "", help)
	f.flag, flag.DefValue = flag, key.Default
	if key.Shape() == keys.Bool {
		flag.NoOptDefVal = "true"
	}
	if key.Enum != nil && !key.Path {
		completeWith(cmd, flag.Name, key.Enum...)
	}
	return f
}

func (f *keyFlag) String() string { return strings.Join(f.values, " ") }

func (f *keyFlag) Set(text string) error {
	f.values = append(f.values, text)
	return nil
}

func (f *keyFlag) Type() string {
	if f.key.Path && f.key.Enum == nil {
		return "FILE"
	}
	return map[keys.Shape]string{
		keys.Bool: "bool", keys.Integer: "N", keys.Number: "X", keys.Duration: "TIME", keys.Text: "TEXT",
		keys.List: "LIST", keys.Map: "NAME=VALUE", keys.Record: "YAML",
	}[f.key.Shape()]
}

func (f *keyFlag) settings() (settings []spec.Setting) {
	from := "--" + f.flag.Name
	if f.key.Shape() == keys.List && len(f.values) > 1 {
		return []spec.Setting{{Key: f.key.Name, List: f.values, From: from}}
	}
	for _, text := range f.values {
		setting := spec.Setting{Key: f.key.Name, Value: text, From: from}
		if name, value, ok := strings.Cut(text, "="); ok && f.key.Shape() == keys.Map && !strings.HasPrefix(name, "{") {
			setting.Key, setting.Value = f.key.Name+"."+strings.ReplaceAll(name, ".", `\.`), value
		}
		settings = append(settings, setting)
	}
	return settings
}
