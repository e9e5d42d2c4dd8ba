package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bayesq/bayesq/internal/spec"
)

const paramForms = "float:LOW:HIGH[:STEP], int:LOW:HIGH[:STEP], log:LOW:HIGH, logint:LOW:HIGH, choice:A,B, ordered:A,B or flag"

// paramFlags holds the flags that describe a study's parameters.
type paramFlags struct{ ranges, whens, defaults *[]string }

// addParamFlags also names the flags of two keys in the singular, since each use gives one item.
func addParamFlags(cmd *cobra.Command) paramFlags {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "objectives" || name == "constraints" {
			name = strings.TrimSuffix(name, "s")
		}
		return pflag.NormalizedName(name)
	})
	return paramFlags{
		cmd.Flags().StringArray("param", nil, "A parameter, as `NAME=RANGE`; a range is "+paramForms+"."),
		cmd.Flags().StringArray("when", nil, "Use a parameter only with some values of another, as `NAME:OTHER=A,B`."),
		cmd.Flags().StringArray("default", nil, "The value that trials used before a parameter was added, as `NAME=VALUE`."),
	}
}

func escapeDots(name string) string { return strings.ReplaceAll(name, ".", `\.`) }

// settings turns the flags into the keys of a job.
func (f paramFlags) settings() (settings []spec.Setting, err error) {
	var names []string
	for _, param := range *f.ranges {
		name, text, _ := strings.Cut(param, "=")
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("--param %s is given twice", name)
		}
		names = append(names, name)
		keys, ok := rangeSettings(text)
		if !ok || name == "" {
			return nil, fmt.Errorf("--param takes NAME=RANGE, such as lr=log:1e-5:1, got %q; a range is %s", param, paramForms)
		}
		for _, s := range keys {
			s.Key, s.From = "params."+escapeDots(name)+"."+s.Key, "--param "+name
			settings = append(settings, s)
		}
	}
	for _, when := range *f.whens {
		name, condition, _ := strings.Cut(when, ":")
		other, values, ok := strings.Cut(condition, "=")
		if !ok {
			return nil, fmt.Errorf("--when takes NAME:OTHER=A,B, such as momentum:optimizer=sgd, got %q", when)
		}
		settings = append(settings, spec.Setting{Key: "params." + escapeDots(name) + ".when." + escapeDots(other), List: splitValues(values), From: "--when " + name})
	}
	for _, given := range *f.defaults {
		name, value, ok := strings.Cut(given, "=")
		if !ok {
			return nil, fmt.Errorf("--default takes NAME=VALUE, such as dropout=0, got %q", given)
		}
		settings = append(settings, spec.Setting{Key: "params." + escapeDots(name) + ".default", Value: value, From: "--default " + name})
	}
	return settings, nil
}

func splitValues(text string) []string {
	values := strings.Split(text, ",")
	for i, v := range values {
		values[i] = strings.TrimSpace(v)
	}
	return values
}

// rangeSettings returns the keys of one parameter, or false if text is not a range.
func rangeSettings(text string) (settings []spec.Setting, ok bool) {
	set := func(key, value string) { settings = append(settings, spec.Setting{Key: key, Value: value}) }
	form, rest, _ := strings.Cut(text, ":")
	switch form = strings.ToLower(form); form {
	case "flag":
		set("type", form)
		return settings, rest == ""
	case "choice", "ordered":
		set("type", "choice")
		set("ordered", fmt.Sprint(form == "ordered"))
		return append(settings, spec.Setting{Key: "values", List: splitValues(rest)}), rest != ""
	case "float", "int":
		set("type", form)
	case "log", "logint":
		set("type", cmp.Or(strings.TrimPrefix(form, "log"), "float"))
		set("log", "true")
	default:
		return nil, false
	}
	numbers, keys := strings.Split(rest, ":"), []string{"low", "high", "step"}
	if len(numbers) < 2 || len(numbers) > len(keys) {
		return nil, false
	}
	for i, number := range numbers {
		set(keys[i], number)
	}
	return settings, true
}
