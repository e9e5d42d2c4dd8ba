package keys

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/bayesq/bayesq/internal/base/spell"
)

// Decode fills the struct that spec points to, with defaults where the
// document is silent. Paths from the file are joined to dir.
func (d *Document) Decode(spec any, dir string) error {
	return decoder{d, dir}.record(d.root, reflect.ValueOf(spec).Elem(), "")
}

type decoder struct {
	*Document
	dir string
}

func (d decoder) record(n *yaml.Node, v reflect.Value, path string) error {
	keys := keysOf(v.Type())
	var names []string
	for _, key := range keys {
		names = append(names, key.Name)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if name := pair[0].Value; !slices.Contains(names, name) {
			hint := spell.Hint(strings.ToLower(name), names)
			if hint == "" {
				hint = "; the keys are " + strings.Join(names, ", ")
			}
			return d.errorAt(pair[0], "unknown key %q%s", join(path, name), hint)
		}
	}
	for _, key := range keys {
		if err := d.field(find(n, key.Name), v.FieldByIndex(key.index), key, join(path, key.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) field(given **yaml.Node, v reflect.Value, key Key, path string) error {
	if given != nil && !isNull(*given) {
		if err := d.value(*given, v, key, path); err != nil {
			return err
		}
	}
	if key.Required && (!d.Given(path) || key.Shape() == List && reflect.Indirect(v).Len() == 0) {
		return d.Errorf(path, "the key %s is missing. %s", path, key.Help)
	}
	if d.Given(path) || key.Default == "" {
		return nil
	}
	defaults := decoder{Empty(), "."}
	text := defaults.scalar(key.Default, "default")
	defaults.raw[text] = true
	return defaults.value(text, v, key, path)
}

func (d decoder) value(n *yaml.Node, v reflect.Value, key Key, path string) error {
	shape := shapeOf(v.Type())
	if shape == Map || shape == Record || shape == List && strings.HasPrefix(n.Value, "[") {
		var err error
		if n, err = d.asYAML(n); err != nil || isNull(n) {
			return err
		}
	}
	d.places[path] = n
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch {
	case shape == List && n.Kind != yaml.MappingNode:
		return d.list(n, v, key, path)
	case shape == Map && n.Kind == yaml.MappingNode:
		return d.mapping(n, v, key, path)
	case shape == Record && n.Kind == yaml.MappingNode:
		return d.record(n, v, path)
	case shape == Text && n.Kind == yaml.ScalarNode:
		return d.text(n, v, key, path)
	case n.Kind == yaml.ScalarNode && setScalar(v, shape, strings.TrimSpace(n.Value)):
		return d.checkBounds(n, v, key, path)
	}
	return d.errorAt(n, "%s must be %s, got %s", path, shape, describe(n, shape))
}

func describe(n *yaml.Node, wanted Shape) string {
	switch {
	case n.Kind == yaml.MappingNode && wanted == Text:
		return "a map; put text that has braces or a colon in quotes"
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	}
	return strconv.Quote(n.Value)
}

func (d decoder) list(n *yaml.Node, v reflect.Value, key Key, path string) error {
	items := n.Content
	if n.Kind == yaml.ScalarNode {
		items = []*yaml.Node{n}
	}
	element := shapeOf(v.Type().Elem())
	if flag := d.flags[n]; flag != "" && (key.Commas || element == Integer || element == Number) {
		items = d.splitAtCommas(items, flag)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(item, v.Index(i), key, join(path, strconv.Itoa(i))); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) splitAtCommas(items []*yaml.Node, flag string) (split []*yaml.Node) {
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			split = append(split, item)
			continue
		}
		for _, part := range SplitAtCommas(item.Value) {
			split = append(split, d.scalar(part, flag))
		}
	}
	return split
}

// SplitAtCommas returns the items of a flag's list. It leaves the commas within brackets, as in Sigma[1,2].
func SplitAtCommas(text string) (items []string) {
	depth := 0
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		return r == ',' && depth == 0
	}) {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

func (d decoder) mapping(n *yaml.Node, v reflect.Value, key Key, path string) error {
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for pair := range slices.Chunk(n.Content, 2) {
		name, value := pair[0].Value, reflect.New(elementOf(v.Type())).Elem()
		if err := d.value(pair[1], value, key, join(path, name)); err != nil {
			return err
		}
		if v.Kind() == reflect.Map {
			v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), value)
			continue
		}
		entry := reflect.New(v.Type().Elem()).Elem()
		entry.Field(0).SetString(name)
		entry.Field(1).Set(value)
		v.Set(reflect.Append(v, entry))
	}
	return nil
}

func (d decoder) text(n *yaml.Node, v reflect.Value, key Key, path string) error {
	text := n.Value
	if key.NamesFile(text) {
		text = d.resolve(n)
	} else if key.Enum != nil {
		if text = strings.ToLower(text); !slices.Contains(key.Enum, text) {
			return d.errorAt(n, "%s must be one of %s, got %q%s", path, key.Choices(), n.Value, spell.Hint(text, key.Enum))
		}
	}
	v.SetString(text)
	return nil
}

// isPlainPath reports whether a path key's value lies in the file system.
func isPlainPath(path string) bool {
	return path != "" && path != "-" && !strings.Contains(path, "://")
}

// resolve returns the path that n names, as seen from the working folder.
func (d decoder) resolve(n *yaml.Node) string {
	path := n.Value
	if d.flags[n] != "" || !isPlainPath(path) {
		return path
	}
	// A job file saved on Windows may separate folders by backslashes.
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if rest, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		if d.Workdir != "" {
			return filepath.Join(d.Home, rest)
		} else if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.dir, path)
}

// setScalar reports whether text is a value of the shape that fits v.
func setScalar(v reflect.Value, shape Shape, text string) bool {
	number, err := strconv.ParseFloat(strings.Replace(strings.ReplaceAll(text, "_", ""), ".inf", "inf", 1), 64)
	isNumber := err == nil && !math.IsNaN(number)
	switch shape {
	case Bool:
		text = strings.ToLower(text)
		v.SetBool(slices.Contains([]string{"true", "yes", "on"}, text))
		return v.Bool() || slices.Contains([]string{"false", "no", "off"}, text)
	case Number:
		v.SetFloat(number)
		return isNumber
	case Duration:
		if isNumber {
			text = fmt.Sprintf("%fs", number)
		}
		duration, err := time.ParseDuration(text)
		v.SetInt(int64(duration))
		return err == nil && duration >= 0
	case Integer:
		whole, err := strconv.ParseInt(text, 10, 64)
		if err != nil && (!isNumber || number != math.Trunc(number) || math.Abs(number) > 1<<53) {
			return false
		} else if err != nil {
			whole = int64(number)
		}
		v.SetInt(whole)
		return !v.OverflowInt(whole)
	}
	return false
}

func (d decoder) checkBounds(n *yaml.Node, v reflect.Value, key Key, path string) error {
	for _, b := range key.bounds {
		limit := reflect.New(v.Type()).Elem()
		setScalar(limit, shapeOf(v.Type()), b.limit)
		if !b.holds(asFloat(v), asFloat(limit)) {
			return d.errorAt(n, "%s must be %s, got %s", path, key.Range(), n.Value)
		}
	}
	return nil
}

func asFloat(v reflect.Value) float64 { return v.Convert(reflect.TypeFor[float64]()).Float() }
