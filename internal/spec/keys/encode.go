package keys

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/bayesq/bayesq/internal/files/store"
)

// Encode writes a decoded job as a file for the folder dir: paths become
// relative to dir, or absolute if dir is empty. A zero value is left out
// unless the user gave it or the key has a default.
func (d *Document) Encode(kind string, spec any, dir string) ([]byte, error) {
	e := encoder{given: d.Given, dir: dir, workdir: d.Workdir}
	root := e.value(reflect.ValueOf(spec), Key{}, "")
	root.Style = 0
	root.Content = append([]*yaml.Node{e.leaf("kind"), e.leaf(kind)}, root.Content...)
	if e.err != nil {
		return nil, e.err
	}
	return yaml.Dump(root, yaml.WithIndent(2))
}

type encoder struct {
	given        func(path string) bool
	dir, workdir string
	err          error
}

func (e *encoder) value(v reflect.Value, key Key, path string) *yaml.Node {
	shape := shapeOf(v.Type())
	if v = reflect.Indirect(v); !v.IsValid() {
		return e.leaf(nil)
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	add := func(name string, value reflect.Value, key Key) {
		n.Content = append(n.Content, e.leaf(name), e.value(value, key, join(path, name)))
	}
	switch {
	case shape == Duration:
		return e.leaf(time.Duration(v.Int()).String())
	case shape == Record:
		n.Style = yaml.FlowStyle
		for _, key := range keysOf(v.Type()) {
			if field := v.FieldByIndex(key.index); !field.IsZero() || key.Default != "" || e.given(join(path, key.Name)) {
				add(key.Name, field, key)
			}
		}
	case shape == List:
		n.Kind, n.Style = yaml.SequenceNode, yaml.FlowStyle
		for i := range v.Len() {
			n.Content = append(n.Content, e.value(v.Index(i), key, join(path, strconv.Itoa(i))))
		}
	case shape == Map && v.Kind() == reflect.Slice:
		for _, entry := range v.Seq2() {
			add(entry.Field(0).String(), entry.Field(1), key)
		}
	case shape == Map:
		for _, name := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			add(name.String(), v.MapIndex(name), key)
		}
	default:
		n = e.leaf(v.Interface())
		if key.NamesFile(n.Value) && n.ShortTag() == "!!str" && isPlainPath(n.Value) {
			n = e.leaf(e.relocate(n.Value))
		}
	}
	return n
}

func (e *encoder) leaf(value any) *yaml.Node {
	switch value := value.(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	case int, int64, bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
	var n yaml.Node
	if err := n.Encode(value); err != nil {
		e.err = err
	}
	return &n
}

func (e *encoder) relocate(path string) string {
	if e.workdir != "" {
		return store.Absolute(e.workdir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.Abs(e.dir); err == nil && e.dir != "" {
		if relative, err := filepath.Rel(dir, path); err == nil {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
