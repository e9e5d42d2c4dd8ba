package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bayesq/bayesq/internal/spec"
)

const paramForms = "float:LOW:HIGH[:STEP], int:LOW:HIGH[:STEP], log:LOW:HIGH, logint:LOW:HIGH, choice:A,B or ordered:A,B"

func addParamFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("param", nil, "A parameter, as `NAME=RANGE`; a range is "+paramForms+".")
}

// paramSettings turns the values of --param into the keys of a job.
func paramSettings(params []string) (settings []spec.Setting, err error) {
	var names []string
	for _, param := range params {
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
			s.Key, s.From = "params."+strings.ReplaceAll(name, ".", `\.`)+"."+s.Key, "--param "+name
			settings = append(settings, s)
		}
	}
	return settings, nil
}

// rangeSettings returns the keys of one parameter, or false if text is not a range.
func rangeSettings(text string) (settings []spec.Setting, ok bool) {
	set := func(key, value string) { settings = append(settings, spec.Setting{Key: key, Value: value}) }
	form, rest, _ := strings.Cut(text, ":")
	switch form = strings.ToLower(form); form {
	case "choice", "ordered":
		values := strings.Split(rest, ",")
		for i, v := range values {
			values[i] = strings.TrimSpace(v)
		}
		set("type", "choice")
		set("ordered", fmt.Sprint(form == "ordered"))
		return append(settings, spec.Setting{Key: "values", List: values}), rest != ""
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
